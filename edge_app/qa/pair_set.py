"""Labelled pairs of segments, as pairs.csv and segments.csv give them."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from edge_app.common.errors import InputError, listed
from edge_app.common.files import beside
from edge_app.common.tables import Row, number, read_table
from edge_app.frames.box import Box

LABELS = dict.fromkeys(("1", "same", "yes", "true"), 1) | dict.fromkeys(("0", "different", "no", "false"), 0)
CORNERS = ("x0", "y0", "x1", "y1")


class Pair(NamedTuple):
    a: str
    b: str
    label: int


class GivenView(NamedTuple):
    segment: str
    path: Path
    frame: int | None  # None in an image
    box: Box
    place: str  # the file and row that gave it


@dataclass(frozen=True)
class PairSet:
    path: Path
    pairs: list[Pair]
    views: list[GivenView]  # from segments.csv
    clips: dict[str, Path]  # without one: each segment's clip or folder of frames


def read_pair_set(path: Path) -> PairSet:
    rows = read_table(path, ("segment_a", "segment_b", "label"))
    problems = [] if rows else [f"{path.name} lists no pairs"]
    names = {row.cells[column] for row in rows for column in ("segment_a", "segment_b")}
    views, clips, table = [], {}, path.with_name("segments.csv")
    if table.exists():
        given = read_table(table, ("segment", "path", *CORNERS))
        views = _views(table, [row for row in given if row.cells["segment"] in names], problems)
        known, unknown = {row.cells["segment"] for row in given}, "is not in segments.csv"
    else:
        clips = {name: clip for name in sorted(names) if (clip := _clip(path, name))}
        known, unknown = set(clips), "is not one clip or folder beside the file, and there is no segments.csv"

    pairs = []
    labelled: defaultdict[frozenset[str], dict[int, int]] = defaultdict(dict)
    for row in rows:
        a, b, label = (row.cells[column] for column in ("segment_a", "segment_b", "label"))
        place = f"{path.name}, row {row.number}"
        problems += [f"{place}: segment '{name}' {unknown}" for name in dict.fromkeys((a, b)) if name not in known]
        if (value := LABELS.get(label.lower())) is None:
            problems.append(f"{place}: the label '{label}' is not 1 (same) or 0 (different)")
            continue
        pairs.append(Pair(a, b, value))
        labelled[frozenset((a, b))][value] = row.number
        if other := labelled[frozenset((a, b))].get(1 - value):
            problems.append(f"{place}: row {other} labels this pair the other way")
    if problems:
        raise InputError(f"Correct these in {path.parent}:{listed(problems)}")
    return PairSet(path, pairs, views, clips)


def _views(table: Path, rows: list[Row], problems: list[str]) -> list[GivenView]:
    views = []
    for row in rows:
        place, path = f"{table.name}, row {row.number}", beside(table, row.cells["path"])
        try:
            box = Box(*(number(row.cells[corner]) for corner in CORNERS))
            frame = number(row.cells["frame"]) if row.cells.get("frame") else None
        except ValueError:
            problems.append(f"{place}: frame, x0, y0, x1 and y1 must be numbers")
            continue
        if not path.is_file():
            problems.append(f"{place}: {path} is missing")
        if min(box.width, box.height) < 1:
            problems.append(f"{place}: x1 and y1 must be at least a pixel beyond x0 and y0")
        if frame is not None and (frame < 1 or frame % 1):
            problems.append(f"{place}: frames are whole numbers that count from 1")
        views.append(GivenView(row.cells["segment"], path, None if frame is None else int(frame), box, place))
    return views


def _clip(pairs: Path, name: str) -> Path | None:
    """A clip may be named without its extension."""
    path = beside(pairs, name)
    if name and path.exists():
        return path
    found = [other for other in path.parent.glob("*.*") if other.stem == path.name and other != pairs]
    return found[0] if name and len(found) == 1 else None
