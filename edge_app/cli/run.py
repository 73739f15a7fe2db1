"""run, demo and build."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import TYPE_CHECKING, Annotated

import typer

from edge_app.cli.shared import (
    INTERRUPTED,
    BackendName,
    BackendOption,
    BundleOption,
    ConfigOption,
    Fps,
    Out,
    config_of,
    installed,
    models_of,
    progress_bar,
    stop_on_signal,
)

if TYPE_CHECKING:
    from edge_app.config.schema import Config
    from edge_app.inference.backend import Models
    from edge_app.procedure.run import Run


def run(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help="A video or DICOM file, a folder of frames, a V4L2 device or a stream. Several files are one video.",
        ),
    ],
    out: Out,
    boxes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="MOTChallenge boxes to replace the detector.")
    ] = None,
    video: Annotated[bool, typer.Option("--video", help="Also write annotated.mp4.")] = False,
    fps: Fps = None,
    bundle: BundleOption = None,
    backend: BackendOption = None,
    config: ConfigOption = None,
) -> None:
    """Find and number the polyps in a recording."""
    from edge_app.common.files import result_folder
    from edge_app.procedure.mot import read_boxes
    from edge_app.procedure.run import Run
    from edge_app.video.source import open_source

    settings = config_of(config, bundle, backend)
    stop = Event()
    job = Run(open_source(sources, fps, settings.capture, stop), out, read_boxes(boxes) if boxes else None, video, stop)
    with result_folder(out), models_of(settings) as models:
        _carry_out(job, models, settings)


def demo(out: Out, bundle: BundleOption = None, backend: BackendOption = None, config: ConfigOption = None) -> None:
    """Render a phantom procedure in which two polyps are lost and found again, and run it."""
    from edge_app.common.files import result_folder
    from edge_app.procedure.demo import record_phantom
    from edge_app.procedure.run import Run
    from edge_app.video.source import open_recording

    settings = config_of(config, bundle, backend)
    with result_folder(out), models_of(settings) as models, TemporaryDirectory() as folder:
        typer.echo("Rendering the phantom.", err=True)
        record_phantom(phantom := Path(folder, "phantom.mp4"))
        _carry_out(Run(open_recording(phantom), out, video=True), models, settings)


def build(
    screen: Annotated[bool, typer.Option("--screen", help="Show the progress on the tower's display.")] = False,
    bundle: BundleOption = None,
    backend: BackendOption = None,
    config: ConfigOption = None,
) -> None:
    """Build and cache this device's TensorRT engines, and check the networks against the bundle's golden outputs."""
    from edge_app.device.prepare import prepare, prepare_on_screen

    load = partial(config_of, config or installed(), bundle, backend)
    say = partial(typer.echo, err=True)
    models = prepare_on_screen(load, say) if screen else prepare(load(), say)
    done = "The engines are ready" if models.backend == BackendName.tensorrt else "The CPU back end needs no engines"
    typer.echo(f"{done}. Bundle {models.bundle.hash[:16]} gives its golden outputs.")


def _carry_out(job: "Run", models: "Models", settings: "Config") -> None:
    stop_on_signal(job.stop)
    with progress_bar("Frames") as progress:
        summary = job.through(models, settings.scope, lambda frame: progress(frame, job.recording.expected))
    for notice in summary["notices"]:
        typer.echo(notice, err=True)
    returns = sum(len(polyp["sightings"]) - 1 for polyp in summary["polyps"])
    typer.echo(
        f"Frames: {summary['frames']}. Polyps: {summary['counts']['polyps']}. Seen again: {returns}. "
        f"Undecided: {len(summary['undecided'])}. Report: {job.out / 'report.html'}"
    )
    if summary["ending"] == "interrupted":
        raise typer.Exit(INTERRUPTED)
