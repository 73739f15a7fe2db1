"""What the overlay remembers of a procedure. It follows the core by its results, so it may run behind it."""

from typing import Literal, NamedTuple

from edge_app.common.clock import clock
from edge_app.frames.box import Box
from edge_app.frames.host import encode_image
from edge_app.reid.gallery.events import Sighted
from edge_app.reid.gallery.gallery import Gallery, Sighting
from edge_app.reid.result import FrameResult, Shown
from edge_app.reid.tracking.tracker import GAP_SECONDS

SETTLE_SECONDS = 0.06  # a box that lasts a frame or two would only flicker
NEAR_EDGE = 0.12  # of the picture

Edge = Literal["left", "top", "right", "bottom"]


class Trail(NamedTuple):
    shown: Shown
    start: float
    end: float


class Lost(NamedTuple):
    sighting: Sighting
    box: Box
    edge: Edge | None  # None if it went behind a fold or a tool


class Memory:
    def __init__(self) -> None:
        self.gallery = Gallery()
        self.pictures: dict[int, bytes] = {}  # each sighting's portrait, as JPEG: an hour has hundreds
        self.changes = 0
        self._trails: dict[int, Trail] = {}
        self._lost: Lost | None = None
        self._region: Box | None = None
        self.time = 0.0

    def follow(self, result: FrameResult) -> None:
        self.time, self.changes = result.time, self.changes + len(result.events)
        for event in result.events:
            self.gallery.apply(event)
            if isinstance(event, Sighted) and event.picture in result.views:
                self.pictures[event.sighting] = encode_image(result.views[event.picture])
        self._region = result.picture or self._region
        for shown in result.shown:
            start = self._trails[shown.sighting].start if shown.sighting in self._trails else result.time
            self._trails[shown.sighting] = Trail(shown, start, result.time)
        for id, trail in list(self._trails.items()):
            displaced = trail.end < result.time and any(shown.box.iou(trail.shown.box) for shown in result.shown)
            if displaced or result.time - trail.end > GAP_SECONDS:
                del self._trails[id]
                if (sighting := self.gallery.sightings.get(id)) and self._region and not self.quiet(sighting):
                    edge = None if displaced else _edge(trail.shown.box, self._region)
                    self._lost = Lost(sighting, trail.shown.box, edge)

    def boxes(self) -> list[Shown]:
        """Returns the boxes to draw. Each is held through the moments in which the detector misses it."""
        return [trail.shown for trail in self._trails.values() if trail.end - trail.start >= SETTLE_SECONDS]

    def in_view(self) -> list[Sighting]:
        known = (self.gallery.sightings.get(id) for id in self._trails)
        return [sighting for sighting in known if sighting and not self.quiet(sighting)]

    def lost(self, highlighted: int | None) -> Lost | None:
        """Returns the polyp that was lost a moment ago, for as long as it is highlighted and no other is in view."""
        lost = self._lost
        if not lost or lost.sighting.id != highlighted or self.in_view():
            return None
        return lost if self.gallery.status(lost.sighting.polyp) in ("seen", "marked") else None

    def clock(self, time: float) -> str:
        """Returns a time as text, counted from the start of the latest record."""
        return clock(max(time - self.gallery.doubts.part_start, 0))

    def quiet(self, sighting: Sighting) -> bool:
        return self.gallery.status(sighting.polyp) == "dismissed"


def _edge(box: Box, picture: Box) -> Edge | None:
    x0, y0, x1, y1 = box.carried(picture, Box(0, 0, 1, 1))
    gaps: dict[Edge, float] = {"left": x0, "top": y0, "right": 1 - x1, "bottom": 1 - y1}
    nearest = min(gaps, key=lambda edge: gaps[edge])
    return nearest if gaps[nearest] <= NEAR_EDGE else None
