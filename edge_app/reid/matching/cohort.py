"""Adaptive score normalisation, as in speaker verification: a polyp that looks like many needs a closer match."""

from functools import cached_property, lru_cache

import numpy as np

from edge_app.reid.matching.view import Vector

NEAREST = 50  # members of the cohort that an embedding is measured against
LEAST_SPREAD = 0.01
REMEMBERED = 256  # embeddings
SAMPLED = 100  # members, to find how crowded a polyp usually is


class Cohort:
    def __init__(self, embeddings: np.ndarray) -> None:
        """`embeddings` are of other patients' polyps, one in each row."""
        self._embeddings = embeddings
        self._crowd = lru_cache(REMEMBERED)(self._crowd_around)  # a sighting is compared again and again

    def standing(self, embedding: Vector, cosine: float) -> float:
        """Returns by how many deviations a match with this cosine stands out from the strangers most like the
        embedding.
        """
        mean, spread = self._crowd(embedding.astype(np.float32).tobytes())
        return (cosine - mean) / spread

    def _crowd_around(self, embedding: bytes) -> tuple[float, float]:
        """Returns the mean and the spread of its cosines to the nearest members."""
        nearest = np.sort(self._embeddings @ np.frombuffer(embedding, np.float32))[-NEAREST:]
        # Another scope or light puts every polyp far from the cohort, and that must not make its matches easier.
        return max(float(nearest.mean()), self._usual), max(float(nearest.std()), LEAST_SPREAD)

    @cached_property
    def _usual(self) -> float:
        cosines = np.sort(self._embeddings[:SAMPLED] @ self._embeddings.T)
        return float(np.median(cosines[:, -NEAREST - 1 : -1].mean(1)))  # the very nearest is the member itself
