"""Takes views of the tracklets: when to look, whether it is still the same thing, and what the record may have."""

from itertools import islice

import cv2
import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, Image
from edge_app.frames.host import HostFrame
from edge_app.reid.buffer import View
from edge_app.reid.detector import Detection
from edge_app.reid.encoder import Encoder
from edge_app.reid.mucosa import patches
from edge_app.reid.picture import Picture
from edge_app.reid.scope import Scope
from edge_app.reid.tracker import Tracklet

VIEW_SECONDS = 0.1
GLIMPSE_SIZE = (16, 16)
JUMP = 0.8  # a glimpse that correlates less than this with the last view's gets a proper look at once
PATCHES_PER_VIEW = 2
STORED_SIZE, REMINDER_SIZE = (192, 192), (360, 360)


class Viewer:
    def __init__(self, encoder: Encoder, scope: Scope, cut: float) -> None:
        self._encoder, self._scope, self._cut = encoder, scope, cut
        self._taken: dict[Box, View] = {}  # of the current frame
        self._kept = 0

    def confirm(self, frame: Frame, detections: list[Detection], links: list[Tracklet | None]) -> list[Tracklet | None]:
        """`links`, less those where something else has taken the polyp's place."""
        self._taken = {}
        confirmed: list[Tracklet | None] = []
        for found, tracklet in zip(detections, links, strict=True):
            look = tracklet and self._due(frame, tracklet, found.box)
            replaced = tracklet and look and tracklet.buffer.distance(self._view(frame, found.box)) > self._cut
            confirmed.append(None if replaced else tracklet)
        return confirmed

    def collect(self, frame: Frame, in_view: list[Tracklet]) -> None:
        for tracklet in in_view:
            box = tracklet.detection.box
            if box in self._taken or not tracklet.buffer.views:
                view = self._view(frame, box)
                tracklet.looked, tracklet.glimpse = frame.time, _glimpse(frame, box)
                if tracklet.buffer.offer(view):
                    self._keep(frame, view, box, [other.detection.box for other in in_view])

    def _keep(self, frame: Frame, view: View, box: Box, polyps: list[Box]) -> None:
        picture, self._kept = self._picture(frame), self._kept + 1
        around = islice(patches(frame, picture, box.long_side, polyps, self._kept), PATCHES_PER_VIEW)
        view.mucosa = [self._encoder.features(frame, picture, patch) for patch in around]
        if self._scope.inside and self._scope.redaction:
            view.image = frame.sample(view.region, STORED_SIZE)
            self._scope.redaction.apply(view.image, view.region)

    def release(self, views: list[View], last_id: int) -> dict[int, Image]:
        """Hands over the images that the record lacks, redacted again: by now the picture is better known."""
        images = {}
        for view in views:
            if view.image is not None and self._scope.redaction:
                self._scope.redaction.apply(view.image, view.region)
                view.id = last_id = last_id + 1
                images[view.id], view.image = view.image, None
        return images

    def whole_picture(self) -> Image | None:
        """The scope picture of a moment ago, if it may be stored."""
        thumbnail, redaction = self._scope.inside_thumbnail, self._scope.redaction
        if thumbnail is None or redaction is None:
            return None
        square = redaction.region.square(1)
        place = square.carried(redaction.picture.screen, Box(0, 0, thumbnail.shape[1], thumbnail.shape[0]))
        image = HostFrame([thumbnail]).sample(place, REMINDER_SIZE)
        redaction.apply(image, square)
        return image

    def _due(self, frame: Frame, tracklet: Tracklet, box: Box) -> bool:
        in_time = frame.time - tracklet.looked >= VIEW_SECONDS - 1e-3 and not self._scope.frozen
        return in_time or _glimpse(frame, box) @ tracklet.glimpse < JUMP

    def _view(self, frame: Frame, box: Box) -> View:
        if box not in self._taken:
            self._taken[box] = self._encoder.view(frame, self._picture(frame), box)
        return self._taken[box]

    def _picture(self, frame: Frame) -> Picture:
        return self._scope.picture or Picture.whole(frame.size)


def _glimpse(frame: Frame, box: Box) -> np.ndarray:
    pixels = cv2.cvtColor(frame.sample(box, GLIMPSE_SIZE), cv2.COLOR_RGB2GRAY).ravel().astype(np.float32)
    pixels -= pixels.mean()
    return np.asarray(pixels / (np.linalg.norm(pixels) + 1e-6))
