"""The pairs that a new bundle is tried on, through the core: labelled ones, or ones from the held-out procedures."""

import math
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
from numpy.random import Generator

from edge_app.common.errors import InputError
from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.inference.backend import Models
from edge_app.qa.metrics import Ranking
from edge_app.qa.pairs.embed import embed_segments
from edge_app.qa.pairs.pair_set import Pair, PairSet
from edge_app.qa.pairs.scores import evidence_for
from edge_app.qa.pairs.segments import GivenView
from edge_app.reid.matching.compare import Evidence
from edge_app.training.data.batches import Subject, stretches
from edge_app.training.data.scenes import scene
from edge_app.training.data.segments import BoxedStill, Segment
from edge_app.training.data.stills import Still, jpeg_of

MOST_SEGMENTS = 300
MOST_STRANGERS = 3000  # pairs across procedures. Each takes some milliseconds
VIEWS = 4  # about what the tower has when it first answers


@dataclass(frozen=True)
class Trial:
    sets: list[PairSet]

    def __post_init__(self) -> None:
        if not {0, 1} <= {pair.label for pair in self.pairs}:
            raise InputError("A bundle has to be tried on both same and different pairs. Give --pairs that has both.")

    @property
    def pairs(self) -> list[Pair]:
        return [pair for pair_set in self.sets for pair in pair_set.pairs]

    @property
    def labels(self) -> np.ndarray:
        return np.array([pair.label for pair in self.pairs], float)

    @property
    def one_patient(self) -> np.ndarray:
        return np.array([pair.procedure_a == pair.procedure_b != "" for pair in self.pairs])

    def evidence(self, models: Models, fp32_too: bool = True) -> tuple[list[Evidence | None], list[Evidence | None]]:
        """Returns each pair's evidence by `models`, and by their bundle's FP32 graphs."""
        int8, fp32 = [], []
        for pair_set in self.sets:
            embedded = embed_segments(pair_set, models, lambda *_: None, fp32_too)
            int8 += evidence_for(pair_set.pairs, embedded, models.bundle)
            fp32 += evidence_for(pair_set.pairs, embedded, models.bundle, fp32=True) if fp32_too else []
        return int8, fp32

    def auc(self, evidence: list[Evidence | None]) -> float:
        """Returns the lower AUC of the score and the embedding.

        The geometry could make up for an embedding that INT8 has ruined, but not in the search.
        """
        ranks = np.array([(-found.score, found.distance) if found else (np.nan, np.nan) for found in evidence])
        return min(float(Ranking(column, self.labels).auc(np.ones((1, len(column))))[0]) for column in ranks.T)


def held_out_pairs(segments: list[Segment], folder: Path, rng: Generator) -> PairSet:
    """Makes pairs, and writes their views into `folder`.

    The same pairs are two stretches of a segment, and the different ones are of two procedures, or were seen together.
    """
    order = sorted(rng.permutation(len(segments)), key=lambda index: not segments[index].beside)
    chosen, found = [segments[index] for index in order[:MOST_SEGMENTS]], PairSet([folder / "pairs"])
    for number, segment in enumerate(chosen):
        for side, shots in zip("ab", stretches(Subject(segment), rng), strict=True):
            for place in range(VIEWS):
                shot = shots[place * len(shots) // VIEWS]
                real = side == "a" and (not place or len(shots) >= VIEWS)
                image, box = (shot.still.image, shot.box) if real else _posed(shot, rng)
                (path := folder / f"{number}{side}{place}.jpg").write_bytes(jpeg_of(image))
                found.sources.append(GivenView(f"{number}{side}", path.name, path, None, box))
        found.pairs.append(Pair(f"{number}a", f"{number}b", 1))
    share = MOST_STRANGERS / max(math.comb(len(chosen), 2), 1)
    for (a, one), (b, other) in combinations(enumerate(chosen), 2):
        # Not by the core's numbers: those differ only where an earlier model found a large distance.
        together = one.procedure == other.procedure and other.name in one.beside
        if together or (one.procedure != other.procedure and rng.random() < share):
            found.pairs.append(Pair(f"{a}a", f"{b}a", 0, procedure_a=one.procedure, procedure_b=other.procedure))
    return found


def _posed(shot: BoxedStill, rng: Generator) -> tuple[Image, Box]:
    """Returns the still and its box with the scope a little elsewhere, and in other light."""
    rows, columns = shot.still.image.shape[:2]
    for _ in range(10):
        image, boxes = scene([Still(shot.still.jpeg, [shot.box])], (columns, rows), rng, mosaics=0)
        if boxes and boxes[0].area / shot.box.area > 0.5:
            return image, boxes[0]
    return shot.still.image, shot.box
