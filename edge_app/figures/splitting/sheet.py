"""A figure at working size, seen as columns of pixels. Turned on its side, the same code sees its rows."""

from functools import cached_property

import cv2
import numpy as np

from edge_app.figures.reading.images import shrunk
from edge_app.frames.box import Box
from edge_app.frames.frame import Image

LONG_SIDE = 640
PAPER, BLACK = 232, 24  # grey levels
# What is measured along each column, from 0 to 1.
WHITE, DARK, SEAM, GREY, TINTED, DARKER_HALF, COLOURED, CROSSED, ROUGH, STEP, SPREAD = range(11)


class Sheet:
    def __init__(self, image: Image) -> None:
        self.image = shrunk(image, LONG_SIDE)
        self.whole = Box(0, 0, self.image.shape[1], self.image.shape[0])
        self.grey = cv2.cvtColor(self.image, cv2.COLOR_RGB2GRAY)
        self._marks = _marks(self.image, self.grey)
        self.overall = self.columns(self.whole)

    @cached_property
    def turned(self) -> "Sheet":
        return Sheet(cv2.transpose(self.image))

    def columns(self, box: Box) -> np.ndarray:
        """Returns a row of measures for each column of `box`."""
        means = cv2.reduce(self._marks[box.slices()], 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F)[0]
        return np.column_stack([means / 255, np.minimum(self.grey[box.slices()][::2].std(0, np.float32) / 64, 1)])

    def without_margins(self, box: Box) -> Box:
        """Returns the box without its margins of white paper."""
        x, y, width, height = cv2.boundingRect((self.grey[box.slices()] < PAPER - 12).view(np.uint8))
        return Box.from_size(box.x0 + x, box.y0 + y, width, height) if width else box


def turn(box: Box) -> Box:
    return Box(box.y0, box.x0, box.y1, box.x1)


def _marks(image: Image, grey: Image) -> Image:
    def brightest(picture: Image) -> Image:
        return np.maximum.reduce(cv2.split(picture))

    most, least = brightest(image), np.minimum.reduce(cv2.split(image))
    padded = cv2.copyMakeBorder(image, 0, 0, 3, 2, cv2.BORDER_REPLICATE)
    steps = brightest(cv2.absdiff(padded[:, 1:], padded[:, :-1]))  # from the column before
    step, nearby = steps[:, 2:-2], np.minimum(steps[:, :-4], steps[:, 4:])
    # Where two photographs meet, the step is far larger than their own grain.
    seam = cv2.addWeighted(step, 1, cv2.addWeighted(steps[:, :-4], 0.5, steps[:, 4:], 0.5, 0), -1, 0) > nearby // 2 + 5
    along = cv2.absdiff(grey, cv2.copyMakeBorder(grey, 1, 0, 0, 0, cv2.BORDER_REPLICATE)[:-1])
    flags = {WHITE: least >= PAPER, DARK: most <= BLACK, SEAM: seam, TINTED: grey < 251, DARKER_HALF: grey < 128}
    marks = {name: flag.view(np.uint8) * np.uint8(255) for name, flag in (flags | {CROSSED: along > 24}).items()}
    marks |= {GREY: grey, COLOURED: cv2.convertScaleAbs(most - least, alpha=3)}
    marks |= {ROUGH: cv2.convertScaleAbs(along, alpha=32), STEP: cv2.convertScaleAbs(step, alpha=5)}
    return cv2.merge([marks[name] for name in range(SPREAD)])
