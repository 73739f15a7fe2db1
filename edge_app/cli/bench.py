"""bench."""

import json
from pathlib import Path
from typing import Annotated

import typer

from edge_app.cli.shared import (
    BackendOption,
    BundleOption,
    ConfigOption,
    JsonOption,
    measuring_config,
    models_alone,
    print_table,
)


def bench(
    source: Annotated[
        Path | None, typer.Argument(help="A recording. Left out: drawn 1080p60 with a polyp in view.")
    ] = None,
    frames: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many to time.")] = 1200,
    as_json: JsonOption = False,
    bundle: BundleOption = None,
    backend: BackendOption = None,
    config: ConfigOption = None,
) -> None:
    """Time each stage on this device. Exit status 1 if it does not keep up with the frame rate."""
    from edge_app.qa.speed import drawn_speed, recording_speed
    from edge_app.video.source import open_recording

    settings = measuring_config(config, bundle, backend)
    recording = open_recording(source, capture=settings.capture) if source else None
    with models_alone(settings) as models:
        speed = recording_speed(models, recording, frames, settings.scope) if recording else drawn_speed(models, frames)
    if as_json:
        typer.echo(json.dumps(speed, indent=1))
    else:
        rows = [(stage, *(f"{ms:.2f}" for ms in timing.values())) for stage, timing in speed["latency_ms"].items()]
        print_table(("Stage, in ms", "Median", "99th percentile", "Worst"), rows)
        typer.echo(
            "{frames} frames of {size[0]}x{size[1]}, on the {backend} back end: {fps:.0f} frames/s.".format(**speed)
        )
        typer.echo("Start to first result: {start_up_s} s. Peak memory: {peak_memory_mb} MB.".format(**speed))
        if speed["power_w"]:
            typer.echo("Power in mode {power_mode}: {power_w[mean]} W, at most {power_w[most]} W.".format(**speed))
        if speed["temperature_c"] is not None:
            typer.echo("Temperature: at most {temperature_c:.0f} °C.".format(**speed))
        typer.echo(f"It {'keeps' if speed['keeps_up'] else 'does NOT keep'} up with {speed['rate']:.4g} frames/s.")
    raise typer.Exit(0 if speed["keeps_up"] else 1)
