"""qa: checks against labelled data, and ways to get such data."""

from pathlib import Path
from typing import Annotated

import typer

from edge_app.cli.shared import (
    BackendOption,
    BundleOption,
    ConfigOption,
    Fps,
    Out,
    config_of,
    installed,
    measuring_config,
    models_alone,
    progress_bar,
)

app = typer.Typer(help="Measure accuracy against labelled data.", no_args_is_help=True)
importers = typer.Typer(help="Turn a public data set into pairs and truth.", no_args_is_help=True)
app.add_typer(importers, name="import")


@app.command()
def pairs(
    file: Annotated[Path, typer.Argument(metavar="PAIRS", help="CSV or .xlsx, with segment_a, segment_b and label.")],
    out: Out,
    limits: Annotated[Path | None, typer.Option(metavar="FILE", help="The site's limits, as YAML.")] = None,
    against: Annotated[Path | None, typer.Option(metavar="DIR", help="An earlier result of the same pairs.")] = None,
    ablate: Annotated[bool, typer.Option("--ablate", help="Also compare with a single view and late fusion.")] = False,
    bundle: BundleOption = None,
    backend: BackendOption = None,
    config: ConfigOption = None,
) -> None:
    """Judge this device and the model on labelled pairs. Exit status 1 if either does not pass."""
    from edge_app.common.files import result_folder
    from edge_app.common.settings import read_settings
    from edge_app.qa.pair_set import read_pair_set
    from edge_app.qa.pairs import PairCheck
    from edge_app.qa.scores import earlier_scores
    from edge_app.qa.verdict import Limits, statement

    pair_set = read_pair_set(file)
    earlier = earlier_scores(against, pair_set.pairs) if against else None
    check = PairCheck(pair_set, read_settings(limits, Limits) if limits else Limits(), earlier, ablate)
    # Wrong golden outputs are a finding here, not a reason to stop.
    with (
        result_folder(out),
        models_alone(measuring_config(config, bundle, backend), checked=False) as models,
        progress_bar("Segments") as progress,
    ):
        result = check.through(models, out, progress)
    for line in (
        *result["notices"],
        *(f"Segment '{name}': {why}." for name, why in result["unusable_segments"].items()),
    ):
        typer.echo(line, err=True)
    typer.echo(
        "Pairs: {}. AUC: {} ({} to {}).".format(result["pairs"], *map(_figure, result["figures"]["auc"].values()))
    )
    for name, verdict in result["verdicts"].items():
        failures = "".join(
            f"\n  {statement(criterion)}" for criterion in verdict["criteria"] if not criterion["passed"]
        )
        typer.echo(f"The {name}: {'passed' if verdict['passed'] else 'FAILED'}{failures}")
    typer.echo(f"Report: {out / 'report.html'}")
    raise typer.Exit(0 if result["passed"] else 1)


@app.command()
def detect(
    file: Annotated[Path, typer.Argument(metavar="BOXES.json", help="Images and their polyps' boxes, as COCO.")],
    out: Out,
    bundle: BundleOption = None,
    backend: BackendOption = None,
    config: ConfigOption = None,
) -> None:
    """Score the detector on images with labelled boxes."""
    from edge_app.common.files import result_folder
    from edge_app.qa.detect import check_detector

    with (
        result_folder(out),
        models_alone(measuring_config(config, bundle, backend)) as models,
        progress_bar("Images") as progress,
    ):
        result = check_detector(file, models, out, progress)
    typer.echo(f"Images: {result['images']}. AP50: {_figure(result['ap50'])}. Report: {out / 'report.html'}")


@app.command()
def track(
    files: Annotated[list[Path], typer.Argument(metavar="TRUTH SOURCE...", help="Or one table with those columns.")],
    out: Out,
    true_boxes: Annotated[
        bool, typer.Option("--true-boxes", help="Use the truth's boxes, not the detector's.")
    ] = False,
    fps: Fps = None,
    bundle: BundleOption = None,
    backend: BackendOption = None,
    config: ConfigOption = None,
) -> None:
    """Score whole procedures against MOTChallenge truth. A SOURCE is a recording, or the result of `run`."""
    from edge_app.common.files import result_folder
    from edge_app.qa.track import cases_of, check_tracks

    settings = measuring_config(config, bundle, backend)
    cases = cases_of(files, fps, settings.capture)
    with result_folder(out), models_alone(settings) as models, progress_bar("Frames") as progress:
        figures = check_tracks(cases, true_boxes, models, settings.scope, out, progress)
    typer.echo(
        "".join(f"{name}: {_figure(value)}\n" for name, value in figures.items()) + f"Report: {out / 'report.html'}"
    )


@importers.command("real-colon")
def real_colon(folder: Annotated[Path, typer.Argument(metavar="DIR")], out: Out) -> None:
    """Write pairs.csv for `qa pairs`, and procedures.csv for `qa track`."""
    from edge_app.common.files import result_folder
    from edge_app.qa.real_colon import import_real_colon

    with (
        result_folder(out, also=("pairs.csv", "segments.csv", "procedures.csv", "truth")),
        progress_bar("Procedures") as progress,
    ):
        counts = import_real_colon(folder, out, progress)
    typer.echo(" ".join(f"{name.capitalize()}: {count}." for name, count in counts.items()) + f" Written to {out}")


@app.command()
def label(
    records: Annotated[list[Path], typer.Argument(help="Record files, folders from `run`, or the tower's codes.")],
    out: Out,
    config: ConfigOption = None,
) -> None:
    """Write a page on which a rater labels pairs of the records' sightings."""
    from edge_app.common.files import result_folder
    from edge_app.qa.labelling import write_labelling
    from edge_app.record.archive import Archive

    settings = config_of(config or installed())
    paths = [Archive(settings.data_dir).locate(record) for record in records]
    with result_folder(out, also=("label.html", "segments.csv", "views")):
        count = write_labelling(paths, out)
    typer.echo(f"Pairs: {count}. Open {out / 'label.html'}")


@app.command()
def merge(
    first: Path, second: Path, out: Annotated[Path, typer.Option(metavar="FILE", help="The merged pairs.csv.")]
) -> None:
    """Merge two raters' pairs into one file, as label and label_2."""
    from edge_app.qa.labelling import merge_raters

    typer.echo(f"Pairs labelled by both: {merge_raters(first, second, out)}. Written to {out}")


def _figure(value: float | None) -> str:
    return "none" if value is None else f"{round(value, 3):g}"
