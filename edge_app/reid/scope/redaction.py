"""The one step that every stored or exported image goes through: all but its own frame's tissue is blacked out."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.frame import Image, Later
from edge_app.inference.tissue import SmallPrint
from edge_app.reid.scope.tissue import Tissue

LEAST_CONTRAST = 90  # grey levels, summed over the three channels
MOST_REACH = 48  # pixels. In the view of a speck, one point of the mask covers the whole image
NEARBY = 9  # points of the coarse copy, which is about four times the reach


class Redaction(NamedTuple):
    """The masks for the images of one frame. On a GPU it has to be used in the core's thread."""

    tissue: Later[Tissue]
    small_print: SmallPrint  # the tissue network sees the screen at a quarter of its size, where that is only a smudge
    order: Callable[[], object] = lambda: None  # starts the tissue network, so that `tissue` has less to wait

    def apply(self, image: Image, box: Box) -> Image | None:
        """Returns `image`, which shows `box` of the frame, black but for its tissue.

        Returns None if nothing of the frame may be stored.
        """
        unlettered = self.small_print.unlettered(image)  # first, while the tissue network may still be at work
        tissue = self.tissue()
        if not tissue.storable:
            return None
        clear = tissue.clear(box, (image.shape[1], image.shape[0]))
        cell = tissue.region.width / tissue.clear_map.shape[1] * image.shape[1] / box.width
        trimmed = _trimmed(clear, image, min(math.ceil(cell), MOST_REACH))
        return cv2.copyTo(image, cv2.bitwise_and(trimmed, unlettered))


def _trimmed(clear: Image, image: Image, reach: int) -> Image:
    """Returns the mask without those pixels along its edge that have the colour of the far side.

    The network's mask is only right to within `reach` pixels.
    """
    core = cv2.erode(clear, np.ones((2 * reach + 1,) * 2, np.uint8))
    edge = cv2.findNonZero(clear - core)
    if edge is None:
        return clear
    columns, rows = edge.reshape(-1, 2).astype(int).T
    pixels = image[rows, columns]
    unlike_tissue, unlike_beyond = (
        np.abs(pixels - _nearby_colour(image, side, reach, rows, columns)).sum(1) for side in (core, ~clear)
    )
    spilt = (unlike_tissue > LEAST_CONTRAST) & (unlike_beyond < unlike_tissue)
    clear[rows[spilt], columns[spilt]] = 0
    return clear


def _nearby_colour(image: Image, among: Image, reach: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Returns, for each of those places, the mean colour around it of the pixels `among`.

    A coarse copy will do for that.
    """
    step = max(reach // 2, 1)
    coarse, weights = image[::step, ::step].astype(np.float32), among[::step, ::step].astype(np.float32)
    sums = cv2.blur(np.dstack([coarse * weights[..., None], weights]), (NEARBY, NEARBY))[rows // step, columns // step]
    return sums[:, :3] / np.maximum(sums[:, 3:], 1e-3)
