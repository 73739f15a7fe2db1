"""qa: checks against labelled data, and ways to get such data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edge_app.cli.shared import (
    TOWER_CONFIG,
    BackendOption,
    BundleOption,
    ConfigOption,
    Fps,
    Out,
    TowerConfig,
    config_of,
    measuring_config,
    models_alone,
    print_skipped,
    progress_bar,
)

if TYPE_CHECKING:
    from edge_app.qa.limits import Limits

LimitsOption = Annotated[Path | None, typer.Option(metavar="FILE", help="The site's limits, as YAML.")]
app = typer.Typer(help="Measure accuracy against labelled data.", no_args_is_help=True)
importers = typer.Typer(help="Turn a public data set into pairs and truth.", no_args_is_help=True)
app.add_typer(importers, name="import")


@app.command()
def pairs(
    file: Annotated[Path, typer.Argument(metavar="PAIRS", help="CSV or .xlsx, with segment_a, segment_b and label.")],
    out: Out,
    limits: LimitsOption = None,
    against: Annotated[Path | None, typer.Option(metavar="DIR", help="An earlier result of the same pairs.")] = None,
    ablate: Annotated[bool, typer.Option("--ablate", help="Also compare with a single view and late fusion.")] = False,
    bundle: BundleOption = None,
    backend: BackendOption = None,
    config: ConfigOption = None,
) -> None:
    """Judge this device and the model on labelled pairs. Only a pass exits 0."""
    from edge_app.common.files import result_folder
    from edge_app.qa.pairs.check import PairCheck
    from edge_app.qa.pairs.pair_set import read_pair_set
    from edge_app.qa.pairs.scores import earlier_scores

    pair_set = read_pair_set(file)
    earlier = earlier_scores(against, pair_set.pairs) if against else None
    check = PairCheck(pair_set, _limits(limits), earlier, ablate)
    # Wrong golden outputs are a finding here, not a reason to stop.
    with (
        result_folder(out),
        models_alone(measuring_config(config, bundle, backend), checked=False) as models,
        progress_bar("Segments") as progress,
    ):
        result = check.through(models, out, progress)
    for name, why in result["unusable_segments"].items():
        typer.echo(f"Segment '{name}': {why}.", err=True)
    typer.echo(
        "Pairs: {}. AUC: {} ({} to {}).".format(result["pairs"], *map(_figure, result["figures"]["auc"].values()))
    )
    _conclude(result, out)


@app.command()
def detect(
    file: Annotated[Path, typer.Argument(metavar="BOXES.json", help="Images and their polyps' boxes, as COCO.")],
    out: Out,
    limits: LimitsOption = None,
    bundle: BundleOption = None,
    backend: BackendOption = None,
    config: ConfigOption = None,
) -> None:
    """Judge the detector on images with labelled boxes. Only a pass exits 0."""
    from edge_app.common.files import result_folder
    from edge_app.qa.detect import check_detector

    with (
        result_folder(out),
        models_alone(measuring_config(config, bundle, backend)) as models,
        progress_bar("Images") as progress,
    ):
        result = check_detector(file, models, _limits(limits).detector, out, progress)
    typer.echo(f"Images: {result['images']}. AP50: {_figure(result['ap50'])}.")
    _conclude(result, out)


@app.command()
def track(
    files: Annotated[list[Path], typer.Argument(metavar="TRUTH SOURCE...", help="Or one table with those columns.")],
    out: Out,
    true_boxes: Annotated[
        bool, typer.Option("--true-boxes", help="Use the truth's boxes, not the detector's.")
    ] = False,
    fps: Fps = None,
    limits: LimitsOption = None,
    bundle: BundleOption = None,
    backend: BackendOption = None,
    config: ConfigOption = None,
) -> None:
    """Judge whole procedures against MOTChallenge truth. A SOURCE is a recording, or the result of `run`."""
    from edge_app.common.files import result_folder
    from edge_app.qa.track import cases_of, check_tracks

    settings = measuring_config(config, bundle, backend)
    cases = cases_of(files, fps, settings.capture)
    with result_folder(out), models_alone(settings) as models, progress_bar("Frames") as progress:
        result = check_tracks(cases, true_boxes, models, settings.scope, _limits(limits).tracking, out, progress)
    for name, value in result["figures"].items():
        typer.echo(f"{name}: {_figure(value)}")
    _conclude(result, out)


@importers.command("real-colon")
def real_colon(folder: Annotated[Path, typer.Argument(metavar="DIR")], out: Out) -> None:
    """Write pairs.csv for `qa pairs`, and procedures.csv for `qa track`."""
    from edge_app.common.files import result_folder
    from edge_app.qa.labelling.real_colon import import_real_colon

    with (
        result_folder(out, also=("pairs.csv", "segments.csv", "procedures.csv", "truth")),
        progress_bar("Procedures") as progress,
    ):
        counts = import_real_colon(folder, out, progress)
    typer.echo(" ".join(f"{name.capitalize()}: {count}." for name, count in counts.items()) + f" Written to {out}")


@app.command()
def label(
    sources: Annotated[
        list[Path], typer.Argument(help="Videos, records, folders of either, `mine`'s output, or the tower's codes.")
    ],
    out: Out,
    bundle: BundleOption = None,
    backend: BackendOption = None,
    config: ConfigOption = None,
) -> None:
    """Make a set of pairs of sightings, and a page on which raters label them."""
    from edge_app.common.files import result_folder
    from edge_app.qa.labelling.pairs_to_label import STAFF_PAIRS, write_labelling
    from edge_app.record.archive import Archive
    from edge_app.training.mining.gathering import gather
    from edge_app.training.mining.mine import Mine

    settings = measuring_config(config, bundle, backend)
    paths = [Archive(settings.data_dir).locate(source) for source in sources]
    mine = Mine(out, settings.bundle_in_use, settings.backend, settings.scope, settings.capture)
    with (
        result_folder(out, also=("label.html", "segments.csv", "views", STAFF_PAIRS)),
        progress_bar("Videos") as progress,
    ):
        counts = write_labelling(gather(paths, mine, progress, print_skipped), out)
    typer.echo(
        f"Pairs to label: {counts['within']}. Across procedures: {counts['across']}. From staff's presses: "
        f"{counts['staff']}. Open {out / 'label.html'}"
    )


@app.command()
def trend(out: Out, config: TowerConfig = TOWER_CONFIG) -> None:
    """Write one page on how the tower's procedures have gone, month by month. It needs no labels."""
    from edge_app.common.files import result_folder
    from edge_app.qa.trend import write_trend
    from edge_app.record.archive import Archive

    with result_folder(out):
        result = write_trend(Archive(config_of(config).data_dir).paths(), out)
    for problem in result["left_out"]:
        print_skipped(problem)
    typer.echo(f"Months: {len(result['months'])}. Report: {out / 'report.html'}")


@app.command()
def merge(
    first: Path, second: Path, out: Annotated[Path, typer.Option(metavar="FILE", help="The merged pairs.csv.")]
) -> None:
    """Merge two raters' pairs into one file, as label and label_2."""
    from edge_app.qa.labelling.merging import merge_raters

    typer.echo(f"Pairs labelled by both: {merge_raters(first, second, out)}. Written to {out}")


def _limits(path: Path | None) -> "Limits":
    from edge_app.common.settings import read_settings
    from edge_app.qa.limits import Limits

    return read_settings(path, Limits) if path else Limits()


def _conclude(result: dict[str, Any], out: Path) -> None:
    from edge_app.qa.verdict import statement

    for notice in result["notices"]:
        typer.echo(notice, err=True)
    for name, verdict in result["verdicts"].items():
        typer.echo(f"The {name}: {'FAILED' if verdict['verdict'] == 'failed' else verdict['verdict']}")
        for criterion in verdict["criteria"]:
            if not criterion["passed"]:
                typer.echo(f"  {statement(criterion)}")
    typer.echo(f"Report: {out / 'report.html'}")
    raise typer.Exit(0 if result["passed"] else 1)


def _figure(value: float | None) -> str:
    return "none" if value is None else f"{round(value, 3):g}"
