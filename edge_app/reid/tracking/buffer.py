"""The few sharp, varied views that stand for a tracklet, however long it lasts."""

from dataclasses import dataclass, field

import numpy as np

from edge_app.frames.frame import Later
from edge_app.inference.bundle import SLOTS
from edge_app.reid.matching.encoder import Encoder
from edge_app.reid.matching.view import Vector, View

TWINS = 0.04  # views this close add nothing to each other
SHARPER = 1.1
BLURRED = 0.4  # of the sharpest view's sharpness
OBSCURED = 0.3  # of the clearest view's clarity


@dataclass(eq=False)
class TrackletBuffer:
    views: list[View] = field(default_factory=list)  # sharpest first
    embedding: Later[Vector] | None = None  # of these views; None until their fusion is ordered
    _obscured: list[View] = field(default_factory=list)  # the last to be sifted out

    @property
    def patches(self) -> int:
        return sum(view.mucosa is not None for view in self.views)

    def fused(self, encoder: Encoder) -> Later[Vector]:
        """The views' embedding. The transformer runs only if they have changed."""
        self.embedding = self.embedding or encoder.fuse(self.views)
        return self.embedding

    def distance(self, view: View) -> float:
        return min(1 - float(kept.features @ view.features) for kept in self.views + self._obscured)

    def offer(self, view: View) -> bool:
        """Whether the view is kept."""
        twins = [kept for kept in self.views if 1 - kept.features @ view.features < TWINS]
        if any(view.sharpness <= SHARPER * twin.sharpness for twin in twins):
            return False
        views = sorted([*(kept for kept in self.views if kept not in twins), view], key=lambda view: -view.sharpness)
        views = [kept for kept in views if kept.sharpness >= BLURRED * views[0].sharpness]
        if len(views) > SLOTS:
            features = np.stack([kept.features for kept in views])
            likeness = np.where(np.tri(len(views), k=-1, dtype=bool), features @ features.T, -1)
            del views[int(likeness.max(1).argmax())]  # the less sharp of the two that are most alike
        if view in views:
            self.views, self.embedding = views, None
        return view in views

    def sift(self) -> None:
        """Clear views stand for the polyp, however long an instrument stays. It is still followed by the others."""
        least = OBSCURED * max(view.clarity for view in self.views)
        if obscured := [view for view in self.views if view.clarity < least]:
            self.views = [view for view in self.views if view not in obscured]
            self._obscured, self.embedding = obscured, None
