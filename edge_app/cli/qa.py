"""qa pairs and qa detect."""

from pathlib import Path
from typing import Annotated

import typer

from edge_app.cli.shared import BackendOption, BundleOption, ConfigOption, Out, config_of, models_of, progress_bar

app = typer.Typer(help="Measure accuracy against labelled data.", no_args_is_help=True)


@app.command()
def pairs(
    file: Annotated[Path, typer.Argument(metavar="PAIRS.csv", help="Columns: segment_a, segment_b and label.")],
    out: Out,
    bundle: BundleOption = None,
    backend: BackendOption = None,
    config: ConfigOption = None,
) -> None:
    """Score pairs of segments that are labelled as the same polyp or as different ones."""
    from edge_app.common.files import result_folder
    from edge_app.qa.pair_set import read_pair_set
    from edge_app.qa.pairs import check_pairs

    pair_set = read_pair_set(file)
    with result_folder(out), models_of(config_of(config, bundle, backend)) as models, progress_bar("Files") as progress:
        result = check_pairs(pair_set, models, out, progress)
    for segment, why in result["unusable_segments"].items():
        typer.echo(f"Segment '{segment}' is not scored: {why}.", err=True)
    typer.echo(f"Pairs: {result['pairs']}. AUC: {_figure(result['auc'])}. Report: {out / 'report.html'}")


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
    from edge_app.qa.coco import read_coco
    from edge_app.qa.detect import check_detector

    images = read_coco(file)
    with (
        result_folder(out),
        models_of(config_of(config, bundle, backend)) as models,
        progress_bar("Images") as progress,
    ):
        result = check_detector(images, models, out, progress)
    typer.echo(f"Images: {result['images']}. AP50: {_figure(result['ap50'])}. Report: {out / 'report.html'}")


def _figure(value: float | None) -> str:
    return "none" if value is None else f"{value:.3f}"
