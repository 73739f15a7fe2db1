"""An augmented view: how a polyp in one still might look at another moment."""

import cv2
import numpy as np
from numpy.random import Generator

from edge_app.frames.frame import Image
from edge_app.training.data import augment, clutter
from edge_app.training.data.segments import BoxedStill

GLINT = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))


def views(shots: list[BoxedStill], count: int, side: int, context: float, rng: Generator) -> list[Image]:
    """Returns `count` augmented views, of as many different shots as there are."""
    chosen = np.sort(np.resize(rng.permutation(len(shots)), count))
    return [view(shots[index], side, context, rng) for index in chosen]


def view(shot: BoxedStill, side: int, context: float, rng: Generator) -> Image:
    image, centre = shot.still.image, shot.box.centre + rng.normal(0, 0.09, 2) * shot.box.long_side
    reach = shot.box.long_side * context * augment.factor(rng, 1.35) / side
    while reach > 1.6:
        image, centre, reach = cv2.pyrDown(image), centre / 2, reach / 2
    pose = augment.rotation(rng.uniform(0, 360)) @ augment.slant(rng, 2.0) * reach
    crop = cv2.remap(image, bent_places(centre, pose, side, 0.05, rng), None, cv2.INTER_LINEAR)
    if rng.random() < 0.5:
        remove_glints(crop)
    augment.add_glints(crop, rng)
    crop = augment.soften(augment.relight(crop, rng, tint=0.04, saturation=1.25), rng, 3.0)
    if rng.random() < 0.25:
        cut_edge(crop, rng)
    return crop


def obscure(crop: Image, rng: Generator) -> Image:
    """Returns a poor view: behind an instrument or bubbles, half out of the picture, or smeared."""
    kind = rng.random()
    if kind < 0.5:
        clutter.instrument(crop, rng, reach=2)
    elif kind < 0.6:
        clutter.bubbles(crop, rng)
    elif kind < 0.8:
        cut_edge(crop, rng, nearest=-0.1, furthest=0.15)
    else:
        crop = augment.smear(augment.shadow(crop, rng), rng, 12)
    return crop


def bent_places(centre: np.ndarray, pose: augment.Matrix, side: int, bend: float, rng: Generator) -> np.ndarray:
    """Returns, for each pixel of a view, where it lies in the still. `bend` is a share of the view's side."""
    # A coarse grid, bent at random and then enlarged, stands for soft tissue and a changed angle.
    grid = (np.moveaxis(np.indices((4, 4)), 0, -1) - 1.5) * side / 4 + rng.normal(0, bend * side, (4, 4, 2))
    grid, margin = grid[..., ::-1] @ pose.T + centre, side // 4
    padded = np.pad(grid, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd").astype(np.float32)
    return cv2.resize(padded, (side + 2 * margin, side + 2 * margin))[margin:-margin, margin:-margin]


def remove_glints(image: Image) -> None:
    """Paints the glints out. In one image the glints are a fingerprint. In video they move with the scope."""
    matt = cv2.morphologyEx(image, cv2.MORPH_OPEN, GLINT)
    glints = cv2.dilate((image[..., 2] - matt[..., 2] > 30).view(np.uint8), np.ones((3, 3), np.uint8))
    cv2.copyTo(matt, glints, image)


def cut_edge(crop: Image, rng: Generator, nearest: float = 0.25, furthest: float = 0.5) -> None:
    """Blacks out one side, as the picture's edge would.

    The picture's black edge can fall anywhere beside a polyp, so it must say nothing. It lies between `nearest` and
    `furthest` from the middle, as shares of the side.
    """
    start = rng.uniform(nearest, furthest)
    corners = np.array([(start, -1), (start, 1), (1, 1), (1, -1)]) @ augment.rotation(45 * int(rng.integers(8)))
    cv2.fillConvexPoly(crop, ((corners + 0.5) * len(crop)).astype(np.int32), (0, 0, 0))
