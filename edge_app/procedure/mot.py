"""MOTChallenge text: another system's boxes and the truth in, our tracks out."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from edge_app.common.errors import InputError, listed
from edge_app.common.files import read_text
from edge_app.frames.box import Box
from edge_app.frames.frame import Size
from edge_app.reid.result import Shown
from edge_app.reid.tracking.detector import MOST_BOXES, Detection

COLUMNS = "frame,id,left,top,width,height,score"
MOST_LINES = 2_000_000  # four hours at 60 frames a second, with two boxes in each
MOST_PROBLEMS = 20
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


class MotRow(NamedTuple):
    frame: int
    id: int  # -1 for none
    box: Box
    score: float
    visit: int = -1


class GivenBoxes:
    def __init__(self, by_frame: dict[int, list[Detection]]) -> None:
        self._by_frame = by_frame
        self.unused = sum(map(len, by_frame.values()))
        self.empty = not self.unused

    def of(self, frame: int, size: Size) -> list[Detection]:
        """Returns each box's part that is in the frame."""
        whole = Box(0, 0, *size)
        cut = [found._replace(box=found.box.within(whole)) for found in self._by_frame.get(frame, [])]
        used = [found for found in cut if found.box.area]
        self.unused -= len(used)
        return used


def read_boxes(path: Path) -> GivenBoxes:
    return given_boxes(_rows(path, with_ids=False), path)


def given_boxes(rows: Iterable[MotRow], path: Path) -> GivenBoxes:
    """Every box is taken as sure, whatever its score: other systems' scores are on other scales."""
    boxes: defaultdict[int, list[Detection]] = defaultdict(list)
    for row in rows:
        if all(row.box != other.box for other in boxes[row.frame]):
            boxes[row.frame].append(Detection(row.box, row.score))
        if len(boxes[row.frame]) > MOST_BOXES:
            raise InputError(f"{path} has over {MOST_BOXES} boxes in frame {row.frame}. Keep only the sure ones.")
    return GivenBoxes(dict(boxes))


def read_rows(path: Path) -> list[MotRow]:
    return list(_rows(path, with_ids=True))


def _rows(path: Path, with_ids: bool) -> Iterator[MotRow]:
    problems: list[str] = []
    for number, line in enumerate(_lines(path), 1):
        # A spreadsheet that separates with semicolons or tabs may write decimal commas.
        separator = next((mark for mark in ";\t," if line.count(mark) >= 5), None)
        cells = [cell.strip('" \t').replace(",", ".") for cell in line.split(separator, 10)]
        if any(cells) and cells[0].lower() != "frame" and not cells[0].startswith(("#", "sep=")):
            try:
                yield _row(cells, with_ids)
            except ValueError as error:
                problems.append(f"line {number}: {error}")
        if len(problems) == MOST_PROBLEMS:
            break
    if problems:
        raise InputError(f"Correct {path}, whose lines should read {COLUMNS}:{listed(problems)}")


def _lines(path: Path) -> list[str]:
    if (text := read_text(path)).count("\n") > MOST_LINES:
        raise InputError(f"{path} has over {MOST_LINES:,} lines. Split the recording.")
    return text.split("\n")


def _row(cells: list[str], with_ids: bool) -> MotRow:
    try:
        frame, left, top, width, height = numbers = [float(cell) for cell in (cells[0], *cells[2:6])]
        score = float("".join(cells[6:7]) or 1)
    except ValueError:
        raise ValueError("it does not hold those numbers") from None
    if not all(math.isfinite(value) and abs(value) < 1e9 for value in (*numbers, score)):
        raise ValueError("a number is out of range")
    if frame < 1 or frame % 1:
        raise ValueError("frames are whole numbers that count from 1")
    if width < 1 or height < 1:
        raise ValueError("width and height are in pixels, and at least 1")
    if (id := _whole(cells[1])) is None and with_ids:
        raise ValueError("an id is a whole number, or -1 for none")
    box = Box.from_size(left, top, width, height)
    return MotRow(int(frame), -1 if id is None or id < 0 else id, box, score, _visit(cells))


def _visit(cells: list[str]) -> int:
    """Returns column 8, or -1 if that is no visit. With nine columns it is the class, and in ten it may be a place."""
    later = {float(cell) for cell in cells[8:10] if NUMBER.fullmatch(cell)}
    ours = not later or (len(cells) >= 10 and later == {-1})
    visit = _whole(cells[7]) if ours and len(cells) > 7 else None
    return -1 if visit is None else visit


def _whole(cell: str) -> int | None:
    """Reads a whole number, also as a spreadsheet or NumPy writes it: 11.0, or 1.1e+01.

    Returns None for anything else.
    """
    try:
        return int(value) if (value := float(cell)).is_integer() else None
    except ValueError:
        return None


def mot_line(row: MotRow) -> str:
    box = ",".join(f"{value:.2f}" for value in (row.box.x0, row.box.y0, row.box.width, row.box.height))
    return f"{row.frame},{row.id},{box},{row.score:.3f},{row.visit},-1,-1\n"


def track_row(frame: int, shown: Shown) -> MotRow:
    return MotRow(frame, shown.polyp or -1, shown.box, shown.score)
