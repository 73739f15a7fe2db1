"""The site file: one table, the same on every device, that gives each its room, time zone and crop."""

from pathlib import Path
from typing import NamedTuple
from zoneinfo import available_timezones

from edge_app.common.errors import InputError, listed
from edge_app.common.tables import number, read_table
from edge_app.frames.box import Box
from edge_app.reid.scope.scope import ScopeSettings

SIDES = ("left", "top", "right", "bottom")


class Place(NamedTuple):
    room: str
    time_zone: str
    scope: ScopeSettings


def read_site(path: Path) -> dict[str, Place]:
    """Returns each device's place by serial number, less leading zeros, which spreadsheets drop."""
    places: dict[str, Place] = {}
    problems, zones = [], available_timezones()
    for row, cells in read_table(path, ("serial",)):
        serial, zone, sides = cells["serial"].lstrip("0"), cells.get("time_zone", ""), [cells.get(s, "") for s in SIDES]
        if not (serial.isascii() and serial.isdigit()):
            problems.append(f"row {row}: '{cells['serial']}' is no serial number. Format the column as text")
        if serial in places:
            problems.append(f"row {row}: the serial number {cells['serial']} comes twice")
        if zone and zone not in zones:
            problems.append(f"row {row}: '{zone}' is no time zone. Give one such as Europe/Oslo")
        try:
            scope = ScopeSettings(picture=Box(*map(number, sides)) if any(sides) else None)
            places[serial] = Place(" ".join(cells.get("room", "").split()), zone, scope)
        except ValueError:
            problems.append(f"row {row}: give left, top, right and bottom, at least 32 pixels apart, or none of them")
    if problems:
        raise InputError(f"Correct {path}:{listed(problems)}")
    return places


def own_place(path: Path, serial: str | None) -> Place | None:
    return read_site(path).get((serial or "").lstrip("0")) if path.exists() else None
