"""Links boxes from frame to frame, and follows the spot on the wall where each polyp was last seen.

Where a link could be wrong it cuts, and the gallery decides afresh.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from edge_app.frames.box import Box
from edge_app.reid.tracking.buffer import TrackletBuffer
from edge_app.reid.tracking.detector import Detection
from edge_app.reid.tracking.motion import Motion

GAP_SECONDS = 0.3  # a tracklet outlasts this long without a box: one missed frame, at 7 a second
CARRIED_SECONDS = 1.0  # and this long, if the wall has been followed. After that, a return is another sighting
SPOT_SECONDS = 10.0  # an ended tracklet's spot is followed for this long. Small errors add up
LASTING_SECONDS = 0.4  # most false boxes are gone sooner
MOST_COST = 1.0
LEAD = 0.2  # by which a link must be cheaper than any other for the same box or tracklet
TOUCHING, ON_SPOT = 0.1, 0.5  # shares of the smaller of two boxes that lie in the other


@dataclass(eq=False)
class Tracklet:
    id: int
    detection: Detection
    start: float
    end: float
    sure_for: float = 0.0  # seconds with a sure box
    recognised: bool = False  # it and its wall match a known polyp's, as no false box would
    companions: set[int] = field(default_factory=set)  # tracklets that shared a frame with it
    buffer: TrackletBuffer = field(default_factory=TrackletBuffer)
    viewed_at: float = -math.inf  # when its last view was taken
    miniature: np.ndarray = field(default_factory=lambda: np.zeros(0))  # of that view
    spot: Box | None = None  # where the wall has taken its last box. None once the wall could not be followed
    at_spots: dict[int, bool] | None = None  # by ended tracklet: whether it came up at that one's spot, or clear of it

    @property
    def lasting(self) -> bool:
        return self.recognised or self.sure_for >= LASTING_SECONDS - 1e-3

    def continued_by(self, box: Box) -> bool:
        """Returns whether the wall's motion puts this tracklet where the box is."""
        return self.spot is not None and _on(self.spot, box)


class Tracker:
    def __init__(self, last_id: int = 0) -> None:
        self.open: list[Tracklet] = []
        self._spots: dict[int, tuple[Box, float]] = {}  # of ended tracklets, each with when it was last seen
        self._last_id = last_id
        self._time = -math.inf

    @property
    def following(self) -> bool:
        """Returns whether there is anything for the camera's motion to carry."""
        return bool(self.open or self._spots)

    def move(self, motion: Motion | None, since: float, time: float) -> None:
        """Carries every spot along with the wall. None says that the wall was lost between the two times."""
        for tracklet in self.open:
            if motion and tracklet.spot:
                # A box that was seen in between has made a part of the way already.
                share = (time - max(since, tracklet.end)) / (time - since)
                tracklet.spot = motion.carry(tracklet.spot, share)
            else:
                tracklet.spot = None
        recent = {id: spot for id, spot in self._spots.items() if time - spot[1] <= SPOT_SECONDS}
        self._spots = {id: (motion.carry(box), seen) for id, (box, seen) in recent.items()} if motion else {}

    def links(self, detections: list[Detection], time: float) -> list[Tracklet | None]:
        """Returns, for each detection, the tracklet that it continues beyond doubt."""
        links: list[Tracklet | None] = [None] * len(detections)
        if self.open and detections:
            costs = np.array([[_cost(tracklet, found.box, time) for tracklet in self.open] for found in detections])
            for row, column in enumerate(costs.argmin(1)):
                close = costs[row, column] + LEAD
                alone = (costs[row] < close).sum() == (costs[:, column] < close).sum() == 1
                if costs[row, column] <= MOST_COST and alone:
                    links[row] = self.open[column]
        return links

    def update(self, detections: list[Detection], links: list[Tracklet | None], time: float) -> list[Tracklet]:
        """Moves on by one frame, and returns the tracklets that have ended."""
        seen, strangers = [], []
        for found, tracklet in zip(detections, links, strict=True):
            if tracklet:
                tracklet.sure_for += time - self._time if found.sure else 0.0
                tracklet.detection, tracklet.end = found, time
                seen.append(tracklet)
            elif found.sure:
                strangers.append(Tracklet(self.new_id(), found, time, time))
        lost = [tracklet for tracklet in self.open if tracklet not in seen]
        # One that was not seen with a lasting tracklet may be that very polyp, and has to end for the gallery to say.
        waiting = [
            tracklet
            for tracklet in lost
            if _may_return(tracklet, strangers, time)
            and not any(other.lasting and other.id not in tracklet.companions for other in seen)
        ]
        ended = [tracklet for tracklet in lost if tracklet not in waiting]
        self._spots |= {gone.id: (gone.spot, gone.end) for gone in ended if gone.spot and gone.lasting}
        seen += strangers
        for tracklet in seen:
            tracklet.companions.update(other.id for other in seen if other is not tracklet)
            tracklet.spot = tracklet.detection.box
            self._note_spots(tracklet)
        self.open, self._time = seen + waiting, time
        return ended

    def new_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def cut(self) -> list[Tracklet]:
        ended, self.open, self._spots = self.open, [], {}
        return ended

    def _note_spots(self, tracklet: Tracklet) -> None:
        """Notes which ended tracklets' spots this one is at, or clear of.

        That is done once, when it has lasted: by then most of it is in view, and the spots have drifted least.
        """
        if tracklet.lasting and tracklet.at_spots is None:
            tracklet.at_spots = {}
            for id, (spot, _) in self._spots.items():
                box = tracklet.detection.box
                if _on(spot, box) or _shared(spot, box) < TOUCHING:
                    tracklet.at_spots[id] = _on(spot, box)


def _may_return(lost: Tracklet, strangers: list[Tracklet], time: float) -> bool:
    displaced = any(_cost(lost, new.detection.box, time) <= MOST_COST for new in strangers)
    return time - lost.end < (CARRIED_SECONDS if lost.spot else GAP_SECONDS) and not displaced


def _cost(tracklet: Tracklet, box: Box, time: float) -> float:
    """Returns how far the box is from where the tracklet should be, and how much it grew or shrank."""
    expected = tracklet.spot or tracklet.detection.box
    if tracklet.continued_by(box):
        return _apart(expected, box)  # a fold or an instrument may hide any part of it, so its size says nothing
    # A box that hardly touches it may be a neighbour's.
    if time - tracklet.end > GAP_SECONDS or _shared(expected, box) < TOUCHING:
        return math.inf
    return _apart(expected, box) + 0.25 * abs(math.log(expected.area / box.area))


def _on(spot: Box, box: Box) -> bool:
    # The distance too, or a small neighbour in the corner of a large polyp's box would pass.
    return _shared(spot, box) >= ON_SPOT and _apart(spot, box) <= 0.5


def _shared(one: Box, other: Box) -> float:
    return one.within(other).area / min(one.area, other.area)


def _apart(one: Box, other: Box) -> float:
    return math.dist(one.centre, other.centre) / math.sqrt(max(one.area, other.area))
