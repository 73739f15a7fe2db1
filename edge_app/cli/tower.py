"""serve and ctl."""

import json
import sys
from threading import Event
from typing import Annotated

import typer

from edge_app.cli.shared import TOWER_CONFIG, BackendOption, BundleOption, TowerConfig, config_of, stop_on_signal
from edge_app.common.errors import DeviceError

COMMANDS = {
    "status": "Print the state, faults, frame rate, latency, drops and temperature as JSON.",
    "mark": "Mark a polyp: find again on withdrawal. With none detected, keep the picture as a reminder.",
    "removed": "Mark a polyp as removed.",
    "clear": "Clear a polyp's mark.",
    "reject": "Reject a wrong match. The sighting gets a number of its own.",
    "same": "Accept the 'possibly' on screen. With A: the highlighted sighting is polyp A. With A B: B is A.",
    "dismiss": "Dismiss it as not a polyp. Its returns stay quiet.",
    "next": "Choose the next polyp in the strip, for the next command.",
    "confirm": "Confirm that it is the same patient as before the scope came out.",
    "pause": "Pause, or go on. Before a procedure, it keeps that procedure out of the records.",
    "undo": "Take back the last command.",
    "end": "End the procedure.",
    "hold": "Between procedures: pause the tower for maintenance, until standard input ends.",
}
ON_A_POLYP = ("mark", "removed", "clear", "reject", "dismiss", "same")


def serve(config: TowerConfig = TOWER_CONFIG, bundle: BundleOption = None, backend: BackendOption = None) -> None:
    """Run the tower's service."""
    from edge_app.tower import serve as tower

    tower.log_to_journal()
    tower.serve(lambda: config_of(config, bundle, backend), stop_on_signal(Event()))


def ctl(
    command: Annotated[str, typer.Argument(metavar="COMMAND")],
    polyp: Annotated[int | None, typer.Argument(help="A polyp's number, instead of the highlighted one.")] = None,
    other: Annotated[int | None, typer.Argument(help="For 'same': the polyp that is that one.")] = None,
    config: TowerConfig = TOWER_CONFIG,
) -> None:
    from edge_app.tower.control import ask, paused

    if command not in COMMANDS:
        raise typer.BadParameter(f"'{command}' is none of {', '.join(COMMANDS)}.")
    if polyp is not None and command not in ON_A_POLYP:
        raise typer.BadParameter(f"'{command}' takes no polyp.")
    if other is not None and command != "same":
        raise typer.BadParameter(f"'{command}' takes one polyp.")
    if command == "hold":
        with paused(config_of(config).socket_path) as was_running:
            typer.echo("Paused. Ctrl-D goes on." if was_running else "No service is running.")
            sys.stdin.read()
        return None
    reply = ask(config_of(config).socket_path, {"command": command, "polyp": polyp, "other": other})
    if command == "status":
        return typer.echo(json.dumps(reply, indent=1))
    if reply.get("fault"):
        raise DeviceError(f"{reply['message']}.")
    typer.echo(f"{reply['message']}.", err=not reply["done"])
    raise typer.Exit(0 if reply["done"] else 1)


ctl.__doc__ = "Control the running service.\n\n\b\n" + "\n".join(f"{name:8} {text}" for name, text in COMMANDS.items())
