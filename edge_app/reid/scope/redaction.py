"""The one step that every stored or exported image goes through: all but its own frame's tissue is blacked out."""

from typing import NamedTuple

import cv2

from edge_app.frames.box import Box
from edge_app.frames.frame import Image, Later
from edge_app.inference.tissue import SmallPrint
from edge_app.reid.scope.tissue import Tissue


class Redaction(NamedTuple):
    """For the images of one frame. On a GPU it has to be used in the core's thread."""

    tissue: Later[Tissue]
    small_print: SmallPrint  # the tissue network sees the screen at a quarter of its size, where that is only a smudge

    def apply(self, image: Image, box: Box) -> Image | None:
        """`image` shows `box` of the frame. None if nothing of the frame may be stored."""
        tissue = self.tissue()
        if not tissue.storable:
            return None
        keep = cv2.bitwise_and(tissue.clear(box, (image.shape[1], image.shape[0])), self.small_print.unlettered(image))
        return cv2.copyTo(image, keep)
