"""figures: the literature toolkit."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from itertools import takewhile
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated

import typer

from edge_app.cli.shared import (
    INTERRUPTED,
    BackendOption,
    BundleOption,
    ConfigOption,
    JsonOption,
    Out,
    config_of,
    log_progress,
    models_of,
    need_extra,
    print_skipped,
    progress_bar,
    stop_on_signal,
)
from edge_app.common.files import make_way, result_folder

if TYPE_CHECKING:
    from edge_app.figures.reading.collection import Collection
    from edge_app.figures.recognising.recogniser import Pictures, Recogniser

app = typer.Typer(no_args_is_help=True, help="Figures from the literature: the ImageCLEF tasks, and endoscopy panels.")

Images = Annotated[
    list[Path],
    typer.Argument(metavar="IMAGES...", help="Images, folders, article packages, or a table that lists files."),
]
Run = Annotated[Path, typer.Option(metavar="RUN", help="The run file to write. It may not exist yet.")]
Captions = Annotated[Path | None, typer.Option(metavar="FILE", help="A table with the columns file and caption.")]
SplitOption = Annotated[
    str | None, typer.Option("--split", metavar="NAME", help="Only the table's rows of this split.")
]
Heads = Annotated[Path | None, typer.Option(metavar="DIR", help="Heads from `figures train`, not the shipped ones.")]
BackboneOption = Annotated[
    str | None,
    typer.Option(metavar="NAME|DIR", help="A DINOv2. Left out: base, or small for captions, from the model hub."),
]
NETWORK = ("PIL", "torch", "transformers")


class Task(str, Enum):
    detect = "detect"
    separation = "split"
    classify = "classify"
    labels = "labels"
    caption = "caption"


@app.command()
def detect(
    images: Images,
    out: Run,
    captions: Captions = None,
    chosen: SplitOption = None,
    heads: Heads = None,
    backbone: BackboneOption = None,
) -> None:
    """Say whether each figure is compound or single."""
    with _run(_collection(images, captions, chosen), out) as pictures:
        from edge_app.figures.reading.runs import write_verdicts

        write_verdicts(out, _recogniser(heads, backbone).detect(pictures))


@app.command()
def split(
    images: Images,
    out: Run,
    captions: Captions = None,
    chosen: SplitOption = None,
    heads: Heads = None,
    backbone: BackboneOption = None,
) -> None:
    """Find each figure's panels. They are cut out into a folder beside the run file, with a preview."""
    with _run(_collection(images, captions, chosen), out) as pictures:
        from edge_app.figures.splitting.cut_out import cut_out

        preview, count = cut_out(pictures, _recogniser(heads, backbone).panels, out)
    typer.echo(f"Panels: {count}. Preview: {preview}")


@app.command()
def classify(
    images: Images,
    out: Run,
    captions: Captions = None,
    chosen: SplitOption = None,
    heads: Heads = None,
    backbone: BackboneOption = None,
) -> None:
    """Give each panel one of the 30 modalities, with a confidence."""
    with _run(_collection(images, captions, chosen), out) as pictures:
        from edge_app.figures.reading.runs import write_verdicts

        write_verdicts(out, _recogniser(heads, backbone).classify(pictures))


@app.command()
def labels(
    images: Images,
    out: Run,
    captions: Captions = None,
    chosen: SplitOption = None,
    heads: Heads = None,
    backbone: BackboneOption = None,
) -> None:
    """List the modalities in each compound figure."""
    with _run(_collection(images, captions, chosen), out) as pictures:
        from edge_app.figures.reading.runs import write_labels

        write_labels(out, _recogniser(heads, backbone).labels(pictures))


