"""The core: one deterministic object that takes a procedure's frames and says which polyp is which."""

from dataclasses import dataclass, field
from typing import NamedTuple

from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, Image
from edge_app.inference.backend import Models
from edge_app.reid.detector import Detection, Detector
from edge_app.reid.encoder import Encoder
from edge_app.reid.events import Event, Sighted
from edge_app.reid.gallery import Gallery
from edge_app.reid.identity import Question, answer
from edge_app.reid.mucosa import contrast
from edge_app.reid.scope import Redaction, Scope, ScopeSettings
from edge_app.reid.tracker import Tracker, Tracklet
from edge_app.reid.viewer import Viewer

DOUBT_SECONDS = 0.5  # a picture that is hard to judge is not stored, but its polyp is still followed


class Shown(NamedTuple):
    sighting: int
    box: Box
    score: float
    polyp: int | None  # None while undecided


@dataclass
class FrameResult:
    time: float
    redaction: Redaction | None = None  # None where nothing of the frame may be stored
    shown: list[Shown] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    views: dict[int, Image] = field(default_factory=dict)  # those that the events name for the first time


class Pipeline:
    def __init__(self, models: Models, scope: ScopeSettings) -> None:
        self.gallery = Gallery()
        self._thresholds = models.bundle.manifest.thresholds
        self._scope = Scope(scope)
        self._detector = Detector(models)
        self._tracker = Tracker()
        self._encoder = Encoder(models)
        self._viewer = Viewer(self._encoder, self._scope, self._thresholds.cut)

    def step(self, frame: Frame, given: list[Detection] | None = None) -> FrameResult:
        """`given` stands in for the detector's boxes."""
        result = FrameResult(frame.time) if frame.size == self._scope.size else self.tick(frame.time)
        self._scope.watch(frame)
        found = self._find(frame)
        detections = found if given is None else given
        links = self._viewer.confirm(frame, detections, self._tracker.links(detections, frame.time))
        self._end(self._tracker.update(detections, links, frame.time), result)
        in_view = [tracklet for tracklet in self._tracker.open if tracklet.end == frame.time]
        self._viewer.collect(frame, in_view)
        for tracklet in in_view:
            if tracklet.lasting:
                self._identify(tracklet, result)
        result.shown = [self._shown(tracklet) for tracklet in in_view]
        result.redaction = self._scope.redaction if self._scope.inside else None
        return result

    def tick(self, time: float) -> FrameResult:
        """No frame came, or the video is over. Nothing is followed across a gap."""
        result = FrameResult(time)
        self._end(self._tracker.cut(), result)
        return result

    def _find(self, frame: Frame) -> list[Detection]:
        if self._scope.picture is None:
            return []
        detections, inside = self._detector.find(frame, self._scope.picture, self._thresholds.follow)
        self._scope.judge(inside, frame.time)
        return detections if frame.time - self._scope.last_inside <= DOUBT_SECONDS else []

    def _identify(self, tracklet: Tracklet, result: FrameResult) -> None:
        others = [other for other in self._tracker.open if other is not tracklet]
        known = self.gallery.sightings
        companions = {id: known[id].embedding for id in sorted(tracklet.companions & known.keys())}
        # One that is lost for a moment counts too, if it has a number that this one might take.
        companions |= {
            o.id: self._encoder.fuse(o.buffer) for o in others if o.id in tracklet.companions or o.id in known
        }
        embedding, age = self._encoder.fuse(tracklet.buffer), result.time - tracklet.start
        question = Question(tracklet.id, age, embedding, contrast(embedding, tracklet.buffer.views), companions)
        events = answer(question, self.gallery, self._thresholds, result.time)
        if events or tracklet.id not in known:
            self._announce(tracklet, events, result, ended=False)

    def _end(self, tracklets: list[Tracklet], result: FrameResult) -> None:
        for tracklet in tracklets:
            if tracklet.lasting:
                self._announce(tracklet, [], result, ended=True)

    def _announce(self, tracklet: Tracklet, events: list[Event], result: FrameResult, ended: bool) -> None:
        result.views |= self._viewer.release(tracklet)
        embedding = self._encoder.fuse(tracklet.buffer)
        sighted = Sighted(
            time=result.time,
            sighting=tracklet.id,
            start=tracklet.start,
            end=tracklet.end,
            ended=ended,
            embedding=embedding.tolist(),
            contrast=contrast(embedding, tracklet.buffer.views),
            views=tuple(view.id for view in tracklet.buffer.views if view.id is not None),
            companions=frozenset(tracklet.companions & self.gallery.sightings.keys()),
        )
        for event in [sighted, *events]:
            self.gallery.apply(event)
            result.events.append(event)

    def _shown(self, tracklet: Tracklet) -> Shown:
        sighting = self.gallery.sightings.get(tracklet.id)
        return Shown(
            tracklet.id, tracklet.detection.box, tracklet.detection.score, sighting.polyp if sighting else None
        )
