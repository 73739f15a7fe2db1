"""The core: one deterministic object that takes a procedure's frames and says which polyp is which."""

from dataclasses import replace

from edge_app.frames.frame import Frame, Size
from edge_app.frames.host import HostFrame
from edge_app.inference.backend import Models
from edge_app.reid.controls.commands import Command
from edge_app.reid.controls.controls import Controls
from edge_app.reid.gallery.changes import Changes
from edge_app.reid.gallery.events import Doubted
from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.gallery.identifier import Identifier
from edge_app.reid.matching.encoder import Encoder
from edge_app.reid.result import FrameResult, Shown
from edge_app.reid.scope.absence import Absence
from edge_app.reid.scope.scope import Scope
from edge_app.reid.tracking.collector import ViewCollector
from edge_app.reid.tracking.detector import Detection
from edge_app.reid.tracking.finder import PolypFinder
from edge_app.reid.tracking.motion import motion_between
from edge_app.reid.tracking.tracker import Tracker, Tracklet

SILENCE_SECONDS = 0.5  # between two frames: the signal was lost


class Pipeline:
    def __init__(
        self, models: Models, scope: Scope, absence: Absence | None = None, gallery: Gallery | None = None
    ) -> None:
        """Give `absence` where the patient may change, and `gallery` to resume a procedure."""
        self.gallery = gallery or Gallery()
        self._scope, self._absence, self._load, self._timer = scope, absence, models.load, models.timer
        self.on_cpu = models.backend == "cpu"
        self._finder, encoder = PolypFinder(models, scope), Encoder(models)
        self._tracker = Tracker(max(self.gallery.sightings, default=0))
        self._collector = ViewCollector(encoder, scope, models.bundle.manifest.thresholds)
        self._identifier = Identifier(self.gallery, encoder, self._collector, models.bundle)
        self._controls = Controls(self._identifier, self._tracker, self._collector)
        self._time = absence.time if absence else 0.0

    @property
    def paused(self) -> bool:
        return self._controls.paused

    def step(self, decoded: HostFrame, given: list[Detection] | None = None, stage: Size | None = None) -> FrameResult:
        """`given` stands in for the detector's boxes. With a `stage`, the result has the picture fitted to it."""
        self._timer.start()
        frame = self._load(decoded)
        unbroken = frame.size == self._scope.size and frame.time - self._time <= SILENCE_SECONDS
        changes = Changes() if unbroken else self._gap(frame.time)
        search = self._finder.search(frame, stage)
        detections = search.detections if given is None else given
        in_view, ended = self._track(frame, [] if self.paused else detections)
        changes += self._identifier.close(ended, frame.time)
        changes += self._identifier.identify(self._tracker.open, frame.time, frame.time - self._time)
        self._controls.attention.follow(in_view)
        self._timer.lap("gallery")
        changes += self._pass_time(frame.time, inside=self._scope.inside and not self._scope.frozen)
        return replace(
            self._result(changes),
            redaction=search.redaction,
            staged=search.staged,
            frozen=self._scope.frozen,
            shown=list(map(self._shown, in_view)),
        )

    def tick(self, time: float) -> FrameResult:
        """No frame came, or the video is over."""
        return self._result(self._gap(time))

    def apply(self, command: Command) -> FrameResult:
        """Raises RefusedError where the command makes no sense now."""
        reply, changes, _ = self._controls.apply(command, self._time)
        return FrameResult(self._time, events=changes.events, views=changes.views, reply=reply)

    def _track(self, frame: Frame, detections: list[Detection]) -> tuple[list[Tracklet], list[Tracklet]]:
        """The tracklets that are in view, with this frame's views taken, and those that have ended."""
        if self._tracker.following and self._scope.previous and (picture := self._scope.picture):
            since, thumbnail = self._scope.previous
            self._tracker.move(motion_between(thumbnail, self._scope.thumbnail, picture), since, frame.time)
        self._timer.lap("motion")
        links = self._collector.confirm(frame, detections, self._tracker.links(detections, frame.time))
        ended = self._tracker.update(detections, links, frame.time)
        in_view = [tracklet for tracklet in self._tracker.open if tracklet.end == frame.time]
        self._collector.collect(frame, in_view)
        self._timer.lap("views")
        return in_view, ended

    def _gap(self, time: float) -> Changes:
        """Nothing is followed across a gap in the video."""
        changes = self._identifier.close(self._tracker.cut(), time)
        self._scope.judge(0.0, time)
        return changes + self._pass_time(time, inside=False)

    def _pass_time(self, time: float, inside: bool) -> Changes:
        """Raises the doubt about the patient, once the scope has been out for long enough."""
        self._time = time
        if self._absence:
            before = self._absence.doubts
            self._absence.update(time, inside)
            # A long absence is doubted again if a polyp was glimpsed, or the patient confirmed, in the middle of it.
            if self._absence.doubts > before and any(
                not (before and self.gallery.in_doubt(sighting)) for sighting in self.gallery.sightings.values()
            ):
                return self.gallery.change(Doubted(time=time, since=time))
        return Changes()

    def _shown(self, tracklet: Tracklet) -> Shown:
        sighting = self.gallery.sightings.get(tracklet.id)
        return Shown(
            tracklet.id, tracklet.detection.box, tracklet.detection.score, sighting.polyp if sighting else None
        )

    def _result(self, changes: Changes) -> FrameResult:
        highlighted = self._controls.attention.highlighted(self._time)
        return FrameResult(self._time, highlighted=highlighted, events=changes.events, views=changes.views)
