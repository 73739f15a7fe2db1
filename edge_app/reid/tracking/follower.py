"""Carries the detector's boxes through the frames between two surveys, at about a tenth of the detector's cost."""

import cv2

from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, Image
from edge_app.reid.tracking.detector import Detection

REACH = 16  # pixels of the thumbnail by which a box is sought each way
LEAST_SIDE = 8  # a smaller box has too few pixels to be found by them
LEAST_CORRELATION = 0.9  # a polyp that has turned, blurred or gone behind a fold falls below this


class BoxFollower:
    def __init__(self) -> None:
        self._detections: list[Detection] | None = None
        self._thumbnail: Image | None = None

    def remember(self, frame: Frame, detections: list[Detection]) -> None:
        self._detections, self._thumbnail = detections, frame.thumbnail() if detections else None

    def follow(self, frame: Frame) -> list[Detection] | None:
        """Returns the remembered boxes, where their pixels are now.

        None if any is in doubt, and the detector has to look.
        """
        if not self._detections or self._thumbnail is None:
            return self._detections
        screen, followed = Box(0, 0, *frame.size), []
        for detection in self._detections:
            if (box := _found_again(detection.box, screen, self._thumbnail, frame.thumbnail())) is None:
                return None
            followed.append(detection._replace(box=box))
        return followed


def _found_again(box: Box, screen: Box, before: Image, now: Image) -> Box | None:
    whole = Box(0, 0, before.shape[1], before.shape[0])
    was = Box(*map(round, box.carried(screen, whole))).within(whole)
    if min(was.width, was.height) < LEAST_SIDE:
        return None
    around = Box(was.x0 - REACH, was.y0 - REACH, was.x1 + REACH, was.y1 + REACH).within(whole)
    green = 1  # in which vessels show best
    fits = cv2.matchTemplate(now[around.slices()][..., green], before[was.slices()][..., green], cv2.TM_CCOEFF_NORMED)
    _, best, _, (left, top) = cv2.minMaxLoc(fits)
    across, down = around.x0 + left - was.x0, around.y0 + top - was.y0
    if best < LEAST_CORRELATION or max(abs(across), abs(down)) >= REACH:  # at the limit, it may have gone further
        return None
    across, down = across * screen.width / whole.width, down * screen.height / whole.height
    return Box(box.x0 + across, box.y0 + down, box.x1 + across, box.y1 + down).within(screen)
