"""Draws what the endoscopist sees: the scope picture, its boxes and numbers, and this procedure's polyps."""

from typing import NamedTuple

import cv2
import numpy as np

from edge_app.common.clock import clock
from edge_app.common.palette import UNDECIDED, colour_of
from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, Image
from edge_app.reid.events import Sighted
from edge_app.reid.gallery import Gallery
from edge_app.reid.pipeline import FrameResult, Shown

SIZE = (1280, 720)
STAGE = Box(0, 0, 980, 720)
LEFT, TILE, ROW = 996, 104, 114  # the strip of polyps
ROWS = 6
CLEARANCE = 5  # pixels between a polyp and its box
WHITE = (240, 240, 240)
FONT = cv2.FONT_HERSHEY_SIMPLEX
Colour = tuple[int, int, int]


class Staged(NamedTuple):
    """The part of a frame that the overlay shows, at the size that it shows it."""

    image: Image
    region: Box


def stage(frame: Frame, result: FrameResult) -> Staged | None:
    if result.redaction is None:
        return None
    region = result.redaction.region
    scale = min(STAGE.width / region.width, STAGE.height / region.height)
    return Staged(frame.sample(region, (max(int(region.width * scale), 1), max(int(region.height * scale), 1))), region)


class Renderer:
    """Give it every result in order. It follows the gallery by its events, so it may run behind the core."""

    def __init__(self) -> None:
        self._gallery = Gallery()
        self._tiles: dict[int, Image] = {}  # by sighting
        self._strip = np.zeros((SIZE[1], SIZE[0] - LEFT, 3), np.uint8)
        self._in_strip: dict[int, int] | None = None

    def draw(self, staged: Staged | None, result: FrameResult, absent: str) -> Image:
        """`absent` says why, where there is no picture."""
        self._follow(result)
        canvas = np.zeros((SIZE[1], SIZE[0], 3), np.uint8)
        if staged:
            rows, columns = staged.image.shape[:2]
            place = Box.from_size((STAGE.width - columns) // 2, (STAGE.height - rows) // 2, columns, rows)
            canvas[place.slices()] = staged.image
            for shown in result.shown:
                self._box(canvas[STAGE.slices()], shown.box.carried(staged.region, place), shown)
        else:
            _text(canvas, absent, 60, STAGE.height / 2, UNDECIDED, 0.9)
        in_view = {shown.polyp: shown.sighting for shown in result.shown if shown.polyp}
        if result.events or in_view != self._in_strip:
            self._draw_strip(in_view)
        canvas[:, LEFT:] = self._strip
        _text(canvas, clock(result.time), LEFT, 708, UNDECIDED, 0.6)
        return canvas

    def _follow(self, result: FrameResult) -> None:
        for event in result.events:
            self._gallery.apply(event)
            if isinstance(event, Sighted) and event.views and event.views[0] in result.views:
                tile = cv2.resize(result.views[event.views[0]], (TILE, TILE), interpolation=cv2.INTER_AREA)
                self._tiles[event.sighting] = tile

    def _box(self, canvas: Image, box: Box, shown: Shown) -> None:
        x0, y0, x1, y1 = (round(side) for side in np.add(box, (-CLEARANCE, -CLEARANCE, CLEARANCE, CLEARANCE)))
        colour = colour_of(shown.polyp)
        cv2.rectangle(canvas, (x0, y0), (x1, y1), colour, 3 if shown.polyp else 1)
        if sighting := self._gallery.sightings.get(shown.sighting):
            label = (
                "undecided" if shown.polyp is None else f"{shown.polyp} {'seen before' if sighting.match else 'new'}"
            )
            (width, _), _ = cv2.getTextSize(label, FONT, 0.7, 2)
            # Above the box, else below it, else beside it: never on the polyp while there is room.
            left = int(np.clip(x0, 0, STAGE.width - width - 12))
            corners = (left, y0 - 30), (left, y1), (x1, max(y0, 0)), (x0 - width - 12, max(y0, 0))
            tags = [Box.from_size(x, y, width + 12, 30) for x, y in corners]
            tag = max(tags, key=lambda tag: tag.within(STAGE).area)
            canvas[tag.slices()] = colour if shown.polyp else 0
            _text(canvas, label, tag.x0 + 6, tag.y1 - 8, (0, 0, 0) if shown.polyp else colour, 0.7)

    def _draw_strip(self, in_view: dict[int, int]) -> None:
        self._strip[:], self._in_strip = 0, in_view
        polyps = {polyp: seen for polyp, seen in self._gallery.by_polyp().items() if polyp}
        latest = sorted(polyps, key=lambda polyp: (polyp in in_view, polyps[polyp][-1].latest.end))[-ROWS:]
        for row, polyp in enumerate(sorted(latest)):
            top, first = 4 + row * ROW, polyps[polyp][0]
            self._strip[top : top + TILE, 4 : 4 + TILE] = self._tiles.get(first.id, 40)
            cv2.rectangle(
                self._strip, (3, top - 1), (4 + TILE, top + TILE), colour_of(polyp), 4 if polyp in in_view else 1
            )
            _text(self._strip, f"Polyp {polyp}", TILE + 18, top + 28, colour_of(polyp), 0.8)
            _text(self._strip, f"first seen {clock(first.latest.start)}", TILE + 18, top + 58, WHITE, 0.55)
            _text(self._strip, "in view" if polyp in in_view else "", TILE + 18, top + 86, WHITE, 0.55)
        if len(polyps) > ROWS:
            _text(self._strip, f"and {len(polyps) - ROWS} more", TILE + 18, 708, WHITE, 0.55)


def _text(canvas: Image, text: str, x: float, y: float, colour: Colour, scale: float) -> None:
    cv2.putText(canvas, text, (round(x), round(y)), FONT, scale, colour, 2 if scale >= 0.7 else 1, cv2.LINE_AA)
