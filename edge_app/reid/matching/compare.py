"""compare(a, b): all the evidence that two sightings show one polyp. What it is enough for, `decide` says."""

import math
from collections import OrderedDict
from typing import NamedTuple

import numpy as np

from edge_app.reid.matching.cohort import Cohort
from edge_app.reid.matching.geometry import Alignment, align
from edge_app.reid.matching.view import Vector
from edge_app.reid.matching.wide_view import WideView

CHANCE = 6.0  # any two walls give about this much support, so less says nothing
# The look adds to the support, but only so far: look-alikes must not add up to a match by it.
LOOK_WEIGHT, MOST_LOOK = 1.2, 2.0
REMEMBERED = 4096  # alignments


class Appearance(NamedTuple):
    """All that is known of how a sighting looks."""

    embedding: Vector
    contrast: float  # its distance from the plain mucosa around it
    clarity: float = 1.0
    wide_views: tuple[WideView, ...] = ()


class Evidence(NamedTuple):
    score: float  # all of it in one number, which is higher for more alike
    distance: float  # the cosine distance between the embeddings
    look: float  # how far that stands out from the cohort, in deviations
    contrast: float  # what the distance is measured against: two that look like plain mucosa are near anyway
    clarity: float
    alignment: Alignment


class Comparer:
    def __init__(self, cohort: np.ndarray | None) -> None:
        """A bundle of format 1 has no cohort. The cosine is then both the look and the score."""
        self._cohort = None if cohort is None else Cohort(cohort)
        self._aligned: OrderedDict[tuple[WideView, WideView], Alignment] = OrderedDict()

    def compare(self, a: Appearance, b: Appearance) -> Evidence:
        cosine = float(a.embedding @ b.embedding)
        alignments = [self._alignment(one, other) for one in a.wide_views for other in b.wide_views]
        elsewhere = max((found.elsewhere for found in alignments), default=0.0)
        alignment = max(alignments, default=Alignment())._replace(elsewhere=elsewhere)
        if self._cohort is None:
            look = score = cosine
        else:
            look = sum(self._cohort.standing(side.embedding, cosine) for side in (a, b)) / 2
            score = max(alignment.onto, CHANCE) + LOOK_WEIGHT * min(look, MOST_LOOK)
        contrast, clarity = math.sqrt(a.contrast * b.contrast), math.sqrt(a.clarity * b.clarity)
        return Evidence(score, max(1 - cosine, 0.0), look, contrast, clarity, alignment)

    def prepare(self, a: Appearance, b: Appearance, most: int) -> tuple[int, bool]:
        """Does up to `most` of the alignments that `compare` lacks. Returns how many, and whether that was all."""
        lacking = [(one, other) for one in a.wide_views for other in b.wide_views if (one, other) not in self._aligned]
        for pair in lacking[:most]:
            self._alignment(*pair)
        return len(lacking[:most]), len(lacking) <= most

    def _alignment(self, one: WideView, other: WideView) -> Alignment:
        if (found := self._aligned.get((one, other))) is None:
            found = self._aligned[one, other] = align(one, other)
            if len(self._aligned) > REMEMBERED:
                self._aligned.popitem(last=False)
        return found
