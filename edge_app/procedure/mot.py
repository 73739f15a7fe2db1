"""MOTChallenge text: another system's boxes in, our tracks out."""

import math
from collections import defaultdict
from pathlib import Path

from edge_app.common.errors import InputError, listed
from edge_app.common.files import read_text
from edge_app.frames.box import Box
from edge_app.frames.frame import Size
from edge_app.reid.detector import MOST_BOXES, Detection
from edge_app.reid.result import Shown

COLUMNS = "frame,id,left,top,width,height,score"


class GivenBoxes:
    def __init__(self, by_frame: dict[int, list[Detection]]) -> None:
        self._by_frame = by_frame
        self.unused = sum(map(len, by_frame.values()))

    def of(self, frame: int, size: Size) -> list[Detection]:
        """Each box's part that is in the frame."""
        whole = Box(0, 0, *size)
        cut = [found._replace(box=found.box.within(whole)) for found in self._by_frame.get(frame, [])]
        used = [found for found in cut if found.box.area]
        self.unused -= len(used)
        return used


def read_boxes(path: Path) -> GivenBoxes:
    """Every box is taken as sure, whatever its score: other systems' scores are on other scales."""
    boxes: defaultdict[int, list[Detection]] = defaultdict(list)
    problems = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        # A spreadsheet that separates with semicolons or tabs may write decimal commas.
        separator = next((mark for mark in ";\t," if line.count(mark) >= 5), None)
        cells = [cell.strip('" \t').replace(",", ".") for cell in line.split(separator)]
        if not any(cells) or cells[0].lower() == "frame" or cells[0].startswith("#"):
            continue
        try:
            frame, found = _row(cells)
        except ValueError as error:
            problems.append(f"line {number}: {error}")
            continue
        if all(found.box != other.box for other in boxes[frame]):
            boxes[frame].append(found)
        if len(boxes[frame]) > MOST_BOXES:
            raise InputError(f"{path}, line {number}: frame {frame} has over {MOST_BOXES} boxes. Keep the sure ones.")
    if problems:
        raise InputError(f"Correct {path}, whose lines should read {COLUMNS}:{listed(problems)}")
    return GivenBoxes(dict(boxes))


def _row(cells: list[str]) -> tuple[int, Detection]:
    try:
        frame, left, top, width, height, score = values = [float(cell) for cell in [cells[0], *[*cells, "1"][2:7]]]
    except ValueError:
        raise ValueError("it does not hold those numbers") from None
    if not all(math.isfinite(value) and abs(value) < 1e9 for value in values):
        raise ValueError("a number is out of range")
    if frame < 1 or frame % 1:
        raise ValueError("frames are whole numbers that count from 1")
    if width < 1 or height < 1:
        raise ValueError("width and height are in pixels, and at least 1")
    return int(frame), Detection(Box.from_size(left, top, width, height), score)


def track_line(frame: int, shown: Shown) -> str:
    box = ",".join(f"{value:.2f}" for value in (shown.box.x0, shown.box.y0, shown.box.width, shown.box.height))
    return f"{frame},{shown.polyp or -1},{box},{shown.score:.3f},-1,-1,-1\n"
