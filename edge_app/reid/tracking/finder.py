"""The work on a whole frame: where the scope picture is, what of it may be shown, and which polyps are in it."""

from typing import NamedTuple

from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, Image, Later, Size
from edge_app.inference.backend import Models
from edge_app.reid.scope.picture import Picture
from edge_app.reid.scope.redaction import Redaction
from edge_app.reid.scope.scope import Scope
from edge_app.reid.tracking.detector import Detection, Detector, Findings

UNSURE_SECONDS = 0.5  # a picture that is hard to judge is not stored, but its polyp is still followed


class Staged(NamedTuple):
    """The part of a frame that the overlay shows, at the size that it shows it. It is not redacted yet."""

    image: Image
    region: Box


class Search(NamedTuple):
    detections: list[Detection]
    redaction: Redaction | None = None  # None where nothing of the frame may be stored
    staged: Staged | None = None


class PolypFinder:
    def __init__(self, models: Models, scope: Scope) -> None:
        self._detector, self._scope, self._least = Detector(models), scope, models.bundle.manifest.thresholds.follow
        self._timer = models.timer

    def search(self, frame: Frame, stage: Size | None) -> Search:
        # The picture hardly ever moves, so the detector need not wait to hear where it is now.
        before = self._scope.picture if frame.size == self._scope.size else None
        ordered = self._order(frame, before, stage) if before else None
        self._scope.watch(frame)
        picture = self._scope.picture
        self._timer.lap("scope picture")
        if picture is None:
            return Search([])
        if not (ordered and before and before.box == picture.box):
            ordered = self._order(frame, picture, stage)
        findings, staged = ordered
        detections, inside = findings()
        self._scope.judge(inside, frame.time)
        self._timer.lap("detector")
        if frame.time - self._scope.last_inside > UNSURE_SECONDS:
            detections = []
        redaction = self._scope.redaction if self._scope.inside else None
        if not (staged and redaction):
            return Search(detections, redaction)
        image = staged()
        self._timer.lap("staging")
        return Search(detections, redaction, Staged(image, picture.box))

    def _order(self, frame: Frame, picture: Picture, stage: Size | None) -> tuple[Later[Findings], Later[Image] | None]:
        staged = frame.order(picture.box, _fitted(picture, stage)) if stage else None
        return self._detector.find(frame, picture, self._least), staged


def _fitted(picture: Picture, room: Size) -> Size:
    width, height = picture.box.width * picture.aspect, picture.box.height
    scale = min(room[0] / width, room[1] / height)
    return max(int(width * scale), 1), max(int(height * scale), 1)
