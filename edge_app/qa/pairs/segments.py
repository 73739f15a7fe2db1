"""Where a segment's pixels are: given views, or a stretch of a recording that the detector searches."""

import math
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from edge_app.common.files import beside
from edge_app.common.tables import number
from edge_app.frames.box import Box

CORNERS = ("x0", "y0", "x1", "y1")
TIMECODE = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)")
WITH_FRAMES = re.compile(r"(\d+):(\d+):([0-5]?\d)[:;](\d+)")


class Position(NamedTuple):
    """In a recording: a frame's number, or a time and the frames after it."""

    seconds: float | None
    frames: int

    def beyond(self, frame: int, time: float, rate: float) -> float:
        """Returns by how many frames that frame lies after this position."""
        return frame - self.frames if self.seconds is None else (time - self.seconds) * rate - self.frames


class GivenView(NamedTuple):
    segment: str
    place: str  # the file and row that gave it
    path: Path
    frame: int | None  # None in an image
    box: Box
    size: float | None = None  # as a share of the scope picture's width, for a cut-out view. NaN if it is unknown


class Stretch(NamedTuple):
    segment: str
    place: str
    path: Path
    start: Position | None = None
    end: Position | None = None


def given_view(segment: str, place: str, table: Path, cells: dict[str, str]) -> GivenView:
    """Reads one row of a table of views. Like the other readers here, it raises ValueError with what is wrong."""
    try:
        box = Box(*(number(cells[corner]) for corner in CORNERS))
        frame = number(cells["frame"]) if cells.get("frame") else None
    except ValueError:
        raise ValueError("frame, x0, y0, x1 and y1 must be numbers") from None
    if min(box.width, box.height) < 1:
        raise ValueError("x1 and y1 must be at least a pixel beyond x0 and y0")
    if frame is not None and (frame < 1 or frame % 1):
        raise ValueError("frames are whole numbers that count from 1")
    path = located(table, cells["path"])
    return GivenView(segment, place, path, None if frame is None else int(frame), box, _size(cells.get("size", "")))


def _size(cell: str) -> float | None:
    """Reads a view's size as a share of the picture.

    A site's own column of that name may hold millimetres, which are not used.
    """
    if cell == "unknown":
        return math.nan
    return number(cell) if re.fullmatch(r"[01][.,]\d+", cell) else None


def stretch(segment: str, place: str, table: Path, video: str, start: str, end: str) -> Stretch:
    first, last = _position(start), _position(end)
    comparable = first and last and (first.seconds is None) == (last.seconds is None)
    if first and last and comparable and (first.seconds or 0, first.frames) > (last.seconds or 0, last.frames):
        raise ValueError(f"it ends at {end}, before its start at {start}")
    return Stretch(segment, place, located(table, video), first, last)


def located(table: Path, name: str) -> Path:
    """Finds the file that a table names.

    Its extension may be left out, and macOS may have stored its accents differently.
    """
    path, decomposed = beside(table, name), beside(table, unicodedata.normalize("NFD", name))
    if name and (exact := next(filter(Path.exists, (path, decomposed)), None)):
        return exact

    def spelt(text: str) -> str:
        return unicodedata.normalize("NFC", text).casefold()

    folder = next(filter(Path.is_dir, (path.parent, decomposed.parent)), None)
    others = [other for other in folder.iterdir() if other != table] if name and folder else []
    found = [other for other in others if spelt(path.name) in (spelt(other.name), spelt(other.stem))]
    if len(found) != 1:
        raise ValueError(
            f"'{name}' could be {found[0].name} or {found[1].name}"
            if found
            else f"{path if name else 'the file'} is missing"
        )
    return found[0]


def _position(text: str) -> Position | None:
    if not text:
        return None
    if whole := re.fullmatch(r"(\d+)(?:[.,]0+)?", text):
        return Position(None, max(int(whole[1]), 1))
    if found := WITH_FRAMES.fullmatch(text) or TIMECODE.fullmatch(text):
        hours, minutes, seconds, *frames = (number(part or "0") for part in found.groups())
        return Position(3600 * hours + 60 * minutes + seconds, int(sum(frames)))
    raise ValueError(f"'{text}' is neither a frame's number nor a time such as 1:23.5 or 0:01:23:12")
