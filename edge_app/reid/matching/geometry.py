"""Lays one wide view over another. Look-alikes share patches, but not the way in which those lie to each other."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edge_app.frames.box import Box
from edge_app.reid.matching.wide_view import WideView

LEAST_PAIRS = 6  # any three fit some mapping
TOLERANCE = 1.3  # patches: the wall is soft, and not flat
TRIES = 300
# Patches from where a patch lands: within the first it may find its like, and beyond the second lie other spots.
UNDER, APART = 1.0, 2.5
STRANGERS = 0.15  # the likeness that it finds under it on any other wall
LUCK = 0.25  # by so much the best of all the other spots beats that, merely because they are many
SUPPORT_UNIT = 6.3  # it puts most chance alignments below 10
MOST_SLANT, MOST_ZOOM = 3.0, 3.0
ONTO, ELSEWHERE = 0.5, 0.8  # how far apart the two polyps land, in their own sizes


class Alignment(NamedTuple):
    """A support says how far beyond chance two wide views agree, once one is laid over the other."""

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
    if ONTO < (miss := _miss(mapping, a.polyp, b.polyp)) < ELSEWHERE:
        return Alignment()
    fits = fitting[:, 0] > 0
    support = _support(a, b, likeness, mapping)
    on_polyp = ((starts[fits] >= a.polyp[:2]) & (starts[fits] <= a.polyp[2:])).all(1).mean()
    return Alignment(
        onto=support if miss <= ONTO else 0.0,
        elsewhere=support if miss >= ELSEWHERE else 0.0,
        on_polyp=float(on_polyp),
    )


def _support(a: WideView, b: WideView, likeness: np.ndarray, mapping: np.ndarray) -> float:
    """Returns by how much the overlapping patches are more alike than chance, weighed as a mean's significance is.

    All of them count, and not only those that gave the mapping: a chance mapping fits a few, and none of the rest.
    """
    landed = cv2.transform(a.places[None], mapping)[0]
    across, down = (ours[:, None] - theirs for ours, theirs in zip(landed.T, b.places.T, strict=True))
    squares = (across**2 + down**2) / max(float(np.linalg.det(mapping[:, :2])), 1)  # in the larger patches of the two
    under = squares < UNDER**2
    overlapping = np.concatenate([under.any(0), under.any(1)])
    if not overlapping.any():
        return 0.0

    def mean_best(among: np.ndarray) -> float:
        allowed = likeness * among
        return float(np.concatenate([allowed.max(0), allowed.max(1)])[overlapping].mean())

    # Ribbed or featureless walls, and all of one patient's mucosa, are alike however they are laid.
    chance = max(STRANGERS, mean_best(squares > APART**2) - LUCK)
    return SUPPORT_UNIT * max(mean_best(under) - chance, 0.0) * math.sqrt(overlapping.sum() / 2)


def _plausible(mapping: np.ndarray) -> bool:
    """Returns whether a moving scope could do this to a wall. It cannot mirror it."""
    if not np.isfinite(mapping).all() or not MOST_ZOOM**-2 < np.linalg.det(mapping[:, :2]) < MOST_ZOOM**2:
        return False
    return bool(np.linalg.cond(mapping[:, :2]) < MOST_SLANT)


def _miss(mapping: np.ndarray, a: Box, b: Box) -> float:
    zoom = np.sqrt(np.linalg.det(mapping[:, :2]))
    return float(np.hypot(*(mapping @ (*a.centre, 1) - b.centre)) / max(zoom * a.long_side, b.long_side))
