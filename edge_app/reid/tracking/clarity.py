"""How much of a view is the polyp's own look, and whether it is good enough to earn a new number.

The encoder takes an instrument, bubbles, blood or blur for features, so two polyps that share them come out alike.
"""

from typing import NamedTuple

import cv2
import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.frames.host import mask_part
from edge_app.reid.scope.picture import Picture

SIDE = 64
SEEN, MIDDLE = np.s_[5:-5, 5:-5], np.s_[13:-13, 13:-13]  # what the encoder sees of a stored view, and the polyp in that
LIT, CLIPPED = 40, 240  # grey levels
GREY = 0.88  # blue, as a share of red. Steel and sheaths have more, and tissue under white light less
APART = 0.05  # in redness, from most of the view
RIM, RIM_CONTRAST = np.ones((5, 5), np.uint8), 25

# For each measure: its values, and the clarity at them. Clean views of three hospitals mostly lie where it is 1.
BY_REDNESS = (0.0, 0.3, 0.38, 0.6, 0.72), (0.15, 0.55, 1, 1, 0.3)  # narrow-band light and water; blood
BY_INSTRUMENT = (0.03, 0.1), (1, 0.2)  # shares of the view
BY_RIMS = (0.045, 0.09, 0.13), (1, 0.45, 0.2)  # of bubbles, and a snare's wire
BY_SHARPNESS = (0.8, 2.2), (0.3, 1)

CLEAR, WELL_LIT = 0.4, 80  # of a good view: its clarity, and the grey level of the polyp
AROUND, IN_PICTURE = 1.2, 0.85  # and the share of its box, so much enlarged, that is in the picture


class Quality(NamedTuple):
    clarity: float  # from 0 to 1
    good: bool  # clear, lit and whole


def quality(image: Image, region: Box, polyp: Box, picture: Picture, sharpness: float) -> Quality:
    """Judges an `image` of `region` that frames the polyp as a stored view does."""
    small = cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA)[SEEN]
    shown = cv2.erode(mask_part(picture.mask, picture.screen, region, (SIDE, SIDE)), RIM)[SEEN] > 0
    red, green, blue = cv2.split(small.astype(np.float32))
    brightest = cv2.max(red, cv2.max(green, blue))
    lit = shown & (brightest > LIT)
    coloured = lit & (green <= CLIPPED)
    if not coloured.any():
        return Quality(0.0, good=False)
    redness = (red - (green + blue) / 2) / (brightest + 1e-3)
    usual = float(np.median(redness[coloured]))
    grey = shown & (blue > GREY * red)
    grey &= ~_glare(grey, red > CLIPPED, lit)
    # A black sheath can be told from the lumen only by lying over the polyp.
    instrument = (grey & (abs(redness - usual) > APART))[lit].mean() + (grey & ~lit)[MIDDLE].mean()
    rims = (lit & (cv2.morphologyEx(blue, cv2.MORPH_TOPHAT, RIM) > RIM_CONTRAST)).mean()
    measures = (instrument, BY_INSTRUMENT), (rims, BY_RIMS), (sharpness, BY_SHARPNESS)
    unobscured = float(np.prod([np.interp(value, *scale) for value, scale in measures]))
    # The colour does not count towards a good view: a whole procedure may be done in narrow-band light.
    good = unobscured >= CLEAR and np.median(brightest[MIDDLE]) >= WELL_LIT and _whole(polyp, picture)
    return Quality(unobscured * float(np.interp(usual, *BY_REDNESS)), bool(good))


def _whole(polyp: Box, picture: Picture) -> bool:
    """Returns whether all of the polyp is in the picture.

    A box that is cut by the picture's edge has that edge along one of its sides.
    """
    around = Box.around(*polyp.centre, AROUND * polyp.width, AROUND * polyp.height)
    return bool(mask_part(picture.mask, picture.screen, around, (32, 32)).mean() >= 255 * IN_PICTURE)


def _glare(grey: Image, clipped: Image, lit: Image) -> Image:
    """Returns the mask of glare.

    Overexposed tissue is white too, but it fades into its colour, where a white sheath has an edge.
    """
    white = (grey & clipped).view(np.uint8)
    around = lit & (cv2.dilate(white, RIM) > white)
    fades = np.count_nonzero(around & clipped) > np.count_nonzero(around) / 2
    return clipped if fades else np.zeros_like(clipped)
