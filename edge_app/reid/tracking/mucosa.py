"""Plain mucosa beside a polyp. What the two have in common is the patient and the scope, not the polyp."""

import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.reid.scope.picture import Picture
from edge_app.reid.tracking.buffer import TrackletBuffer

PATCHES = 4  # for one buffer. More hardly steady their mean
GRID = np.linspace(0.18, 0.82, 4).tolist()
PLACES = [(across, down) for across in GRID for down in GRID]
STRIDE = 7  # visits every place, each far from the last
LARGEST = 0.4  # of the picture's height
OVERLAP = 0.15
LIT = 50  # grey levels of red


def patch(thumbnail: Image, picture: Picture, polyps: list[Box], buffer: TrackletBuffer) -> Box | None:
    """Returns a lit square of the first polyp's size that shows no polyp, if that polyp's buffer
    wants another patch.
    """
    if (turn := buffer.patches) >= PATCHES:
        return None
    whole, small = picture.box, Box(0, 0, thumbnail.shape[1], thumbnail.shape[0])
    side = min(picture.square(polyps[0], 1).height, LARGEST * whole.height)
    # Two polyps that took the same patch off would come closer for it.
    column, row = polyps[0].carried(whole, Box(0, 0, 8, 8)).centre
    for index in range(len(PLACES)):
        across, down = PLACES[(3 * int(column) + int(row) + 5 * turn + index) * STRIDE % len(PLACES)]
        box = Box.around(whole.x0 + across * whole.width, whole.y0 + down * whole.height, side / picture.aspect, side)
        if all(box.within(polyp).area < OVERLAP * min(box.area, polyp.area) for polyp in polyps):
            red = thumbnail[box.carried(picture.screen, small).slices()][::2, ::2, 0]
            if red.size and red.mean() > LIT:
                return box
    return None
