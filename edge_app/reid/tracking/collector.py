"""Takes views of the tracklets: when to look, whether it is still the same thing, and what the record may have."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, Glance, Image, Later
from edge_app.frames.host import HostFrame
from edge_app.reid.matching.encoder import Encoder
from edge_app.reid.matching.view import View
from edge_app.reid.scope.picture import Picture
from edge_app.reid.scope.scope import Scope
from edge_app.reid.tracking.clarity import clarity
from edge_app.reid.tracking.detector import Detection
from edge_app.reid.tracking.mucosa import patch
from edge_app.reid.tracking.tracker import Tracklet

VIEW_SECONDS = 0.1
JUMP = 0.8  # a glimpse that correlates less than this with the last view's gets a proper look at once
STORED_SIZE, REMINDER_SIZE = (192, 192), (360, 360)
STORED_CONTEXT = 1.5  # a stored view's side, in long sides of the polyp's box


class Look(NamedTuple):
    glimpse: Later[np.ndarray]
    view: Later[View]


class ViewCollector:
    def __init__(self, encoder: Encoder, scope: Scope, cut: float) -> None:
        self._encoder, self._scope, self._cut = encoder, scope, cut
        self._looks: dict[Box, Look] = {}  # at the current frame
        self._due: set[Box] = set()

    def confirm(self, frame: Frame, detections: list[Detection], links: list[Tracklet | None]) -> list[Tracklet | None]:
        """`links`, less those where something else has taken the polyp's place."""
        self._looks, self._due = {found.box: self._look(frame, found.box) for found in detections}, set()
        confirmed: list[Tracklet | None] = []
        for found, tracklet in zip(detections, links, strict=True):
            look, replaced = self._looks[found.box], False
            if tracklet and (self._in_time(frame, tracklet) or look.glimpse() @ tracklet.glimpse < JUMP):
                self._due.add(found.box)
                replaced = tracklet.buffer.distance(look.view()) > self._cut
            confirmed.append(None if replaced else tracklet)
        return confirmed

    def collect(self, frame: Frame, in_view: list[Tracklet]) -> None:
        finishing, polyps = [], [tracklet.detection.box for tracklet in in_view]
        for tracklet, box in zip(in_view, polyps, strict=True):
            if box in self._due or not tracklet.buffer.views:
                look = self._looks[box]
                tracklet.looked, tracklet.glimpse = frame.time, look.glimpse()
                if tracklet.buffer.offer(look.view()):
                    finishing.append(self._keep(frame, tracklet, look.view(), polyps))
        for finish in finishing:
            finish()
        self._looks = {}  # they hold the frame

    def _look(self, frame: Frame, box: Box) -> Look:
        glance, features = cache(frame.glance(box)), self._encoder.features(frame, self._picture(frame), box)
        return Look(lambda: _glimpse(glance()), cache(lambda: View(frame.time, box, glance().sharpness(), features())))

    def _keep(self, frame: Frame, tracklet: Tracklet, view: View, polyps: list[Box]) -> Callable[[], None]:
        """Orders what a kept view needs, and gives the function that reads it."""
        picture = self._picture(frame)
        region = picture.square(view.box, STORED_CONTEXT)
        plain = patch(self._scope.thumbnail, picture, [view.box, *polyps], tracklet.buffer)
        mucosa = self._encoder.features(frame, picture, plain) if plain else None
        redaction = self._scope.redaction if self._scope.inside else None
        image = frame.order(region, STORED_SIZE)
        tracklet.buffer.fused(self._encoder)

        def finish() -> None:
            view.mucosa = mucosa() if mucosa else None
            view.clarity = clarity(pixels := image(), region, picture, view.sharpness)
            tracklet.buffer.sift()
            if redaction and view in tracklet.buffer.views:
                view.image = pixels
                redaction.apply(pixels, region)

        return finish

    def release(self, views: list[View], last_id: int) -> dict[int, Image]:
        """Hands over the images that the record lacks, redacted again: by now the picture is better known."""
        images = {}
        for view in views:
            if view.image is not None and (redaction := self._scope.redaction):
                redaction.apply(view.image, redaction.picture.square(view.box, STORED_CONTEXT))
                view.id = last_id = last_id + 1
                images[view.id], view.image = view.image, None
        return images

    def whole_picture(self) -> Image | None:
        """The scope picture of a moment ago, if it may be stored."""
        thumbnail, redaction = self._scope.inside_thumbnail, self._scope.redaction
        if thumbnail is None or redaction is None:
            return None
        square = redaction.picture.square(redaction.region, 1)
        place = square.carried(redaction.picture.screen, Box(0, 0, thumbnail.shape[1], thumbnail.shape[0]))
        image = HostFrame([thumbnail]).sample(place, REMINDER_SIZE)
        redaction.apply(image, square)
        return image

    def _in_time(self, frame: Frame, tracklet: Tracklet) -> bool:
        return frame.time - tracklet.looked >= VIEW_SECONDS - 1e-3 and not self._scope.frozen

    def _picture(self, frame: Frame) -> Picture:
        return self._scope.picture or Picture.whole(frame.size, frame.aspect)


def _glimpse(glance: Glance) -> np.ndarray:
    pixels = glance.glimpse.ravel().astype(np.float32)
    pixels -= pixels.mean()
    return np.asarray(pixels / (np.linalg.norm(pixels) + 1e-6))
