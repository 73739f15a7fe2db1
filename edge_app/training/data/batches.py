"""Who goes into a SimCLR batch: polyps, their rivals from the same procedure, and decoys of plain mucosa."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from edge_app.frames.box import Box
from edge_app.training.data import augment
from edge_app.training.data.segments import BoxedStill, Segment

MOST_RIVALS = 2
GAP_SECONDS, GAP_SHARE = 0.5, 0.2  # between a segment's two stretches: at least this long, and this share of it
SCARCE = 4  # real rivals and real second views teach what augmentation cannot, and are drawn this much more often


class Subject(NamedTuple):
    segment: Segment
    decoy: bool = False  # the mucosa beside the polyp, as an instance of its own


class Subjects:
    def __init__(self, segments: list[Segment], decoys: float) -> None:
        self.segments, self._decoys = segments, decoys
        self._procedures: defaultdict[str, list[Segment]] = defaultdict(list)
        for segment in segments:
            self._procedures[segment.procedure].append(segment)
        alone = [not s.beside and isinstance(s.source, list) and len(s.source) == 1 for s in segments]
        weights = np.where(alone, 1, [SCARCE / (1 + len(segment.beside)) for segment in segments])
        self._chances = weights / weights.sum()

    def draw(self, count: int, rng: Generator) -> list[Subject]:
        """Draws up to `count` subjects, of which no two may be one polyp. Those of a procedure come side by side."""
        drawn: defaultdict[str, list[Subject]] = defaultdict(list)
        total = 0
        for index in rng.choice(len(self.segments), min(4 * count, len(self.segments)), replace=False, p=self._chances):
            first = self.segments[index]
            taken, others = drawn[first.procedure], self._procedures[first.procedure]
            before = len(taken)
            rivals = sorted((others[i] for i in rng.permutation(len(others))), key=lambda s: s.name not in first.beside)
            for segment in (first, *rivals):
                if all(segment.differs_from(other.segment) for other in taken):
                    taken.append(Subject(segment))
                added = len(taken) - before
                if added == 0 or added > MOST_RIVALS:  # `first` itself was refused, or it has enough rivals
                    break
            if len(taken) > before and rng.random() < self._decoys:
                taken.append(Subject(first, decoy=True))
            if (total := total + len(taken) - before) >= count:
                break
        return [subject for taken in drawn.values() for subject in taken][:count]


def stretches(subject: Subject, rng: Generator) -> tuple[list[BoxedStill], list[BoxedStill]]:
    """Returns two stretches that lie apart in time, since neighbouring frames would teach nothing.

    A lone shot has to serve for both.
    """
    shots = subject.segment.shots()
    if subject.decoy:
        shot = shots[rng.integers(len(shots))]
        shots = [shot._replace(box=_decoy(shot, rng))]
    gap = max(GAP_SECONDS, GAP_SHARE * (shots[-1].time - shots[0].time))
    ends = [shot.time for shot in shots if shot.time + gap <= shots[-1].time]
    if not ends:
        return shots[:1], shots[-1:]
    end = ends[rng.integers(len(ends))]
    return [shot for shot in shots if shot.time <= end], [shot for shot in shots if shot.time >= end + gap]


def _decoy(shot: BoxedStill, rng: Generator) -> Box:
    """Returns a lit patch about the polyp's size that shows none. Beside a very large polyp, a smaller one."""
    image = shot.still.image
    rows, columns = image.shape[:2]
    for attempt in range(30):
        side = max(min(shot.box.long_side, 0.4 * rows) * augment.factor(rng, 1.4) * 0.97**attempt, 4)
        box = Box.around(rng.uniform(0.12, 0.88) * columns, rng.uniform(0.12, 0.88) * rows, side, side)
        clear = all(box.within(polyp).area <= 0.15 * min(box.area, polyp.area) for polyp in shot.still.boxes)
        if clear and image[box.slices()][::4, ::4, 0].mean() > 50:
            break
    return box
