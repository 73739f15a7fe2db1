"""The tables that say what figures really show. Scoring and training read the same ones."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from edge_app.common.errors import InputError
from edge_app.common.tables import Row, number, read_table
from edge_app.figures.modalities import CODES
from edge_app.figures.reading.runs import COMPOUND, SINGLE, scored_id
from edge_app.frames.box import Box

T = TypeVar("T")
KINDS = {"compound": COMPOUND, "comp": COMPOUND, "single": SINGLE, "nocomp": SINGLE}


class Panel(NamedTuple):
    box: Box
    modality: str | None


def cell(table: Path, row: Row, column: str, parse: Callable[[str], T]) -> T:
    try:
        return parse(row.cells[column])
    except ValueError as error:
        raise InputError(f"{table}, row {row.number}, column {column}: {error}.") from error


def kind(text: str) -> str:
    if text.lower() not in KINDS:
        raise ValueError(f"write compound or single, not '{text}'")
    return KINDS[text.lower()]


def modality(text: str) -> str:
    if text.upper() not in CODES:
        raise ValueError(f"'{text}' is not one of the 30 classes, such as DVEN")
    return text.upper()


def modalities(text: str) -> set[str]:
    return {modality(code) for code in re.findall(r"[^\s,;]+", text)}


def row_id(row: Row) -> str:
    return scored_id(row.cells.get("figure") or row.cells.get("file", ""))


def read_true_panels(table: Path) -> dict[str, list[Panel]]:
    panels: dict[str, list[Panel]] = {}
    for row in read_table(table, ("figure", *Box._fields)):
        if not (box := Box(*(cell(table, row, side, number) for side in Box._fields))).area:
            raise InputError(f"{table}, row {row.number}: the box is empty.")
        code = cell(table, row, "class", modality) if row.cells.get("class") else None
        panels.setdefault(row_id(row), []).append(Panel(box, code))
    return panels
