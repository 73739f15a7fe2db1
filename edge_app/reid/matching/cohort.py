"""Adaptive score normalisation, as in speaker verification: a polyp that looks like many needs a closer match."""

from functools import cached_property

import numpy as np

from edge_app.reid.matching.view import Vector

NEAREST = 50  # members of the cohort that an embedding is measured against
LEAST_SPREAD = 0.01
SAMPLED = 100  # members, to find how crowded a polyp usually is


class Cohort:
    def __init__(self, embeddings: np.ndarray) -> None:
        """`embeddings` are of other patients' polyps, one in each row."""
        self._embeddings = embeddings

    def standing(self, embedding: Vector, cosine: float) -> float:
        """Returns by how many deviations a match with this cosine stands out from the strangers most like the
        embedding.
        """
        nearest = np.sort(self._embeddings @ embedding)[-NEAREST:]
        # Another scope or light puts every polyp far from the cohort, and that must not make its matches easier.
        return (cosine - max(float(nearest.mean()), self._usual)) / max(float(nearest.std()), LEAST_SPREAD)

    @cached_property
    def _usual(self) -> float:
        cosines = np.sort(self._embeddings[:SAMPLED] @ self._embeddings.T)
        return float(np.median(cosines[:, -NEAREST - 1 : -1].mean(1)))  # the very nearest is the member itself
