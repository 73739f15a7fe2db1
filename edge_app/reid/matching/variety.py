"""Which few of many views to keep, so that they cover a polyp's different looks."""

import numpy as np


def most_varied(vectors: np.ndarray, most: int) -> list[int]:
    """Returns the indices of up to `most` rows, in order.

    Give the rows of length 1, and the one most worth keeping first. Of the two that are most alike, the later goes,
    until few enough are left.
    """
    kept = list(range(len(vectors)))
    likeness = np.where(np.tri(len(vectors), k=-1, dtype=bool), vectors @ vectors.T, -np.inf)
    while len(kept) > most:
        dropped = int(likeness.max(1).argmax())
        likeness[dropped], likeness[:, dropped] = -np.inf, -np.inf
        kept.remove(dropped)
    return kept
