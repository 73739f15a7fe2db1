"""The work on a whole frame: where the scope picture is, what of it may be shown, and which polyps are in it."""

from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, Image, Later, Size
from edge_app.frames.host import mask_part
from edge_app.inference.backend import Models
from edge_app.reid.scope.picture import Picture
from edge_app.reid.scope.redaction import Redaction
from edge_app.reid.scope.scope import Scope
from edge_app.reid.scope.tissue import Tissue, find_tissue
from edge_app.reid.tracking.detector import Detection, Detector
from edge_app.reid.tracking.follower import BoxFollower

LEAST_CLEAR = 0.4  # the share of a box that has to be tissue. Below it, the box is on lettering or an inset


class Viewport(NamedTuple):
    """Where the overlay shows the scope picture."""

    size: Size
    stored: bool = True  # false for a monitor, which stores nothing, and so shows the whole scope picture


class ViewportImage(NamedTuple):
    """The part of a frame that the overlay shows, at that size. It is redacted if the overlay is stored."""

    image: Image
    region: Box


class Search(NamedTuple):
    detections: list[Detection]
    redaction: Redaction | None = None  # None outside the body, where nothing of the frame may be stored
    viewport_image: ViewportImage | None = None


class PolypFinder:
    def __init__(self, models: Models, scope: Scope) -> None:
        self._detector, self._scope, self._least = Detector(models), scope, models.bundle.manifest.thresholds.follow
        self._tissue, self._small_print, self._timer = models.runners["tissue"], models.small_print, models.timer
        self._follower = BoxFollower()
        self._latest: list[Detection] = []

    def search(self, frame: Frame, viewport: Viewport | None) -> Search:
        surveying = self._scope.surveys(frame)
        order_tissue = cache(partial(find_tissue, self._tissue, frame, self._scope.region(frame)))
        if self._scope.needs_tissue(frame) or (viewport and viewport.stored):  # most other frames never need it
            order_tissue()

        def tissue() -> Tissue:
            return order_tissue()()

        # The picture hardly ever moves, so the detector need not wait to hear where it is now.
        before = self._scope.picture if self._scope.inside and frame.size == self._scope.size else None
        found = self._detect(frame, before, viewport, surveying) if before else None
        self._timer.lap("detector")
        if found and any(map(self._is_new, found[0])):  # it may be on lettering that has just come up, or on skin
            self._scope.expire_tissue()
        self._scope.watch(frame, tissue)
        picture, surveyed = self._scope.picture, self._scope.tissue
        self._timer.lap("scope picture")
        if not (self._scope.inside and picture and surveyed):
            return Search([])
        if not (found and before and before.box.iou(picture.box) > 0.95):
            before, found = picture, self._detect(frame, picture, viewport, surveying=True)
        boxes, viewport_image = found
        self._latest = detections = [detection for detection in boxes if _on_tissue(detection.box, surveyed)]
        redaction = Redaction(tissue, self._small_print, order_tissue)
        if not (viewport and viewport_image):
            return Search(detections, redaction)
        if viewport.stored:
            image = redaction.apply(viewport_image(), before.box)
        else:
            image = cv2.copyTo(
                viewport_image(), mask_part(before.mask, before.screen, before.box, _fitted(before, viewport.size))
            )
        self._timer.lap("staging")
        return Search(detections, redaction, None if image is None else ViewportImage(image, before.box))

    def _is_new(self, found: Detection) -> bool:
        return found.sure and not any(other.sure and other.box.iou(found.box) > 0 for other in self._latest)

    def _detect(
        self, frame: Frame, picture: Picture, viewport: Viewport | None, surveying: bool
    ) -> tuple[list[Detection], Later[Image] | None]:
        """Returns the boxes, and the picture for the viewport.

        Between surveys the detector runs only if a box is lost.
        """
        viewport_image = frame.order(picture.box, _fitted(picture, viewport.size)) if viewport else None
        detections = None if surveying else self._follower.follow(frame)
        if detections is None:
            ordered = self._detector.find(frame, picture, self._least)
            frame.thumbnail()  # it is needed next, and so a GPU is waited for once for both
            self._follower.remember(frame, detections := ordered())
        return detections, viewport_image


def _on_tissue(box: Box, tissue: Tissue) -> bool:
    mask = tissue.clear(box, (8, 8))
    return int(np.count_nonzero(mask)) >= LEAST_CLEAR * mask.size


def _fitted(picture: Picture, room: Size) -> Size:
    width, height = picture.box.width * picture.aspect, picture.box.height
    scale = min(room[0] / width, room[1] / height)
    return max(int(width * scale), 1), max(int(height * scale), 1)
