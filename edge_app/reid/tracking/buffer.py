"""The few sharp, varied views that stand for a tracklet, however long it lasts."""

from dataclasses import dataclass, field

import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.frame import Image, Later
from edge_app.inference.bundle import SLOTS
from edge_app.reid.matching.compare import Appearance
from edge_app.reid.matching.encoder import Encoder
from edge_app.reid.matching.geometry import LEAST_PAIRS
from edge_app.reid.matching.variety import most_varied
from edge_app.reid.matching.view import Vector, View
from edge_app.reid.tracking.clarity import Quality

TWINS = 0.04  # views this close add nothing to each other
SHARPER = 1.1
BLURRED = 0.4  # of the sharpest view's sharpness
OBSCURED = 0.3  # of the clearest view's clarity
WIDE_VIEWS = 5
NEW_LOOK = 0.08  # a view this far from all that have a wide view is worth one of its own


@dataclass(eq=False)
class TrackletBuffer:
    views: list[View] = field(default_factory=list)  # sharpest first
    embedding: Later[Vector] | None = None  # of these views; None until their fusion is ordered
    wide: list[View] = field(default_factory=list)  # those with a wide view, oldest first. They need not be in `views`
    well_seen: bool = False  # one of its views was clear, lit and whole
    latest: View | None = None  # the last that was offered, kept or not
    portrait: Image | None = None  # its best view with the wall around it, until the record has that
    portrait_box: Box | None = None  # this and `size` are as the event `Sighted` has them
    size: float | None = None
    portrait_id: int | None = None  # of the last one that the record was given
    portrait_merit: tuple[bool, float] = (False, 0.0)  # whether it is a good view, and then how sharp and clear

    @property
    def patches(self) -> int:
        return sum(view.mucosa is not None for view in self.views)

    def fused(self, encoder: Encoder) -> Later[Vector]:
        """Returns the views' embedding. The transformer runs only if they have changed."""
        self.embedding = self.embedding or encoder.fuse(self.views)
        return self.embedding

    def appearance(self, encoder: Encoder) -> Appearance:
        clarity = sum(view.clarity for view in self.views) / len(self.views)
        wide_views = tuple(view.wide for view in self.wide if view.wide)
        return Appearance(self.fused(encoder)(), encoder.contrast(self.views), clarity, wide_views)

    def distance(self, view: View) -> float:
        """Returns the distance to the nearest kept view, or to the one just before.

        A gradual change, however great, is the same polyp.
        """
        return min(1 - float(other.features @ view.features) for other in (*self.views, self.latest) if other)

    def offer(self, view: View) -> bool:
        """Keeps the view if it is sharp and adds variety, and returns whether it did."""
        self.latest = view
        twins = [kept for kept in self.views if 1 - kept.features @ view.features < TWINS]
        if any(view.sharpness <= SHARPER * twin.sharpness for twin in twins):
            return False
        views = sorted([*(kept for kept in self.views if kept not in twins), view], key=lambda view: -view.sharpness)
        views = [kept for kept in views if kept.sharpness >= BLURRED * views[0].sharpness]
        views = [views[index] for index in most_varied(np.stack([kept.features for kept in views]), SLOTS)]
        if view in views:
            self.views, self.embedding = views, None
        return view in views

    def settle(self, view: View, quality: Quality) -> None:
        """Takes in the quality of a view that was kept or given a wide view, which is only measured for those."""
        view.clarity, self.well_seen = quality.clarity, self.well_seen or quality.good
        self._sift()
        self._add_wide(view)

    def wants_portrait(self, view: View, quality: Quality) -> bool:
        """Returns whether the view is plainly better than its portrait.

        If so, it counts as the portrait from now on.
        """
        good, merit = quality.good, view.sharpness * quality.clarity
        if better := (good, merit / SHARPER) >= self.portrait_merit:
            self.portrait_merit = good, merit
        return better

    def _sift(self) -> None:
        """Drops the obscured views, so that clear ones stand for the polyp however long an instrument stays."""
        least = OBSCURED * max(view.clarity for view in self.views)
        if obscured := [view for view in self.views if view.clarity < least]:
            self.views = [view for view in self.views if view not in obscured]
            self.embedding = None

    def wants_wide(self, view: View) -> bool:
        return all(1 - other.features @ view.features >= NEW_LOOK for other in self.wide)

    def _add_wide(self, view: View) -> None:
        """Keeps the view's wide view.

        Unlike the fused views, these include poor ones, because a polyp often comes back as it left.
        """
        if view.wide is None or len(view.wide) < LEAST_PAIRS:
            return
        earlier = sorted(self.wide, key=lambda other: -other.sharpness * other.clarity)
        if len(earlier) >= WIDE_VIEWS:
            varied = most_varied(np.stack([other.features for other in earlier]), WIDE_VIEWS - 1)
            self.wide = [other for other in self.wide if earlier.index(other) in varied]
        self.wide.append(view)
