"""Tells a reprint of a panel from another view: it may be scaled, recompressed, lettered, turned or cropped."""

import cv2
import numpy as np

from edge_app.frames.frame import Image

SIDE = 32
ALIKE = 0.85
# The share taken off the left, top, right and bottom.
CROPS = [
    (0, 0, 0, 0),
    *((s, s, s, s) for s in (0.025, 0.05, 0.08)),
    *(tuple(row) for s in (0.04, 0.08) for row in s * np.eye(4)),
]


class Originals:
    def __init__(self) -> None:
        self._prints = np.empty((64, len(CROPS), SIDE * SIDE), np.float32)
        self._count = 0

    def place_of(self, image: Image) -> int:
        """Returns the place of its original, counting from 0 as they came. An image that is new becomes one."""
        prints, known = _prints(image), self._prints[: self._count]
        if self._count:
            square = prints[0].reshape(SIDE, SIDE)
            turns = np.stack([np.rot90(side, turn).ravel() for side in (square, square.T) for turn in range(4)])
            # Either of the two may be the cropped one.
            likeness = np.maximum((known @ turns.T).max((1, 2)), (known[:, 0] @ prints.T).max(1))
            if likeness.max() >= ALIKE:
                return int(likeness.argmax())
        if self._count == len(self._prints):
            self._prints = np.concatenate([self._prints, np.empty_like(self._prints)])
        self._prints[self._count] = prints
        self._count += 1
        return self._count - 1


def _prints(image: Image) -> np.ndarray:
    """Of its folds and vessels. Every view has a like glow and dark corners, so those are taken out."""
    grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (128, 128), interpolation=cv2.INTER_AREA)
    prints = []
    for crop in CROPS:
        left, top, right, bottom = (round(share * 128) for share in crop)
        part = cv2.resize(grey[top : 128 - bottom, left : 128 - right], (48, 48), interpolation=cv2.INTER_AREA).astype(
            np.float32
        )
        detail = (cv2.GaussianBlur(part, (0, 0), 1) - cv2.GaussianBlur(part, (0, 0), 3))[8:-8, 8:-8]
        detail = np.tanh(detail / (np.median(np.abs(detail)) * 2 + 0.2)).ravel()
        prints.append((detail - detail.mean()) / (detail.std() * SIDE + 1e-6))
    return np.stack(prints)
