"""Where one procedure ends and the next begins. Each has its own core, clock and record."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field

from edge_app.common.machine import boot_id, give_back_memory, uptime, wall_clock
from edge_app.frames.frame import Size
from edge_app.frames.host import HostFrame, decode_image
from edge_app.inference.backend import Models
from edge_app.record.store import About, Ending, Heartbeat
from edge_app.reid.controls.commands import Action, Command, RefusedError
from edge_app.reid.gallery.events import Sighted
from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.pipeline import SILENCE_SECONDS, Pipeline
from edge_app.reid.result import FrameResult
from edge_app.reid.scope.absence import END_SECONDS, Absence
from edge_app.reid.scope.scope import Scope
from edge_app.tower.recorder import Entry, Recorder
from edge_app.tower.recovery import Recovered

log = logging.getLogger(__name__)
START_SECONDS = 1.0
# Staff end a procedure with the scope still in. Its way out must not replace the summary with an empty procedure.
RESTART_SECONDS = 30.0
FALSE_START_SECONDS = 1.0
HEARTBEAT_SECONDS = 1.0


@dataclass
class Procedure:
    pipeline: Pipeline
    absence: Absence
    origin: float  # the source's time at its own time 0
    about: About
    entry: Entry = field(default_factory=Entry)
    number: int = 0  # 0 until it has begun


class Lifecycle:
    """The core always runs. What it sees becomes a procedure once the scope has been inside for a moment."""

    def __init__(
        self, models: Models, scope: Scope, recorder: Recorder, show: Callable[[Procedure, FrameResult], None]
    ) -> None:
        """`show` is given every result of a procedure that has begun."""
        self._models, self._scope, self._recorder, self._show = models, scope, recorder, show
        self._boot, self._beat = boot_id(), 0.0
        self._start_after = START_SECONDS
        self._time = 0.0  # the source's
        self.latest: Procedure | None = None  # the one under way, or else the last
        self.current = self._fresh(origin=0.0)

    @property
    def under_way(self) -> bool:
        return self.current is self.latest

    def take_over(self, recovered: Recovered) -> None:
        """Goes on with a procedure from before a crash, or only shows its summary."""
        record, down_for = recovered.record, recovered.down_for or 0.0
        gallery, about = Gallery(record.events), record.about
        absence = Absence(about.heartbeat.outside_seconds if about.heartbeat else 0.0, about.seconds)
        left_open = [
            s.latest.model_copy(update={"ended": True}) for s in gallery.sightings.values() if not s.latest.ended
        ]
        for ending in left_open:
            gallery.apply(ending)
        pipeline = Pipeline(self._models, self._scope, absence, gallery)
        self.latest = Procedure(pipeline, absence, -about.seconds - down_for, about, Entry(recovered.path, True), 1)
        best = {view for sighting in record.events if isinstance(sighting, Sighted) for view in sighting.views[:1]}
        views = {view: decode_image(record.views[view], recovered.path) for view in best}
        self._show(self.latest, FrameResult(about.seconds, events=record.events, views=views))
        if recovered.down_for is not None:
            self.current = self.latest
            self._publish(FrameResult(about.seconds, events=list(left_open)))
            self.tick(0.0)

    def step(self, frame: HostFrame, damaged: int, dropped: int, stage: Size | None = None) -> FrameResult:
        if damaged or frame.time - self._time > SILENCE_SECONDS:
            self.tick(frame.time - 1e-6)  # the gap may have ended the procedure before this frame
        procedure = self.current
        self._time, frame.time = frame.time, frame.time - procedure.origin
        result = procedure.pipeline.step(frame, stage=stage)
        procedure.about.count(result.time, damaged=False, inside=result.redaction is not None)
        procedure.about.frames += damaged + dropped
        procedure.about.damaged_frames += damaged
        procedure.about.dropped_frames += dropped
        return self._follow(result)

    def tick(self, time: float) -> FrameResult:
        self._time = time
        return self._follow(self.current.pipeline.tick(time - self.current.origin))

    def apply(self, command: Command) -> str:
        """What the command did. Raises RefusedError."""
        if not self.under_way and command.action != Action.mark:
            raise RefusedError("No procedure is under way")
        if command.action == Action.end:
            # In doubt, "end" says that the patient on the table is already the next one.
            self._start_after = START_SECONDS if self.current.pipeline.gallery.doubts else RESTART_SECONDS
            self.end("complete")
            return "Procedure ended"
        return self._follow(self.current.pipeline.apply(command)).reply

    def end(self, ending: Ending) -> None:
        """With the ending "open", the record is left for the next start to resume."""
        procedure = self.current
        if self.under_way:
            last = procedure.pipeline.tick(self._time - procedure.origin)
            procedure.about.ending, self._beat = ending, 0.0
            self._publish(last)
            log.info("Procedure %s at %.1f s", "left open" if ending == "open" else "ended", last.time)
            give_back_memory()
        self._scope.move_clock(procedure.origin - self._time)
        self.current = self._fresh(origin=self._time)

    def _follow(self, result: FrameResult) -> FrameResult:
        procedure, absence = self.current, self.current.absence
        if not self.under_way and (result.events or absence.inside_for >= self._start_after):
            procedure.number, procedure.about.started = self.latest.number + 1 if self.latest else 1, wall_clock()
            self.latest, self._start_after, self._beat = procedure, START_SECONDS, 0.0
            log.info("Procedure started")
        if self.under_way:
            self._publish(result)
            if absence.seconds >= END_SECONDS:
                self.end("complete")
        elif absence.seconds >= FALSE_START_SECONDS and not absence.inside_for:
            self._start_after = self._start_after if result.frozen and result.redaction else START_SECONDS
            self.end("complete")
        return result

    def _publish(self, result: FrameResult) -> None:
        procedure = self.current
        if result.events or uptime() - self._beat >= HEARTBEAT_SECONDS:
            self._beat = uptime()
            procedure.about.seconds = round(result.time, 3)
            procedure.about.heartbeat = Heartbeat(
                boot=self._boot, uptime=self._beat, outside_seconds=procedure.absence.seconds
            )
            self._recorder.add(procedure.entry, procedure.about, result.events, result.views)
        for event in result.events:
            if not isinstance(event, Sighted):
                log.info("Event %s", event.model_dump_json())
        self._show(procedure, result)

    def _fresh(self, origin: float) -> Procedure:
        absence, about = Absence(), About(bundle=self._models.bundle.hash, backend=self._models.backend)
        return Procedure(Pipeline(self._models, self._scope, absence), absence, origin, about)
