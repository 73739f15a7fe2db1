"""What is done to an image before it is stored: all but the scope picture goes, and so does text."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.frame import Image, Size
from edge_app.frames.host import mask_part
from edge_app.reid.scope.picture import Picture

STROKE = np.ones((5, 5), np.uint8)
STROKE_CONTRAST = 25


@dataclass(frozen=True, eq=False)
class Redaction:
    """What has to be done to an image before it is stored."""

    region: Box  # steady, and holds all that may be stored
    picture: Picture
    text: Image  # a mask like the picture's

    def apply(self, image: Image, box: Box) -> None:
        """In place, on an `image` that shows `box`. Text is painted over with the colour around it."""
        size = image.shape[1], image.shape[0]
        keep, text = _masks(self, box, size)
        cv2.bitwise_and(image, keep, image)
        if text is not None:
            cell = self.picture.screen.long_side / 40  # several letters wide
            across, down = max(round(box.width / cell), 1), max(round(box.height / cell), 1)
            # By way of a whole multiple, which OpenCV averages ten times as fast.
            cells = cv2.resize(cv2.resize(image, (8 * across, 8 * down)), (across, down), interpolation=cv2.INTER_AREA)
            cv2.copyTo(cv2.resize(cells, size), text, image)


@lru_cache(maxsize=4)
def _masks(redaction: Redaction, box: Box, size: Size) -> tuple[Image, Image | None]:
    """The overlay asks for the same ones on every frame until the next survey."""
    picture = redaction.picture
    keep, text = (mask_part(mask, picture.screen, box, size) for mask in (picture.mask, picture.mask & redaction.text))
    return cv2.merge([keep] * 3), text if cv2.hasNonZero(text) else None


def without_lettering(view: Image) -> Image:
    """For a view on its own, where text cannot be told from glints by staying put: both are painted over."""
    return cv2.copyTo(cv2.blur(view, (15, 15)), cv2.dilate(thin_strokes(view).view(np.uint8), STROKE), view.copy())


def thin_strokes(image: Image) -> Image:
    return strongest_channel(cv2.morphologyEx(image, cv2.MORPH_TOPHAT, STROKE)) > STROKE_CONTRAST


def strongest_channel(image: Image) -> Image:
    red, green, blue = cv2.split(image)
    return cv2.max(red, cv2.max(green, blue))
