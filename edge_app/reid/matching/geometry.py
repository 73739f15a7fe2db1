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
UNDER = 1.0  # patches: so near to where a patch lands, it may find its like
LUCK = 1.5  # deviations: by about so much the best of the few patches there beats the mean, on any wall
SUPPORT_UNIT = 9.8  # it puts most chance alignments below 10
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
    larger = max(float(np.linalg.det(mapping[:, :2])), 1)  # the area of the larger patches of the two
    under = across**2 + down**2 < UNDER**2 * larger
    found = likeness * under
    # Ribbed walls, one patient's mucosa, and all that is seen through water are alike however they are laid. So each
    # patch is measured against its own likeness to the whole of the other view.
    leads = np.concatenate(
        [(found.max(axis) - likeness.mean(axis) - LUCK * likeness.std(axis))[under.any(axis)] for axis in (0, 1)]
    )
    return SUPPORT_UNIT * max(float(leads.mean()), 0.0) * math.sqrt(len(leads) / 2) if len(leads) else 0.0


def _plausible(mapping: np.ndarray) -> bool:
    """Returns whether a moving scope could do this to a wall. It cannot mirror it."""
    if not np.isfinite(mapping).all() or not MOST_ZOOM**-2 < np.linalg.det(mapping[:, :2]) < MOST_ZOOM**2:
        return False
    return bool(np.linalg.cond(mapping[:, :2]) < MOST_SLANT)


def _miss(mapping: np.ndarray, a: Box, b: Box) -> float:
    zoom = np.sqrt(np.linalg.det(mapping[:, :2]))
    return float(np.hypot(*(mapping @ (*a.centre, 1) - b.centre)) / max(zoom * a.long_side, b.long_side))
