"""The options and the progress bar that the commands share."""

import logging
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from enum import Enum
from importlib.util import find_spec
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated

import typer

from edge_app.common.errors import InputError

if TYPE_CHECKING:
    from edge_app.config.schema import Config
    from edge_app.inference.backend import Models


class BackendName(str, Enum):
    auto = "auto"
    tensorrt = "tensorrt"
    cpu = "cpu"


Out = Annotated[Path, typer.Option(metavar="DIR", help="Folder for the results. It may not hold an earlier one.")]
BundleOption = Annotated[Path | None, typer.Option(metavar="DIR", help="Models to use instead of the shipped ones.")]
BackendOption = Annotated[BackendName | None, typer.Option(help="auto is TensorRT on a GPU, otherwise the CPU.")]
ConfigOption = Annotated[Path | None, typer.Option(metavar="FILE", help="YAML settings. Options win over them.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Fps = Annotated[float | None, typer.Option(help="A folder's frames a second: 5 to 240, or 30 if left out.")]
TowerConfig = Annotated[Path, typer.Option(metavar="FILE", help="The service's YAML settings.")]
INTERRUPTED = 130  # the exit status after Ctrl-C
TOWER_CONFIG = Path("/etc/polyp-reid/config.yaml")


def config_of(path: Path | None, bundle: Path | None = None, backend: BackendName | None = None) -> "Config":
    from edge_app.config.schema import load_config

    return load_config(path, bundle, backend.value if backend else None)


def models_of(config: "Config", checked: bool = True) -> AbstractContextManager["Models"]:
    from edge_app.inference.backend import open_models
    from edge_app.inference.bundle import open_bundle

    return open_models(open_bundle(config.bundle_in_use), config.backend, checked)


def installed() -> Path | None:
    return TOWER_CONFIG if TOWER_CONFIG.exists() else None


def measuring_config(path: Path | None, bundle: Path | None, backend: BackendName | None) -> "Config":
    """Returns the config for a measurement.

    Unless another is given, it has the tower's models, but not the tower's crop and colours, which would not suit
    others' recordings.
    """
    config, plain = config_of(path or installed(), bundle, backend), config_of(None)
    return config if path else config.model_copy(update={"scope": plain.scope, "capture": plain.capture})


@contextmanager
def models_alone(config: "Config", checked: bool = True) -> Iterator["Models"]:
    """Opens the models, with the tower paused if one is running, so that the two do not share the GPU."""
    from edge_app.tower.control import paused

    with paused(config.socket_path), models_of(config, checked) as models:
        yield models


def stop_on_signal(stop: Event) -> Event:
    """Makes the first Ctrl-C or SIGTERM set `stop`, and returns it. A second one ends the process at once."""

    def ask_to_stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, ask_to_stop)
    return stop


def need_extra(extra: str, *modules: str) -> None:
    if missing := [name for name in modules if not find_spec(name)]:
        raise InputError(f"This command needs {missing[0]}. In the project's folder, run: pip install '.[{extra}]'")


def log_progress() -> None:
    handler, log = logging.StreamHandler(), logging.getLogger("edge_app")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False


def print_skipped(problem: str) -> None:
    typer.echo(f"Skipped: {problem}", err=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*columns, box=None)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, highlight=False, emoji=False).print(table)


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
