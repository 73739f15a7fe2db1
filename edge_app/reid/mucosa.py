"""Plain mucosa as a yardstick. How close counts as "same" differs between scopes, and so does this."""

from collections.abc import Iterator

import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.frame import Frame
from edge_app.reid.buffer import Vector, View
from edge_app.reid.picture import Picture

GRID = np.linspace(0.18, 0.82, 4).tolist()
PLACES = [(across, down) for across in GRID for down in GRID]
STRIDE = 7  # visits every place, each far from the last
LARGEST = 0.4  # of the picture's height
OVERLAP = 0.15
LIT = 50  # grey levels of red
UNKNOWN = 1.0  # the contrast of a polyp that fills the picture


def patches(frame: Frame, picture: Picture, side: float, polyps: list[Box], turn: int) -> Iterator[Box]:
    """Lit squares that show none of `polyps`. Each `turn` starts somewhere else."""
    side = min(side, LARGEST * picture.box.height)
    for index in range(len(PLACES)):
        across, down = PLACES[(3 * turn + index) * STRIDE % len(PLACES)]
        box = Box.around(
            picture.box.x0 + across * picture.box.width, picture.box.y0 + down * picture.box.height, side, side
        )
        clear = all(box.within(polyp).area < OVERLAP * min(box.area, polyp.area) for polyp in polyps)
        if clear and frame.sample(box, (8, 8))[..., 0].mean() > LIT:
            yield box


def contrast(embedding: Vector, views: list[View]) -> float:
    """The distance from a sighting to the mucosa that its views had around them."""
    if not (around := [features for view in views for features in view.mucosa]):
        return UNKNOWN
    mucosa = np.sum(around, axis=0)
    return max(1 - float(embedding @ mucosa / np.linalg.norm(mucosa)), 0.0)
