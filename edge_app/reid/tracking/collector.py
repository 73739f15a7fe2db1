"""Takes views of the tracklets: when to look, whether it is still the same thing, and what the record may have."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, GreyView, Image, Later
from edge_app.frames.host import HostFrame
from edge_app.inference.backend import Models
from edge_app.reid.matching.encoder import Encoder
from edge_app.reid.matching.view import View
from edge_app.reid.matching.wide_view import WideView, wide_region
from edge_app.reid.scope.picture import Picture
from edge_app.reid.scope.redaction import Redaction
from edge_app.reid.scope.scope import Scope
from edge_app.reid.scope.tissue import Tissue
from edge_app.reid.tracking.buffer import TrackletBuffer
from edge_app.reid.tracking.clarity import Quality, quality
from edge_app.reid.tracking.detector import Detection
from edge_app.reid.tracking.mucosa import patch
from edge_app.reid.tracking.tracker import Tracklet

VIEW_SECONDS, WIDE_SECONDS = 0.1, 0.25  # between two views, and between two wide views
JUMP = 0.8  # a miniature that correlates less than this with the last view's gets a full view at once
STEADY_SECONDS = 0.2  # between two boxes of a polyp that has not left the picture: one frame, at 5 a second
STORED_SIZE, PORTRAIT_SIZE = (192, 192), (400, 400)
STORED_CONTEXT = 1.5  # a stored view's side, in long sides of the polyp's box


class OrderedView(NamedTuple):
    miniature: Later[np.ndarray]
    view: Later[View]


class ViewCollector:
    def __init__(self, encoder: Encoder, scope: Scope, models: Models) -> None:
        self._encoder, self._scope = encoder, scope
        self._thresholds, self._small_print = models.bundle.manifest.thresholds, models.small_print
        self._ordered: dict[Box, OrderedView] = {}  # at the current frame
        self._due: set[Box] = set()

    def confirm(self, frame: Frame, detections: list[Detection], links: list[Tracklet | None]) -> list[Tracklet | None]:
        """Returns `links`, less those where something else has taken the polyp's place."""
        self._ordered, self._due = {found.box: self._order_view(frame, found.box) for found in detections}, set()
        confirmed: list[Tracklet | None] = []
        for found, tracklet in zip(detections, links, strict=True):
            ordered, replaced = self._ordered[found.box], False
            if tracklet and (self._in_time(frame, tracklet) or ordered.miniature() @ tracklet.miniature < JUMP):
                self._due.add(found.box)
                replaced = self._replaced(frame, tracklet, ordered.view())
            confirmed.append(None if replaced else tracklet)
        return confirmed

    def collect(self, frame: Frame, in_view: list[Tracklet], redaction: Redaction | None) -> None:
        """Offers a view to each tracklet that is due for one.

        Without a `redaction` the frame is from outside the body, and nothing of it is kept for the record.
        """
        finishing, polyps = [], [tracklet.detection.box for tracklet in in_view]
        for tracklet, box in zip(in_view, polyps, strict=True):
            if box in self._due or not tracklet.buffer.views:
                ordered = self._ordered[box]
                tracklet.viewed_at, tracklet.miniature = frame.time, ordered.miniature()
                kept = tracklet.buffer.offer(ordered.view())
                wide = redaction is not None and self._wants_wide(tracklet.buffer, ordered.view())
                if kept or wide:
                    finishing.append(self._complete(frame, tracklet.buffer, ordered.view(), polyps, wide, redaction))
        for finish in finishing:
            finish()
        self._ordered = {}  # they hold the frame

    def _order_view(self, frame: Frame, box: Box) -> OrderedView:
        grey_view, features = cache(frame.grey_view(box)), self._encoder.features(frame, self._picture(frame), box)
        return OrderedView(
            lambda: _unit_miniature(grey_view()),
            cache(lambda: View(frame.time, box, grey_view().sharpness(), features())),
        )

    def _replaced(self, frame: Frame, tracklet: Tracklet, view: View) -> bool:
        distance = tracklet.buffer.distance(view)
        if tracklet.continued_by(view.box):
            # A poor view is far from everything, so it cannot outweigh the wall's motion.
            return distance > self._thresholds.cut and self._stored(frame, view)()[1].good
        # Without the wall, a box that comes after a gap may be a neighbour's, and neighbours look alike.
        steady = frame.time - tracklet.end <= STEADY_SECONDS + 1e-3
        return distance > (self._thresholds.cut if steady else self._thresholds.same)

    def _wants_wide(self, buffer: TrackletBuffer, view: View) -> bool:
        due = not buffer.wide or view.time - buffer.wide[-1].time >= WIDE_SECONDS - 1e-3
        return self._encoder.sees_wide and due and buffer.wants_wide(view)

    def _stored(self, frame: Frame, view: View) -> Later[tuple[Image, Quality]]:
        """Returns the view's image as the record would have it, though not yet redacted, and how good it is."""
        picture = self._picture(frame)
        image = cache(frame.order(region := picture.square(view.box, STORED_CONTEXT), STORED_SIZE))
        return lambda: (image(), quality(image(), region, view.box, picture, view.sharpness))

    def _complete(
        self,
        frame: Frame,
        buffer: TrackletBuffer,
        view: View,
        polyps: list[Box],
        wide: bool,
        redaction: Redaction | None,
    ) -> Callable[[], None]:
        """Orders the rest of what a view needs, and gives the function that reads it."""
        picture, kept = self._picture(frame), view in buffer.views
        if redaction:
            redaction.order()
        plain = patch(self._scope.thumbnail, picture, [view.box, *polyps], buffer) if kept else None
        mucosa = self._encoder.features(frame, picture, plain) if plain else None
        wide_view = self._encoder.wide_view(frame, picture, view.box) if wide else None
        stored, around = self._stored(frame, view), wide_region(picture, view.box)
        portrait = frame.order(around, PORTRAIT_SIZE)
        buffer.fused(self._encoder)

        def finish() -> None:
            view.mucosa = mucosa() if mucosa else None
            view.wide = _on_tissue(wide_view(), view.box, redaction.tissue()) if wide_view and redaction else None
            pixels, found = stored()
            buffer.settle(view, found)
            if redaction and view in buffer.views:
                view.image = redaction.apply(pixels, picture.square(view.box, STORED_CONTEXT))
                if view.image is not None and buffer.wants_portrait(view, found):
                    buffer.portrait = redaction.apply(portrait(), around)
                    buffer.portrait_box = view.box.carried(around, Box(0, 0, 1, 1))
                    buffer.size = view.box.long_side / picture.box.width

        return finish

    def release(self, buffer: TrackletBuffer, last_id: int) -> dict[int, Image]:
        """Hands over the images that the record lacks."""
        images: dict[int, Image] = {}
        for view in buffer.views:
            if view.image is not None:
                view.id = last_id = last_id + 1
                images[view.id], view.image = view.image, None
        if buffer.portrait is not None:
            buffer.portrait_id = last_id + 1
            images[buffer.portrait_id], buffer.portrait = buffer.portrait, None
        return images

    def whole_picture(self) -> Image | None:
        """Returns the scope picture of a moment ago, if it may be stored."""
        thumbnail, picture, tissue = self._scope.masked_thumbnail, self._scope.picture, self._scope.tissue
        if not (self._scope.inside and picture and tissue):
            return None
        square = picture.square(picture.box, 1)
        place = square.carried(picture.screen, Box(0, 0, thumbnail.shape[1], thumbnail.shape[0]))
        image = HostFrame([thumbnail]).sample(place, PORTRAIT_SIZE)
        return Redaction(lambda: tissue, self._small_print).apply(image, square)

    def _in_time(self, frame: Frame, tracklet: Tracklet) -> bool:
        """Views are taken from the frames that are surveyed, since those have the detector's own boxes."""
        surveyed = self._scope.previous is not None
        return surveyed and frame.time - tracklet.viewed_at >= VIEW_SECONDS / 2 and not self._scope.frozen

    def _picture(self, frame: Frame) -> Picture:
        return self._scope.picture or Picture.whole(frame.size, frame.aspect)


def _unit_miniature(grey_view: GreyView) -> np.ndarray:
    pixels = grey_view.miniature.ravel().astype(np.float32)
    pixels -= pixels.mean()
    return np.asarray(pixels / (np.linalg.norm(pixels) + 1e-6))


def _on_tissue(wide: WideView, polyp: Box, tissue: Tissue) -> WideView | None:
    """Returns the wide view with only its patches of tissue, because the record keeps it.

    `polyp` is its box in the frame.
    """
    if not (tissue.storable and len(wide)):
        return None
    columns, rows = wide.places.astype(int).T
    size = int(columns.max()) + 1, int(rows.max()) + 1
    return wide.only(tissue.clear(Box(0, 0, *size).carried(wide.polyp, polyp), size)[rows, columns] > 0)
