"""Adaptive score normalisation, as in speaker verification: a polyp that looks like many needs a closer match."""

from typing import NamedTuple

import numpy as np

from edge_app.reid.matching.view import Vector

NEAREST = 50  # members of the cohort that an embedding is measured against
LEAST_SPREAD = 0.01


class Crowding(NamedTuple):
    """The cosines between one embedding and the strangers that are most like it."""

    mean: float
    spread: float

    def standing(self, cosine: float) -> float:
        """By how many deviations a pair with this cosine stands out from those strangers."""
        return (cosine - self.mean) / self.spread


def crowding(embedding: Vector, cohort: np.ndarray) -> Crowding:
    """`cohort` has the embeddings of other patients' polyps, one in each row."""
    nearest = np.sort(cohort @ embedding)[-NEAREST:]
    return Crowding(float(nearest.mean()), max(float(nearest.std()), LEAST_SPREAD))
