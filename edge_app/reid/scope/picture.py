"""The endoscope's picture on the tower screen, and how to find it by its colours in a still."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, Image, Size

DARK = 20  # grey levels
LEAST_CHROMA = 5
LEAST_AREA = 0.04  # of the screen
LETTER = np.ones((9, 9), np.uint8)  # in a thumbnail, lettering and rules are thinner than this


@dataclass(frozen=True, eq=False)
class Picture:
    screen: Box
    box: Box
    mask: Image  # covers the screen at thumbnail size: 255 on the picture, 0 elsewhere
    aspect: float = 1.0  # a pixel's width over its height

    @classmethod
    def of_mask(cls, mask: Image, size: Size, aspect: float = 1.0) -> "Picture":
        screen, thumbnail = Box(0, 0, *size), Box(0, 0, mask.shape[1], mask.shape[0])
        return cls(screen, Box.from_size(*cv2.boundingRect(mask)).carried(thumbnail, screen), mask, aspect)

    @classmethod
    def whole(cls, size: Size, aspect: float = 1.0) -> "Picture":
        return cls.of_mask(np.full((64, 64), 255, np.uint8), size, aspect)

    def square(self, box: Box, context: float) -> Box:
        """As `Box.square`, but square on the monitor. A stretched polyp would change its shape as the scope rolls."""
        side = context * max(box.width * self.aspect, box.height)
        return Box.around(*box.centre, side / self.aspect, side)


def _coloured(thumbnail: Image) -> Image:
    """Returns a mask of what could be lit tissue: not dark, not grey, not an inset's green or blue, not a panel's
    colour.
    """
    red, green, blue = cv2.split(thumbnail)
    cold = cv2.max(green, blue)
    brightest = cv2.max(red, cold)
    chroma = brightest - cv2.min(red, cv2.min(green, blue))
    mask = ((brightest > DARK) & (chroma >= LEAST_CHROMA) & (red > cold // 2)).view(np.uint8) * np.uint8(255)
    for colour in _panel_colours(thumbnail):
        cv2.subtract(mask, cv2.inRange(thumbnail, colour - 4, colour + 4), mask)
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, LETTER)


def _panel_colours(thumbnail: Image) -> list[Image]:
    """Returns the colours of the screen's panels.

    Panels are drawn in one exact colour and reach the screen's edge. Tissue never keeps one for so long.
    """
    edge = np.concatenate([thumbnail[0], thumbnail[-1], thumbnail[:, 0], thumbnail[:, -1]]).astype(np.int32)
    _, first, counts = np.unique(edge @ [1 << 16, 1 << 8, 1], return_index=True, return_counts=True)
    return [colour for colour in edge[first[counts > len(edge) / 12]] if colour.max() > DARK]  # black is out already


def outline(mask: Image) -> Image | None:
    """Returns the largest patch, filled out: a scope's picture is convex, whatever lumen and glare take out of it."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = max(contours, key=cv2.contourArea, default=None)
    if largest is None or cv2.contourArea(largest) < LEAST_AREA * mask.size:
        return None
    return cv2.fillConvexPoly(np.zeros_like(mask), cv2.convexHull(largest), (255,))


def picture_of_still(frame: Frame) -> Picture:
    """Finds the scope picture in an image on its own.

    If no part stands out it is the whole image, since someone chose that as a scope picture. Colours are enough to
    frame it for the networks, at a fraction of the tissue network's time. Nothing is ever stored by this mask.
    """
    found = outline(_coloured(frame.thumbnail()))
    if found is None:
        return Picture.whole(frame.size, frame.aspect)
    return Picture.of_mask(found, frame.size, frame.aspect)
