"""records list, show, export and delete."""

import json
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edge_app.cli.shared import TOWER_CONFIG, JsonOption, Out, TowerConfig, config_of
from edge_app.common.clock import clock
from edge_app.common.errors import InputError, listed

if TYPE_CHECKING:
    from edge_app.record.archive import Archive

app = typer.Typer(help="The tower's records: one for each procedure.", no_args_is_help=True)


CODE = "As the closing screen showed it: R00012, or only 12."


class Format(str, Enum):
    html = "html"
    json = "json"
    csv = "csv"


@app.command("list")
def list_records(config: TowerConfig = TOWER_CONFIG, as_json: JsonOption = False) -> None:
    """List the records, oldest first."""
    summaries, problems = [], []
    for path in _archive(config).paths():
        try:
            summaries.append(_summary(path))
        except InputError as error:
            problems.append(str(error))
    typer.echo(json.dumps(summaries, indent=1) if as_json else "\n".join(map(_line, summaries)) or "No records.")
    if problems:
        raise InputError(f"These are not listed:{listed(problems)}")


@app.command()
def show(
    code: Annotated[str, typer.Argument(help=CODE)], config: TowerConfig = TOWER_CONFIG, as_json: JsonOption = False
) -> None:
    """Show one record's polyps and sightings."""
    summary = _summary(_archive(config).find(code))
    lines = [_line(summary), *(notice for notice in summary["notices"] if notice != summary["patient_warning"])]
    for polyp in sorted(summary["polyps"] + summary["dismissed"], key=lambda polyp: polyp["status"] != "marked"):
        times = ", ".join(clock(sighting["start"]) for sighting in polyp["sightings"])
        lines.append(
            f"{'Reminder' if polyp['reminder'] else 'Polyp'} {polyp['id']}: {polyp['status']}. In view at {times}"
        )
    lines += [f"Undecided at {clock(sighting['start'])}" for sighting in summary["undecided"]]
    lines += [f"Removed at {one['date'] or clock(one['time'])}: number {one['polyp']}" for one in summary["specimens"]]
    lines += [f"Amended at {clock(one['time'])}: {one['said']}" for one in summary["amendments"]]
    typer.echo(json.dumps(summary, indent=1) if as_json else "\n".join(lines))


@app.command()
def export(
    out: Out,
    codes: Annotated[list[str] | None, typer.Argument(help=f"{CODE} Without one, every record.")] = None,
    formats: Annotated[list[Format] | None, typer.Option("--format", help="All three, if left out.")] = None,
    config: TowerConfig = TOWER_CONFIG,
) -> None:
    """Write records as HTML, JSON and CSV."""
    from edge_app.record.export import export

    archive = _archive(config)
    paths = [archive.find(code) for code in codes] if codes else archive.paths()
    written, problems = export(paths, [kind.value for kind in formats or Format], out)
    typer.echo("\n".join(map(str, written)) or "No records.")
    if problems:
        raise InputError(f"These are not exported:{listed(problems)}")


@app.command()
def delete(
    codes: Annotated[list[str], typer.Argument(help=CODE)],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    config: TowerConfig = TOWER_CONFIG,
) -> None:
    """Delete records for good, with their reports on the enrolled sticks that are plugged in."""
    from edge_app.device.sticks import Sticks

    archive, sticks = _archive(config), Sticks(config_of(config).data_dir)
    paths = list(dict.fromkeys(map(archive.find_closed, codes)))
    if yes or typer.confirm(f"Delete {', '.join(path.stem for path in paths)} for good?", abort=True):
        for path in paths:
            archive.delete(path)
            taken_off, elsewhere = sticks.withdraw(path.stem)
            typer.echo(f"Deleted {path.stem}.")
            for folder in taken_off:
                typer.echo(f"Deleted its copies on the stick in {folder}.")
            if elsewhere:
                typer.echo(
                    f"Enrolled sticks that are not plugged in, and may hold copies: {elsewhere}. "
                    "Those are deleted when each is next plugged in."
                )


def _archive(config: Path) -> "Archive":
    from edge_app.record.archive import Archive

    return Archive(config_of(config).data_dir)


def _summary(path: Path) -> dict[str, Any]:
    from edge_app.record.store import read_record
    from edge_app.record.summary import summary

    return summary(read_record(path, with_views=False))


def _line(summary: dict[str, Any]) -> str:
    started = (summary["started"] or "clock not set").replace("T", " ")[:16]
    marked = sum(polyp["status"] == "marked" for polyp in summary["polyps"])
    counts = f"polyps: {summary['counts']['polyps']}" + (f", still marked: {marked}" if marked else "")
    counts += f"  WARNING: {summary['patient_warning']}" if summary["patient_warning"] else ""
    return f"{summary['record']}  {started:16}  {clock(summary['seconds']):>6}  {summary['ending']:11}  {counts}"
