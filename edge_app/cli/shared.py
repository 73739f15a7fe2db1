"""The options and the progress bar that the commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

if TYPE_CHECKING:
    from edge_app.inference.backend import Backend, Models
    from edge_app.procedure.config import Config


class BackendName(str, Enum):
    auto = "auto"
    tensorrt = "tensorrt"
    cpu = "cpu"


Out = Annotated[Path, typer.Option(metavar="DIR", help="Folder for the results. It may not hold an earlier one.")]
BundleOption = Annotated[Path | None, typer.Option(metavar="DIR", help="Models to use instead of the shipped ones.")]
BackendOption = Annotated[BackendName | None, typer.Option(help="auto is TensorRT on a GPU, otherwise the CPU.")]
ConfigOption = Annotated[Path | None, typer.Option(metavar="FILE", help="YAML settings. Options win over them.")]


@contextmanager
def loaded(
    config: Path | None, bundle: Path | None, backend: BackendName | None
) -> Iterator[tuple["Models", "Config"]]:
    from edge_app.inference.backend import open_models
    from edge_app.inference.bundle import open_bundle
    from edge_app.procedure.config import load_config

    settings = load_config(config, bundle, cast("Backend", backend.value) if backend else None)
    with open_models(open_bundle(settings.bundle), settings.backend) as models:
        yield models, settings


@contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int | None], None]]:
    """Gives a function that takes how many are done, and of how many."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(unit, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
