"""Tells a reprint of a panel from another view: it may be scaled, recompressed, lettered, turned or cropped."""

import cv2
import numpy as np
from usearch.index import Index

from edge_app.frames.frame import Image

SIDE, MARGIN = 128, 16  # pixels of the grey copy, and of the border that a negative crop reaches into
FEATURES = 256
ALIKE = 0.86
# The share taken off the left, top, right and bottom. A negative crop undoes one that the image has had.
_TAKEN = np.vstack([np.outer((0.025, 0.05, 0.08), np.ones(4)), 0.04 * np.eye(4), 0.08 * np.eye(4)])
CROPS = np.vstack([np.zeros(4), _TAKEN, -_TAKEN / (1 - 2 * _TAKEN)])


class Originals:
    """Keeps one signature of each in a search graph, so that a search does not have to visit them all."""

    def __init__(self) -> None:
        self._index = Index(ndim=FEATURES, metric="cos", dtype="i8", expansion_add=64, expansion_search=32)

    def place_of(self, image: Image) -> int:
        """Returns the place of the image's original, counting from 0 as they came. A new image becomes one."""
        grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        padded = np.pad(grey, MARGIN, "edge")
        crops = np.stack([_signature(padded, crop) for crop in CROPS])
        turns = [np.rot90(side, turn, (1, 2)) for side in (crops, crops.swapaxes(1, 2)) for turn in range(4)]
        if len(self._index):
            nearest = self._index.search(np.reshape(turns, (-1, FEATURES)), 1, threads=1)
            if nearest.distances.min() <= 1 - ALIKE:
                return int(nearest.keys.ravel()[nearest.distances.argmin()])
        self._index.add(len(self._index), crops[0].ravel())
        return len(self._index) - 1


def _signature(padded: Image, crop: np.ndarray) -> np.ndarray:
    """Returns a crop's folds and vessels. Every view has a like glow and dark corners, so those are taken out."""
    left, top, right, bottom = MARGIN + np.rint(crop * SIDE).astype(int)
    part = cv2.resize(padded[top:-bottom, left:-right], (48, 48), interpolation=cv2.INTER_AREA).astype(np.float32)
    detail = (cv2.GaussianBlur(part, (0, 0), 1) - cv2.GaussianBlur(part, (0, 0), 3))[8:-8, 8:-8]
    detail = cv2.resize(np.tanh(detail / (np.median(np.abs(detail)) * 2 + 0.2)), (16, 16), interpolation=cv2.INTER_AREA)
    return detail - detail.mean()
