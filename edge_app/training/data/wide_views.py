"""What the patch network learns from: a clean stretch of wall for its teacher, and two harder views at the same."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edge_app.frames.frame import Image
from edge_app.inference.bundle import PATCH_SIDE
from edge_app.reid.scope.picture import DARK
from edge_app.training.data import augment, clutter
from edge_app.training.data.stills import Still
from edge_app.training.data.views import bent_places, cut_edge, remove_glints
from edge_app.training.networks import teacher

SIDE = 192  # of a view. Smaller than the tower's wide view, at the same scale, which trains faster
CLUTTER = (clutter.instrument, 0.35), (clutter.lettering, 0.1), (clutter.bubbles, 0.08)  # each with its chance
BLURRED = 0.05  # the chance of a view that shows nothing to go by
ZOOM, SLANT, BEND = 1.4, 1.6, 0.025


class Example(NamedTuple):
    clean: Image  # for the teacher
    views: Image  # 2 x SIDE x SIDE x RGB
    places: np.ndarray  # 2 x rows x columns x 2: where each patch of a view lies in `clean`, from -1 to 1
    tissue: np.ndarray  # 2 x rows x columns: whether the patch shows nothing but lit tissue


def example(still: Still, wide_side: int, rng: Generator) -> Example:
    image = still.image
    size = np.array(image.shape[1::-1])
    span = size.min() * rng.uniform(0.5, 1.1)
    centre = size * rng.uniform(0.35, 0.65, 2)
    if polyps := [box for box in still.boxes if box.area]:
        centre = (centre + polyps[rng.integers(len(polyps))].centre) / 2
    # The teacher's features change as an image turns. Shown every angle, it teaches only what they have in common.
    to_still = augment.rotation(rng.uniform(0, 360)) @ np.diag([rng.choice([-1, 1]), 1]) * span / 2
    corner = np.column_stack([to_still * 2 / teacher.SIDE, centre - to_still @ (1, 1)])
    clean = cv2.warpAffine(image, corner, (teacher.SIDE,) * 2, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    views, places, tissue = zip(*(_view(image, centre, span / wide_side, rng) for _ in range(2)), strict=True)
    in_clean = (np.stack(places) - centre) @ np.linalg.inv(to_still).T
    return Example(clean, np.stack(views), in_clean.astype(np.float32), np.stack(tissue))


def _view(image: Image, centre: np.ndarray, reach: float, rng: Generator) -> tuple[Image, np.ndarray, np.ndarray]:
    """Returns one view, with each patch's place in the still and whether it shows tissue.

    `reach` is the still's pixels for each of the view's.
    """
    pose = augment.rotation(rng.uniform(0, 360)) @ augment.slant(rng, SLANT) * reach * augment.factor(rng, ZOOM)
    places = bent_places(centre + rng.normal(0, 0.08 * SIDE * reach, 2), pose, SIDE, BEND, rng)
    view = cv2.remap(image, places, None, cv2.INTER_LINEAR)
    if rng.random() < 0.3:
        cut_edge(view, rng, nearest=0.1)
    hidden = (view[..., 0] <= DARK).view(np.uint8) * np.uint8(255)
    if rng.random() < 0.4:
        remove_glints(view)
    augment.add_glints(view, rng)
    hidden |= clutter.some(view, CLUTTER, rng)
    view = augment.soften(augment.relight(view, rng, tint=0.04, saturation=1.25), rng, 2.2)
    if rng.random() < BLURRED:
        # In a red-out or under water, only the fall of the light is left, and that is much the same on any wall.
        view, hidden = cv2.blur(view, rng.integers(13, 32, 2).tolist()), np.full_like(hidden, 255)
    grid = (SIDE // PATCH_SIDE,) * 2
    patch_places, patch_hidden = (cv2.resize(part, grid, interpolation=cv2.INTER_AREA) for part in (places, hidden))
    return view, patch_places, patch_hidden < 0.15 * 255
