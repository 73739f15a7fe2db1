"""One core with its clock and its journal. Until a doubt about the patient is settled, it may span two records."""

from contextlib import suppress
from dataclasses import dataclass, field

from edge_app.common.errors import InputError
from edge_app.common.machine import boot_id, uptime
from edge_app.frames.host import decode_image
from edge_app.inference.backend import Models
from edge_app.overlay.scene import Handover
from edge_app.record.journal import Journal
from edge_app.record.store import About, Counts, Heartbeat
from edge_app.reid.gallery.events import Returned, Sighted
from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.result import FrameResult
from edge_app.reid.scope.absence import Absence
from edge_app.reid.scope.scope import Scope
from edge_app.tower.procedures.recovery import Recovered


@dataclass(eq=False)
class Procedure:
    pipeline: Pipeline
    absence: Absence
    origin: float  # the source's time at its own time 0
    about: About
    journal: Journal | None = field(default_factory=Journal)  # None if it is kept out of the records
    number: int = 0  # 0 until it has begun
    held: list[FrameResult] = field(default_factory=list)  # its events from before it has begun
    turns: list[Counts] = field(default_factory=list)  # as a heartbeat has them
    interrupted: bool = False  # a crash cut it short, and the scope has not come back since
    amendable: bool = True

    @classmethod
    def fresh(cls, models: Models, scope: Scope, origin: float) -> "Procedure":
        absence, about = Absence(), About(bundle=models.bundle.hash, backend=models.backend)
        return cls(Pipeline(models, scope, absence), absence, origin, about)

    @classmethod
    def recovered(cls, models: Models, scope: Scope, recovered: Recovered) -> tuple["Procedure", FrameResult]:
        """Returns the resumed procedure, and all that the overlay has to catch up on."""
        journal, record, down_for = recovered
        about, beat = record.about, record.about.heartbeat
        absence = Absence(beat.outside_seconds if beat else 0.0, about.seconds)
        pipeline = Pipeline(models, scope, absence, Gallery(record.events))
        origin = -about.seconds - (down_for or 0.0)
        procedure = cls(pipeline, absence, origin, about, journal, 1, turns=list(beat.turns if beat else ()))
        shown = {event.picture or 0 for event in record.events if isinstance(event, Sighted)}
        views = {}
        for view in shown & record.views.keys():
            with suppress(InputError):  # a damaged picture is no reason to lose the procedure
                views[view] = decode_image(record.views[view])
        return procedure, FrameResult(about.seconds, events=record.events, views=views)

    @property
    def gallery(self) -> Gallery:
        return self.pipeline.gallery

    @property
    def code(self) -> str:
        """Returns the code of its latest record, once that exists."""
        return self.journal.code(self.gallery.doubts.part_start) if self.journal else ""

    def count(self, result: FrameResult, damaged: int, dropped: int) -> None:
        self.about.count(result.time, damaged=False, inside=result.picture is not None)
        self.about.frames += damaged + dropped
        self.about.damaged_frames += damaged
        self.about.dropped_frames += dropped

    def follow(self, result: FrameResult) -> None:
        """Keeps the times that its records need."""
        if any(isinstance(event, Returned) for event in result.events):
            self.turns.append(self.about.counts())
            self.turns[-1].ending, self.interrupted = "interrupted" if self.interrupted else "complete", False
        if self.about.ending == "open":
            self.about.seconds = round(result.time, 3)
            if self.absence.inside_for and not self.absence.seconds:
                self.about.last_inside, self.interrupted = self.about.seconds, False

    def beat(self, seal: str) -> None:
        outside = self.absence.seconds
        self.about.heartbeat = Heartbeat(
            boot=boot_id(), uptime=uptime(), outside_seconds=outside, seal=seal, turns=self.turns
        )

    def handover(self, parts_back: int) -> Handover:
        """Returns the outcome of the last part, or of the one that lies `parts_back` before it."""
        cuts = self.gallery.doubts.cuts()
        part = len(cuts) - parts_back
        start, tally = cuts[part - 1].start if part else 0.0, self.gallery.tally(part)
        return Handover(self.journal.code(start) if self.journal else "", tally.polyps, tally.removed, tally.marked)
