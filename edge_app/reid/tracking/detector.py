"""Finds polyps in the scope picture."""

from typing import NamedTuple

import numpy as np

from edge_app.common.errors import DeviceError
from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, Later
from edge_app.inference.backend import Models
from edge_app.reid.scope.picture import Picture

MOST_BOXES = 20
ONE_POLYP = 0.6  # the share of the smaller of two boxes that lies in the other
VOTE_IOU = 0.6


class Detection(NamedTuple):
    box: Box
    score: float
    sure: bool = True  # enough to start a tracklet, not only to continue one


class Detector:
    def __init__(self, models: Models) -> None:
        self._runner = models.runners["detector"]
        self._size = models.bundle.manifest.detector_size
        self._sure = models.bundle.manifest.thresholds.detect

    def find(self, frame: Frame, picture: Picture, least_score: float) -> Later[list[Detection]]:
        """Orders the detector's boxes for a frame. They come best first."""
        ordered, whole = self._runner.see(frame, picture.box, picture.mask), Box(0, 0, *self._size)

        def detections() -> list[Detection]:
            outputs = ordered()
            if not (np.isfinite(outputs["scores"]).all() and np.isfinite(outputs["boxes"]).all()):
                raise DeviceError("The detector has given NaN. Run 'polyp-reid doctor'.")
            return [
                Detection(box.within(whole).carried(whole, picture.box), score, score >= self._sure)
                for box, score, _ in merge_cells(outputs["boxes"][0], outputs["scores"][0], least_score)
            ]

        return detections


def merge_cells(boxes: np.ndarray, scores: np.ndarray, least_score: float) -> list[Detection]:
    """Returns one box for each polyp.

    The cells that agree vote on it, which steadies it from frame to frame. A box inside another goes too: a lobe boxed
    beside its polyp would get a second number for good.
    """
    detections: list[Detection] = []
    likely = scores >= least_score
    boxes, scores = boxes[likely], scores[likely]
    while len(scores) and len(detections) < MOST_BOXES:
        best = scores.argmax()
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
        shared = (np.minimum(boxes[:, 2:], boxes[best, 2:]) - np.maximum(boxes[:, :2], boxes[best, :2])).clip(0).prod(1)
        votes = scores * (shared >= VOTE_IOU * (areas + areas[best] - shared))
        detections.append(Detection(Box(*(votes @ boxes / votes.sum()).tolist()), float(scores[best])))
        apart = shared < ONE_POLYP * np.minimum(areas, areas[best])
        boxes, scores = boxes[apart], scores[apart]
    return detections
