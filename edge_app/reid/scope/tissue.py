"""What the tissue network says about one frame."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from edge_app.common.errors import DeviceError
from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, Image, Later, Size
from edge_app.frames.host import mask_part
from edge_app.inference.runner import Runner

# These are logits. Following a polyp through a doubtful picture does no harm, but storing that picture may.
LEAST_INSIDE, LEAST_STORED, LEAST_MUCOSA = 0.0, 1.5, 1.5
EVEN, LEVELS = 128, 16  # maps keep logits as grey levels: that of 0, and how many there are to 1
INSET = np.ones((7, 7), np.uint8)  # points of a map: thicker than most lettering, and thinner than an inset


class Tissue(NamedTuple):
    region: Box  # of the frame, which the maps cover
    picture_map: Image  # where the scope picture is, whatever it shows
    clear_map: Image  # where no lettering or inset lies over it
    inside: bool  # it could be the inside of a body, as a red-out could
    storable: bool  # it is, beyond reasonable doubt
    mucosa: bool  # and it positively shows the wall

    def picture(self, box: Box, size: Size) -> Image:
        """Returns a mask of `box`, scaled to `size`: 255 on the scope picture, and 0 elsewhere."""
        return self._mask(self.picture_map, box, size)

    def clear(self, box: Box, size: Size) -> Image:
        """Returns the same mask as `picture`, less lettering and insets."""
        return self._mask(self.clear_map, box, size)

    def _mask(self, levels: Image, box: Box, size: Size) -> Image:
        # Between the map's points the logits are interpolated, as in training, which gives a smooth and exact rim.
        within = mask_part(np.full(levels.shape, 255, np.uint8), self.region, box, size)
        logits = mask_part(levels, self.region, box, size, smooth=True)
        return cv2.threshold(logits, EVEN, 255, cv2.THRESH_BINARY)[1] & within


def find_tissue(network: Runner, frame: Frame, region: Box) -> Later[Tissue]:
    ordered = network.see(frame, region, None)

    def tissue() -> Tissue:
        outputs = ordered()
        if not all(np.isfinite(output).all() for output in outputs.values()):
            raise DeviceError("The tissue network has given NaN. Run 'polyp-reid doctor'.")
        picture, clear = (outputs["masks"][0] * LEVELS + EVEN).clip(0, 255).astype(np.uint8)
        _square_off_insets(picture, clear)
        inside, mucosa = outputs["verdicts"][0].tolist()
        storable = inside > LEAST_STORED
        return Tissue(region, picture, clear, inside > LEAST_INSIDE, storable, storable and mucosa > LEAST_MUCOSA)

    return cache(tissue)


def _square_off_insets(picture: Image, clear: Image) -> None:
    """Fills each large doubtful patch out to a rectangle, because the network may miss the corner of an inset."""
    doubtful = ((picture > EVEN) & (clear < EVEN + LEVELS)).view(np.uint8)
    large = cv2.morphologyEx(doubtful, cv2.MORPH_OPEN, INSET, borderValue=(0,))
    for contour in cv2.findContours(large, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        patch = clear[Box.from_size(*cv2.boundingRect(contour)).slices()]
        np.minimum(patch, EVEN - 4 * LEVELS, out=patch)