@app.command()
def caption(
    images: Images,
    out: Run,
    collection: Annotated[Path, typer.Option(metavar="FILE", help="Captioned images: a table of file and caption.")],
    chosen: SplitOption = None,
    backbone: BackboneOption = None,
) -> None:
    """Give each image the caption of a like one. A table beside the run file names that image."""
    need_extra("figures", *NETWORK, "rapidfuzz", "sklearn")
    sources = out.parent / f"{out.stem}-sources.csv"
    with _run(_collection(images, None, chosen), out, sources) as pictures:
        from edge_app.common.tables import write_table
        from edge_app.figures.reading.runs import write_captions
        from edge_app.figures.recognising.captioner import Borrowed, Captioner

        borrowed = list(Captioner(collection, backbone, print_skipped).caption(pictures))
        write_table(sources, Borrowed._fields, borrowed)
        write_captions(out, ((entry.id, entry.caption) for entry in borrowed))
    typer.echo(f"The words are other images', not findings in these. Their sources: {sources}")


@app.command()
def score(
    task: Task,
    run: Annotated[Path, typer.Argument(metavar="RUN")],
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="A table, or a file in the run's format.")],
    chosen: SplitOption = None,
    images: Annotated[Path | None, typer.Option(metavar="DIR", help="For split, if not under TRUTH's folder.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Score a run by its task's measures."""
    need_extra("figures", "PIL", "sacrebleu", "rouge_score")
    from edge_app.figures.scoring.score import score as scored

    found = scored(task.value, run, truth, chosen, images)
    lines = (f"{name}: {round(value, 4) if isinstance(value, float) else value}" for name, value in found.items())
    typer.echo(json.dumps(found) if as_json else "\n".join(lines))


@app.command()
def train(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Holds modality/labels.csv, and perhaps more.")],
    out: Out,
    backbone: BackboneOption = None,
) -> None:
    """Train the heads on a labelled folder. Rows of any split but train are left out."""
    need_extra("figures", *NETWORK, "sklearn")
    log_progress()
    with result_folder(out, ("cuts.npz", "modality.npz", "compound.npz")):
        from edge_app.figures.training.train import train as training

        training(folder, backbone, print_skipped, out)
    typer.echo(f"Trained. Use them with --heads {out}")


@app.command()
def harvest(
    images: Images,
    out: Out,
    captions: Captions = None,
    heads: Heads = None,
    backbone: BackboneOption = None,
    bundle: BundleOption = None,
    backend: BackendOption = None,
    config: ConfigOption = None,
) -> None:
    """Keep the endoscopy panels, with their credit, as a gallery and a model-labelled COCO set."""
    need_extra("figures", *NETWORK, "usearch")
    figures = _collection(images, captions, None)
    from edge_app.figures import harvest as job

    with result_folder(out, job.RESULTS), models_of(config_of(config, bundle, backend)) as models:
        recogniser, stop = _recogniser(heads, backbone), stop_on_signal(Event())  # no image is left without its credit
        pictures = takewhile(lambda _: not stop.is_set(), figures)
        counts = job.harvest(_counted(pictures), figures.skipped, recogniser, models, out)
    counts["Skipped"] = len(figures.skipped)
    typer.echo(" ".join(f"{name}: {count}." for name, count in counts.items()) + f" Gallery: {out / job.GALLERY}")
    raise typer.Exit(INTERRUPTED if stop.is_set() else 0)


def _collection(images: list[Path], captions: Path | None, chosen: str | None) -> "Collection":
    need_extra("figures", "PIL")
    from edge_app.figures.reading.collection import Collection

    return Collection(images, print_skipped, captions, chosen)


def _recogniser(heads: Path | None, backbone: str | None) -> "Recogniser":
    need_extra("figures", *NETWORK)
    from edge_app.figures.recognising.recogniser import Recogniser

    return Recogniser(heads, backbone)


@contextmanager
def _run(figures: "Collection", out: Path, *beside: Path) -> Iterator["Pictures"]:
    make_way(out, *beside)
    yield _counted(figures.with_distinct_ids())
    typer.echo(f"Skipped: {len(figures.skipped)}. Run: {out}")


def _counted(pictures: "Pictures") -> "Pictures":
    with progress_bar("Figures") as progress:
        for done, picture in enumerate(pictures, 1):
            yield picture
            progress(done, None)
