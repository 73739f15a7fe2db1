"""mine, train and calibrate."""

from pathlib import Path
from typing import Annotated

import typer

from edge_app.cli.shared import (
    BackendOption,
    BundleOption,
    ConfigOption,
    Out,
    config_of,
    log_progress,
    need_extra,
    print_skipped,
    progress_bar,
)
from edge_app.common.errors import InputError

Resumable = Annotated[Path, typer.Option(metavar="DIR", help="Folder for the results. The same command goes on there.")]
RecipeOption = Annotated[Path | None, typer.Option(metavar="FILE", help="YAML settings. Options win over them.")]


def mine(
    sources: Annotated[
        list[Path], typer.Argument(metavar="VIDEOS...", help="Recordings, records, or folders of them.")
    ],
    out: Resumable,
    jobs: Annotated[int | None, typer.Option(min=1, help="Recordings at a time. Left out: one for each core.")] = None,
    bundle: BundleOption = None,
    backend: BackendOption = None,
    config: ConfigOption = None,
) -> None:
    """Keep each clean tracklet's views as a training segment. No labels are needed."""
    from edge_app.training.mining.mine import Mine

    settings = config_of(config, bundle, backend)
    job = Mine(out, settings.bundle_in_use, settings.backend, settings.scope, settings.capture)
    with progress_bar("Recordings") as progress:
        counts = job.through(sources, jobs, progress, print_skipped)
    typer.echo(
        " ".join(f"{name}: {count}." for name, count in counts.items()) + f" Inspect them in {out / 'index.html'}"
    )


def train(
    data: Annotated[list[Path], typer.Argument(metavar="DATA...", help="Folders from `mine`, or COCO files.")],
    out: Resumable,
    bundle: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Start from these models, not the shipped ones.")
    ] = None,
    backbone: Annotated[str | None, typer.Option(metavar="NAME", help="Start from this pretrained timm model.")] = None,
    boxes: Annotated[Path | None, typer.Option(metavar="FILE", help="COCO boxes: train the detector too.")] = None,
    network: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Train only this: encoder, fusion, patches or detector. Repeatable."),
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Of the frame encoder's training.")] = None,
    seed: Annotated[int | None, typer.Option(min=0)] = None,
    recipe: RecipeOption = None,
) -> None:
    """Train the frame encoder and the fusion transformer by SimCLR, and the detector if there are boxes."""
    _prepare()
    from edge_app.common.settings import changed, read_settings
    from edge_app.inference.bundle import DEFAULT_BUNDLE, NETWORKS
    from edge_app.training import train as training
    from edge_app.training.plan import Plan
    from edge_app.training.recipe import Recipe

    if unknown := set(network or ()) - set(NETWORKS):
        raise InputError(f"There is no network named '{min(unknown)}'. Give --network one of {', '.join(NETWORKS)}.")
    settings = read_settings(recipe, Recipe) if recipe else Recipe()
    plan = Plan(
        data=[path.resolve() for path in data],
        bundle=(bundle or DEFAULT_BUNDLE).resolve(),
        backbone=backbone,
        boxes=boxes and boxes.resolve(),
        networks=[name for name in NETWORKS if name in (network or ("encoder", "fusion"))],
        recipe=changed(settings, seed=seed, encoder=changed(settings.encoder, steps=steps)),
    )
    training.train(plan, out)
    typer.echo(f"Trained. Curves: {out / 'report.html'}. Make it a bundle with 'polyp-reid calibrate'.")


def calibrate(
    trained: Annotated[Path, typer.Argument(metavar="TRAINED", help="The folder that `train` wrote.")],
    out: Out,
    false_same: Annotated[float | None, typer.Option(help='The share of different pairs to be decided "same".')] = None,
    pairs: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Labelled pairs, instead of held-out ones. Repeatable.")
    ] = None,
    card: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own model card.")] = None,
    recipe: RecipeOption = None,
) -> None:
    """Make a training into an INT8 bundle. Exit status 1, and no bundle, if quantisation costs too much."""
    _prepare()
    from edge_app.common.settings import changed, read_settings
    from edge_app.training.bundling.calibrate import Calibration
    from edge_app.training.bundling.card import findings
    from edge_app.training.plan import read_plan
    from edge_app.training.recipe import Recipe

    settings = (read_settings(recipe, Recipe) if recipe else read_plan(trained).recipe).calibration
    result = Calibration(trained, changed(settings, false_same=false_same), pairs or (), card).into(out)
    typer.echo(findings(result))
    for refusal in result["refusals"]:
        typer.echo(f"Refused: {refusal}", err=True)
    if result["refusals"]:
        raise typer.Exit(1)
    typer.echo(f"Bundle: {out}")


def _prepare() -> None:
    need_extra("train", "torch", "timm", "accelerate", "onnxscript", "sklearn")
    log_progress()
