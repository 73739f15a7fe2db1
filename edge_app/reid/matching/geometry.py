"""Lays one wide view over another. Look-alikes share patches, but not the way in which those lie to each other."""

from typing import NamedTuple

import cv2
import numpy as np

from edge_app.frames.box import Box
from edge_app.reid.matching.wide_view import WideView

LEAST_PAIRS = 6  # any three fit some mapping
TOLERANCE = 1.3  # patches: the wall is soft, and not flat
TRIES = 300
NEARBY = 2.5  # patches: those closer than this to a partner overlap it
SUPPORT_FOR_LEAD = 6.0  # most walls have a lead of a quarter of their likeness, and are not limited by this
MOST_SLANT, MOST_ZOOM = 3.0, 3.0
ONTO, ELSEWHERE = 0.5, 0.8  # how far apart the two polyps land, in their own sizes


class Alignment(NamedTuple):
    """A support is the summed likeness of the patches that fall onto their partners."""

    onto: float = 0.0  # the support, if the polyp lands on the polyp
    elsewhere: float = 0.0  # the support, if it lands clear of it: these are two polyps on one wall
    on_polyp: float = 0.0  # the share of those patches that show the polyp itself, not the wall


def align(a: WideView, b: WideView) -> Alignment:
    if min(len(a), len(b)) < LEAST_PAIRS:
        return Alignment()
    likeness = a.descriptors @ b.descriptors.T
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
    support = _support(a, b, likeness, mutual[fits], partners[mutual[fits]])
    miss = _miss(mapping, a.polyp, b.polyp)
    on_polyp = ((starts[fits] >= a.polyp[:2]) & (starts[fits] <= a.polyp[2:])).all(1).mean()
    return Alignment(
        onto=support if miss <= ONTO else 0.0,
        elsewhere=support if miss >= ELSEWHERE else 0.0,
        on_polyp=float(on_polyp),
    )


def _support(a: WideView, b: WideView, likeness: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> float:
    """Sums the likeness of the patches that fit.

    Ribbed or featureless walls fit each other in many ways, so patches count only as far as they fit one spot.
    """

    def best_elsewhere(rows: np.ndarray, places: np.ndarray, partners: np.ndarray) -> np.ndarray:
        across, down = (abs(axis[partners, None] - axis) > NEARBY for axis in places.T)
        return (rows * (across | down)).max(1)

    paired = likeness[ours, theirs]
    rivals = np.maximum(
        best_elsewhere(likeness[ours], b.places, theirs), best_elsewhere(likeness.T[theirs], a.places, ours)
    )
    return float(min(paired.sum(), SUPPORT_FOR_LEAD * (paired - rivals).sum()))


def _plausible(mapping: np.ndarray) -> bool:
    """Returns whether a moving scope could do this to a wall. It cannot mirror it."""
    if not np.isfinite(mapping).all() or not MOST_ZOOM**-2 < np.linalg.det(mapping[:, :2]) < MOST_ZOOM**2:
        return False
    return bool(np.linalg.cond(mapping[:, :2]) < MOST_SLANT)


def _miss(mapping: np.ndarray, a: Box, b: Box) -> float:
    zoom = np.sqrt(np.linalg.det(mapping[:, :2]))
    return float(np.hypot(*(mapping @ (*a.centre, 1) - b.centre)) / max(zoom * a.long_side, b.long_side))
