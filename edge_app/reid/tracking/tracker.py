"""Links boxes over fractions of a second. Where it could be wrong it cuts, and the gallery decides afresh."""

import math
from dataclasses import dataclass, field

import numpy as np

from edge_app.frames.box import Box
from edge_app.reid.tracking.buffer import TrackletBuffer
from edge_app.reid.tracking.detector import Detection

GAP_SECONDS = 0.25
LASTING_SECONDS = 0.4  # most false boxes are gone sooner
MOST_COST = 1.0
LEAD = 0.2  # by which a link must be cheaper than any other for the same box or tracklet


@dataclass(eq=False)
class Tracklet:
    id: int
    detection: Detection
    start: float
    end: float
    sure_for: float = 0.0  # seconds with a sure box
    companions: set[int] = field(default_factory=set)  # tracklets that shared a frame with it
    buffer: TrackletBuffer = field(default_factory=TrackletBuffer)
    looked: float = -math.inf  # when its last view was taken
    glimpse: np.ndarray = field(default_factory=lambda: np.zeros(0))  # of that view

    @property
    def lasting(self) -> bool:
        return self.sure_for >= LASTING_SECONDS - 1e-3


class Tracker:
    def __init__(self, last_id: int = 0) -> None:
        self.open: list[Tracklet] = []
        self._last_id = last_id
        self._time = -math.inf

    def links(self, detections: list[Detection], time: float) -> list[Tracklet | None]:
        """For each detection, the tracklet that it continues beyond doubt."""
        recent = [tracklet for tracklet in self.open if time - tracklet.end <= GAP_SECONDS]
        links: list[Tracklet | None] = [None] * len(detections)
        if recent and detections:
            costs = np.array(
                [[_cost(tracklet.detection.box, found.box) for tracklet in recent] for found in detections]
            )
            for row, column in enumerate(costs.argmin(1)):
                close = costs[row, column] + LEAD
                if (
                    costs[row, column] <= MOST_COST
                    and (costs[row] < close).sum() == (costs[:, column] < close).sum() == 1
                ):
                    links[row] = recent[column]
        return links

    def update(self, detections: list[Detection], links: list[Tracklet | None], time: float) -> list[Tracklet]:
        """Moves on by one frame, and returns the tracklets that have ended."""
        seen, strangers = [], []
        for found, tracklet in zip(detections, links, strict=True):
            if tracklet:
                tracklet.sure_for += (time - self._time) * found.sure
                tracklet.detection, tracklet.end = found, time
                seen.append(tracklet)
            elif found.sure:
                strangers.append(Tracklet(self.new_id(), found, time, time))
        seen += strangers
        for tracklet in seen:
            tracklet.companions.update(other.id for other in seen if other is not tracklet)

        def may_return(lost: Tracklet) -> bool:
            displaced = any(_cost(lost.detection.box, new.detection.box) <= MOST_COST for new in strangers)
            return time - lost.end < GAP_SECONDS and not displaced

        lost = [tracklet for tracklet in self.open if tracklet not in seen]
        self.open, self._time = seen + list(filter(may_return, lost)), time
        return [tracklet for tracklet in lost if tracklet not in self.open]

    def new_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def cut(self) -> list[Tracklet]:
        ended, self.open = self.open, []
        return ended


def _cost(before: Box, after: Box) -> float:
    """How far the box moved, in its own sizes, and how much it grew or shrank."""
    sides = math.sqrt(before.area), math.sqrt(after.area)
    return math.dist(before.centre, after.centre) / max(sides) + 0.5 * abs(math.log(sides[0] / sides[1]))
