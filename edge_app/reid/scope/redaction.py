"""The one step that every stored or exported image goes through: all but its own frame's tissue is blacked out."""

from typing import NamedTuple

import cv2
import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.frame import Image, Later
from edge_app.inference.runner import Runner
from edge_app.reid.scope.tissue import Tissue

STRIDE = 16  # the small-print network takes sides that are multiples of this


class Redaction(NamedTuple):
    """For the images of one frame. On a GPU it has to be used in the core's thread."""

    tissue: Later[Tissue]
    small_print: Runner

    def apply(self, image: Image, box: Box) -> Image | None:
        """`image` shows `box` of the frame. None if nothing of the frame may be stored."""
        tissue = self.tissue()
        if not tissue.storable:
            return None
        keep = cv2.bitwise_and(
            tissue.clear(box, (image.shape[1], image.shape[0])), _unlettered(self.small_print, image)
        )
        return cv2.copyTo(image, keep)


def _unlettered(network: Runner, image: Image) -> Image:
    """A mask. The tissue network sees the screen at a quarter of its size, where small print is only a smudge."""
    rows, columns = image.shape[:2]
    padded = cv2.copyMakeBorder(image, 0, -rows % STRIDE, 0, -columns % STRIDE, cv2.BORDER_REPLICATE)
    logits = network.order({"image": padded[None]})()["unlettered"][0, 0]
    return (cv2.resize(logits, padded.shape[1::-1])[:rows, :columns] > 0).view(np.uint8) * np.uint8(255)
