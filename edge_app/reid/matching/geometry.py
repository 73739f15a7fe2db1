"""Lays one wide view over another. Look-alikes share patches, but not the way in which those lie to each other."""

from typing import NamedTuple

import cv2
import numpy as np

from edge_app.frames.box import Box
from edge_app.reid.matching.wide_view import WideView

LEAST_PAIRS = 6  # any three fit some mapping
TOLERANCE = 1.3  # patches: the wall is soft, and not flat
TRIES = 300
MOST_SLANT, MOST_ZOOM = 3.0, 3.0
ONTO, ELSEWHERE = 0.5, 0.8  # how far apart the two polyps land, in their own sizes


class Alignment(NamedTuple):
    """A support is the summed likeness of the patches that fall onto their partners."""

    onto: float = 0.0  # the support, if the polyp lands on the polyp
    elsewhere: float = 0.0  # the support, if it lands clear of it: these are two polyps on one wall
    on_polyp: float = 0.0  # the share of those patches that show the polyp itself, not the wall
    surface: float = 0.0  # how alike the two polyps' own patches are, wherever they lie


def align(a: WideView, b: WideView) -> Alignment:
    if min(len(a), len(b)) < LEAST_PAIRS:
        return Alignment()
    likeness = a.descriptors @ b.descriptors.T
    return _laid_over(a, b, likeness)._replace(surface=_surface(likeness[_on_polyp(a)][:, _on_polyp(b)]))


def _on_polyp(view: WideView) -> np.ndarray:
    # At least a patch across, so that even the smallest polyp has one.
    return np.asarray(
        (abs(view.places - view.polyp.centre) <= np.maximum((view.polyp.width, view.polyp.height), 1) / 2).all(1)
    )


def _surface(likeness: np.ndarray) -> float:
    return float(likeness.max(0).mean() + likeness.max(1).mean()) / 2 if likeness.size else 0.0


def _laid_over(a: WideView, b: WideView, likeness: np.ndarray) -> Alignment:
    partners = likeness.argmax(1)
    mutual = np.flatnonzero(likeness.argmax(0)[partners] == np.arange(len(a)))
    if len(mutual) < LEAST_PAIRS:
        return Alignment()
    starts, ends = a.places[mutual], b.places[partners[mutual]]
    # OpenCV seeds its RANSAC afresh on each call, so the same views always give the same answer.
    mapping, fitting = cv2.estimateAffine2D(
        starts, ends, ransacReprojThreshold=TOLERANCE, maxIters=TRIES, refineIters=3
    )
    if mapping is None or not _plausible(mapping):
        return Alignment()
    fits = fitting[:, 0] > 0
    support = float(likeness[mutual, partners[mutual]][fits].sum())
    miss = _miss(mapping, a.polyp, b.polyp)
    on_polyp = _on_polyp(a)[mutual][fits].mean()
    return Alignment(support * (miss <= ONTO), support * (miss >= ELSEWHERE), float(on_polyp))


def _plausible(mapping: np.ndarray) -> bool:
    """Whether a moving scope could do this to a wall. It cannot mirror it."""
    if not np.isfinite(mapping).all() or not MOST_ZOOM**-2 < np.linalg.det(mapping[:, :2]) < MOST_ZOOM**2:
        return False
    return bool(np.linalg.cond(mapping[:, :2]) < MOST_SLANT)


def _miss(mapping: np.ndarray, a: Box, b: Box) -> float:
    zoom = np.sqrt(np.linalg.det(mapping[:, :2]))
    return float(np.hypot(*(mapping @ (*a.centre, 1) - b.centre)) / max(zoom * a.long_side, b.long_side))
