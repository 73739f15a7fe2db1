"""The core: one deterministic object that takes a procedure's frames and says which polyp is which."""

from dataclasses import replace

from edge_app.frames.frame import Frame
from edge_app.frames.host import HostFrame
from edge_app.inference.backend import Models
from edge_app.reid.controls.commands import Action, Command, RefusedError
from edge_app.reid.controls.controls import Controls
from edge_app.reid.gallery.changes import Changes
from edge_app.reid.gallery.events import Doubted, Ended, Parted, Reopened, Returned, Sighted
from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.gallery.identifier import Identifier
from edge_app.reid.matching.encoder import Encoder
from edge_app.reid.result import FrameResult, Shown
from edge_app.reid.scope.absence import DOUBT_SECONDS, Absence
from edge_app.reid.scope.redaction import Redaction
from edge_app.reid.scope.scope import Scope
from edge_app.reid.tracking.collector import ViewCollector
from edge_app.reid.tracking.detector import Detection
from edge_app.reid.tracking.finder import PolypFinder, Viewport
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
        self._collector = ViewCollector(encoder, scope, models)
        self._identifier = Identifier(self.gallery, encoder, self._collector, models.bundle)
        self._controls = Controls(self._identifier, self._tracker, self._collector)
        self._time = absence.time if absence else 0.0

    def step(
        self, decoded: HostFrame, given: list[Detection] | None = None, viewport: Viewport | None = None
    ) -> FrameResult:
        """Takes one frame.

        `given` stands in for the detector's boxes. With a `viewport`, the result has the picture fitted to it.
        """
        self._timer.start()
        frame = self._load(decoded)
        unbroken = frame.size == self._scope.size and frame.time - self._time <= SILENCE_SECONDS
        changes = Changes() if unbroken else self._gap(frame.time)
        search = self._finder.search(frame, viewport)
        seconds = frame.time - self._time
        changes += self._pass_time(frame.time)
        detections = search.detections if given is None else given
        if self.gallery.presses.paused or self._stale():
            detections = []
        in_view, ended = self._track(frame, detections, search.redaction)
        changes += self._identifier.close(ended, frame.time)
        changes += self._identifier.identify(self._tracker.open, frame.time, seconds)
        self._controls.attention.follow(in_view)
        self._timer.lap("gallery")
        return replace(
            self._result(changes),
            picture=self._scope.picture.box if self._scope.inside and self._scope.picture else None,
            redaction=search.redaction,
            viewport_image=search.viewport_image,
            frozen=self._scope.frozen,
            shown=list(map(self._shown, in_view)),
        )

    def tick(self, time: float) -> FrameResult:
        """Lets time pass when no frame has come, or the video is over."""
        return self._result(self._gap(time))

    def apply(self, command: Command) -> FrameResult:
        """Raises RefusedError where the command makes no sense now."""
        if self._stale() and command == Command(Action.mark):
            raise RefusedError("The picture has been frozen for too long to be kept")
        reply, changes = self._controls.apply(command, self._time)
        return replace(self._result(changes), reply=reply)

    def pause(self, paused: bool) -> FrameResult:
        """Pauses or goes on without a press: a pause has outlasted a restart, or it lapses."""
        return self._result(self._controls.set_paused(paused, self._time))

    def part(self) -> FrameResult:
        """Parts the records, because staff have said that what came before the latest absence was another patient."""
        return self._result(self._parted(by_staff=True))

    def end(self, time: float, by_staff: bool) -> FrameResult:
        """Ends the procedure. From here on the core takes only `wait` and `apply`, until it is reopened."""
        changes = self._cut(time)
        self._time = time
        if self.gallery.doubts.asking_after_return:
            changes += self._parted(by_staff=False)
        return self._result(changes + self.gallery.change(Ended(time=time, by_staff=by_staff)))

    def wait(self, time: float) -> FrameResult:
        """Lets time pass after the end."""
        self._time = time
        return self._result(Changes())

    def reopen(self, time: float) -> FrameResult:
        """Takes the end back. All the time since the end counts as an absence, because this core has not watched it."""
        return self._result(self.gallery.change(Reopened(time=time)) + self._gap(time))

    def _stale(self) -> bool:
        """Returns whether the picture froze before the doubt.

        Then it is the earlier patient's, and stays out of the next one's record.
        """
        return self._scope.frozen and self._absence is not None and self._absence.seconds >= DOUBT_SECONDS

    def _track(
        self, frame: Frame, detections: list[Detection], redaction: Redaction | None
    ) -> tuple[list[Tracklet], list[Tracklet]]:
        """Returns the tracklets that are in view, with this frame's views taken, and those that have ended."""
        # Lettering stands still whatever the scope does, and would put every polyp at the last one's spot.
        if self._tracker.following and self._scope.previous and (picture := self._scope.uncovered()):
            since, thumbnail = self._scope.previous
            self._tracker.move(motion_between(thumbnail, self._scope.thumbnail, picture), since, frame.time)
        self._timer.lap("motion")
        links = self._collector.confirm(frame, detections, self._tracker.links(detections, frame.time))
        ended = self._tracker.update(detections, links, frame.time)
        in_view = [tracklet for tracklet in self._tracker.open if tracklet.end == frame.time]
        self._collector.collect(frame, in_view, redaction)
        self._timer.lap("views")
        return in_view, ended

    def _gap(self, time: float) -> Changes:
        """Ends every tracklet, because nothing can be followed across a gap in the video."""
        changes = self._identifier.close(self._tracker.cut(), time)
        self._scope.lose()
        return changes + self._pass_time(time)

    def _cut(self, time: float) -> Changes:
        self._controls.attention.forget()
        return self._identifier.close(self._tracker.cut(), time)

    def _pass_time(self, time: float) -> Changes:
        """Raises the doubt about the patient, once the scope has been out for long enough."""
        self._time, doubts = time, self.gallery.doubts
        if not self._absence:
            return Changes()
        before = self._absence.doubts
        self._absence.update(time, self._scope.inside and not self._scope.frozen, self._scope.on_mucosa)
        # A long absence is doubted again if a polyp was glimpsed, or the patient confirmed, in the middle of it.
        if self._absence.doubts > before and not doubts.awaits_return(doubts.latest):
            return self._cut(time) + self.gallery.change(Doubted(time=time, since=time))
        return Changes()

    def _note_return(self, changes: Changes) -> Changes:
        """Adds the event `Returned` to the changes when it is due.

        After a doubt, the scope is back once it has seen enough mucosa, or anything that goes into the record.
        """
        doubts, absence = self.gallery.doubts, self._absence
        if not (absence and doubts.awaits_return(doubts.raised)):
            return changes
        starts = [e.start for e in changes.events if isinstance(e, Sighted) and e.start >= doubts.raised]
        if not starts and (absence.seconds or not absence.inside_for):
            return changes
        start = max(min([self._time - absence.inside_for, *starts]), doubts.raised)
        return self.gallery.change(Returned(time=self._time, start=start)) + changes

    def _parted(self, by_staff: bool) -> Changes:
        """Settles the latest doubt as a change of patient.

        Polyps that went without a number for being like an earlier patient's get their own now.
        """
        since = self.gallery.doubts.cuts()[-1].since
        changes = self.gallery.change(Parted(time=self._time, since=since, by_staff=by_staff))
        return changes + self._identifier.reconsider(since, self._time) + self._identifier.finish(self._time)

    def _shown(self, tracklet: Tracklet) -> Shown:
        sighting = self.gallery.sightings.get(tracklet.id)
        return Shown(
            tracklet.id, tracklet.detection.box, tracklet.detection.score, sighting.polyp if sighting else None
        )

    def _result(self, changes: Changes) -> FrameResult:
        changes, attention = self._note_return(changes), self._controls.attention
        return FrameResult(
            self._time,
            highlighted=attention.highlighted(self._time),
            chosen=attention.chosen(self._time) is not None,
            events=changes.events,
            views=changes.views,
        )
