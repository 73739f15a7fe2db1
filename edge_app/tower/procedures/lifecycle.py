"""Where one procedure ends and the next begins: it carries out the steps of the table in phases.py."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from edge_app.common.machine import give_back_memory, uptime, wall_clock
from edge_app.frames.host import HostFrame
from edge_app.inference.backend import Models
from edge_app.overlay.scene import Handover
from edge_app.record.store import Ending
from edge_app.reid.controls.commands import Action, Command, RefusedError
from edge_app.reid.gallery.events import Confirmed, Doubted, Ended, Sighted
from edge_app.reid.pipeline import SILENCE_SECONDS
from edge_app.reid.result import FrameResult
from edge_app.reid.scope.absence import DOUBT_SECONDS, END_SECONDS
from edge_app.reid.scope.scope import Scope
from edge_app.reid.tracking.finder import Viewport
from edge_app.tower.procedures.pause import Pause
from edge_app.tower.procedures.phases import STEPS, TRIGGERS, Phase, Step, Trigger
from edge_app.tower.procedures.procedure import Procedure
from edge_app.tower.procedures.recorder import Recorder
from edge_app.tower.procedures.recovery import UNPROVEN_SECONDS, Recovered
from edge_app.tower.procedures.seal import Seal

log = logging.getLogger(__name__)
START_SECONDS = 1.0  # of mucosa
# Staff end a procedure with the scope still in. Its way out must not replace the summary with an empty procedure,
# and an accidental end has to be noticed in time, even with a polyp in view.
RESTART_SECONDS, REGRET_SECONDS = 30.0, 10.0
FALSE_START_SECONDS = 1.0
HANDOVER_SECONDS = 60.0  # for which the last patient's outcome shows beside the next procedure
HEARTBEAT_SECONDS = 1.0
KEPT_OUT = "This procedure is kept out of the records. End it to record again"


class Lifecycle:
    """A core always runs. What it sees becomes a procedure once the scope has been inside for a moment."""

    def __init__(
        self,
        models: Models,
        scope: Scope,
        recorder: Recorder,
        seal: Seal,
        show: Callable[[Procedure, FrameResult], None],
    ) -> None:
        """`show` is given every result of a procedure that has begun."""
        self._models, self._scope, self._recorder, self._seal, self._show = models, scope, recorder, seal, show
        self._time = 0.0  # the source's
        self.latest: Procedure | None = None  # the one under way, or else the last
        self.current = Procedure.fresh(models, scope, origin=0.0)
        self._beat = 0.0
        self._still_in = False  # the scope has not left the patient since the last end
        self._take_back_until = self._handover_until = -math.inf
        self._handover: Handover | None = None
        self._opting_out = False  # the next patient is to be kept out of the records
        self._kept_pause: Pause | None = None

    @property
    def under_way(self) -> bool:
        return self.current is self.latest

    @property
    def phase(self) -> Phase:
        if not (self.latest and self.latest.amendable):
            return "waiting"
        if not self.under_way:
            return "ended" if self._time < self._take_back_until else "closed"
        doubts = self.current.gallery.doubts
        if not doubts.asking:
            return "under way"
        back = self.current.absence.inside_for and not doubts.awaits_return(doubts.latest)
        return "asking, scope in" if back else "asking, scope out"

    @property
    def pause(self) -> Pause | None:
        if self._opting_out:
            return "keep-next-out"
        if not (self.under_way and self.current.gallery.presses.paused):
            return None
        return "paused" if self.current.journal else "kept-out"

    @property
    def handover(self) -> Handover | None:
        """Returns the last patient's outcome, where the next procedure has left no time for its summary."""
        return self._handover if self.under_way and self._time < self._handover_until else None

    def take_over(self, recovered: Recovered | None, pause: Pause | None) -> None:
        """Goes on from before a restart."""
        self._kept_pause = pause
        if recovered:
            self._recover(recovered)
        if self.under_way:
            if pause and not self.current.gallery.presses.paused:
                self._publish(self.current, self.current.pipeline.pause(True))
        elif pause == "kept-out" or (pause == "paused" and not recovered):
            # No record says how long ago that was.
            self._opting_out, self.current.origin = True, -UNPROVEN_SECONDS
            self._start()
            self.tick(0.0)
        self._opting_out = pause == "keep-next-out"
        self._keep_pause()

    def step(self, frame: HostFrame, damaged: int, dropped: int, viewport: Viewport | None = None) -> FrameResult:
        if damaged or frame.time - self._time > SILENCE_SECONDS:
            self.tick(frame.time - 1e-6)  # the gap may have ended the procedure before this frame
        procedure = self.current
        self._time, frame.time = frame.time, frame.time - procedure.origin
        result = procedure.pipeline.step(frame, [] if self._opting_out else None, viewport)
        procedure.count(result, damaged, dropped)
        return self._follow(result)

    def tick(self, time: float) -> FrameResult:
        self._time = time
        return self._follow(self.current.pipeline.tick(time - self.current.origin))

    def apply(self, command: Command) -> str:
        """Returns what the command did. Raises RefusedError."""
        if (step := STEPS[self.phase].get(TRIGGERS[command.action])) is None:
            raise RefusedError("No procedure is under way")
        steps: dict[Step, Callable[[], str]] = {
            "core": lambda: self._press(command),
            "amend": lambda: self._amend(command),
            "first mark": lambda: self._first_mark(command),
            "close": lambda: self._close("complete", by_staff=True),
            "part": self._part,
            "take back": self._take_back,
            "reopen": self._confirm_after_the_end,
            "opt out": self._opt_out,
        }
        reply = steps[step]()
        self._keep_pause()
        return reply

    def stop(self, ending: Ending) -> None:
        """Leaves or ends the procedure when the service or its source stops.

        With the ending "open", the next start resumes it.
        """
        if not self.under_way and self._found_a_polyp():
            self._start()
        if self.under_way and ending == "open":
            self._publish(self.current, self.current.pipeline.tick(self._time - self.current.origin), at_once=True)
            log.info("Procedure left open at %.1f s", self.current.about.seconds)
        elif self.under_way:
            self._close(ending, by_staff=False)
            self._keep_pause()

    def _follow(self, result: FrameResult) -> FrameResult:
        procedure = self.current
        if self.under_way:
            if any(isinstance(event, Doubted | Confirmed) for event in result.events):
                self._opting_out = False
            self._publish(procedure, result)
        else:
            if result.events:
                procedure.held.append(FrameResult(result.time, events=result.events, views=result.views))
            if self.latest:
                self._show(self.latest, self.latest.pipeline.wait(self._time - self.latest.origin))
        step = STEPS[self.phase].get(trigger) if (trigger := self._trigger()) else None
        if step == "start":
            self._start()
        elif step == "close":
            self._close("interrupted" if procedure.interrupted else "complete", by_staff=False)
        elif not self.under_way and self._false_start():
            self._still_in &= result.frozen and result.picture is not None
            self._begin_afresh()
        self._keep_pause()
        return result

    def _trigger(self) -> Trigger | None:
        absence, waited = self.current.absence, self._time - self.current.origin
        if self.under_way:
            return "3 minutes out" if absence.seconds >= END_SECONDS else None
        if not self._still_in:
            entered = absence.mucosa_for >= START_SECONDS or self._found_a_polyp()
        else:
            # An opt-out is for the next patient, so this one's way out must not use it up.
            stayed = absence.inside_for >= RESTART_SECONDS and not self._opting_out
            entered = stayed or (self._found_a_polyp() and (waited >= REGRET_SECONDS or self._false_start()))
        return "scope in" if entered else None

    def _found_a_polyp(self) -> bool:
        """Returns whether the core has seen a polyp, other than the one that was in view when the
        last procedure ended.
        """
        least = START_SECONDS if self._still_in else 0.0
        return any(sighting.latest.start >= least for sighting in self.current.gallery.sightings.values())

    def _false_start(self) -> bool:
        return self.current.absence.seconds >= FALSE_START_SECONDS and not self.current.absence.inside_for

    def _start(self) -> None:
        procedure, elapsed = self.current, self._time - self.current.origin
        self._handover = self.latest.handover(0) if self.latest and self.latest.journal else None
        procedure.number = self.latest.number + 1 if self.latest else 1
        now = wall_clock()
        procedure.about.started = now - timedelta(seconds=int(elapsed)) if now else None
        if self._opting_out:
            procedure.journal, procedure.held = None, [procedure.pipeline.pause(True)]
        self.latest, self._still_in, self._opting_out = procedure, False, False
        self._seal.renew()
        log.info("Procedure started")
        for result in procedure.held:
            self._publish(procedure, result)
        procedure.held = []
        self._publish(procedure, FrameResult(elapsed), at_once=True)

    def _close(self, ending: Ending, by_staff: bool) -> str:
        procedure, doubts = self.current, self.current.gallery.doubts
        self._still_in = may_take_back = by_staff and not doubts.asking
        self._take_back_until = self._time + DOUBT_SECONDS - procedure.absence.seconds if may_take_back else -math.inf
        self._handover_until = self._time + HANDOVER_SECONDS
        self._opting_out &= doubts.awaits_return(doubts.latest)  # pressed once this patient had gone
        self._seal.renew()
        result = procedure.pipeline.end(self._time - procedure.origin, by_staff)
        procedure.about.seconds, procedure.about.ending = round(result.time, 3), ending
        self._publish(procedure, result)
        log.info("Procedure ended at %.1f s", result.time)
        self._begin_afresh()
        give_back_memory()
        return "Procedure ended"

    def _part(self) -> str:
        """Carries out an `end` that answers "Same patient?" with the scope already in the next one, whose procedure
        goes on.
        """
        procedure = self.current
        if not procedure.journal:
            return self._close("complete", by_staff=True)
        self._seal.renew()
        self._publish(procedure, procedure.pipeline.part())
        if procedure.gallery.presses.paused and not self._opting_out:
            self._publish(procedure, procedure.pipeline.pause(False))
        self._handover, self._handover_until = procedure.handover(1), self._time + HANDOVER_SECONDS
        return "Procedure ended. The next one is under way"

    def _press(self, command: Command) -> str:
        procedure, doubts = self.current, self.current.gallery.doubts
        if command.action in (Action.pause, Action.undo) and not procedure.journal:
            raise RefusedError(KEPT_OUT)
        if command.action == Action.confirm and not doubts.asking and not self.handover:
            raise RefusedError("Nothing to confirm")  # a stray press must not join two patients long after
        result = procedure.pipeline.apply(command)
        if command.action == Action.undo:  # it may have brought a doubt back
            self._seal.renew()
        elif command.action == Action.confirm:
            self._handover = None
        elif command.action == Action.pause:
            self._opting_out = doubts.awaits_return(doubts.latest)
        self._opting_out &= procedure.gallery.presses.paused
        return self._follow(result).reply

    def _first_mark(self, command: Command) -> str:
        if self._opting_out:
            raise RefusedError("Paused: no picture is kept")
        self.current.held.append(result := self.current.pipeline.apply(command))
        self._start()
        return result.reply

    def _amend(self, command: Command) -> str:
        assert self.latest
        self._publish(self.latest, result := self.latest.pipeline.apply(command))
        return result.reply

    def _take_back(self) -> str:
        assert self.latest
        if not isinstance(self.latest.gallery.presses.last, Ended):
            return self._amend(Command(Action.undo))
        self._reopen()
        return "Undone: the procedure goes on"

    def _confirm_after_the_end(self) -> str:
        procedure = self._reopen()
        doubts = procedure.gallery.doubts
        if doubts.awaits_return(doubts.latest):
            self._publish(procedure, procedure.pipeline.apply(Command(Action.confirm)))
        procedure.absence.seconds = 0.0
        return "Same patient confirmed: the procedure goes on"

    def _reopen(self) -> Procedure:
        procedure = self.latest
        assert procedure
        self._scope.move_clock(self.current.origin - procedure.origin)
        self.current, procedure.about.ending, self._handover = procedure, "open", None
        self._seal.renew()
        self._publish(procedure, procedure.pipeline.reopen(self._time - procedure.origin))
        if self._opting_out and not procedure.gallery.presses.paused:
            self._publish(procedure, procedure.pipeline.pause(True))
        self._opting_out = False
        log.info("Procedure reopened")
        return procedure

    def _opt_out(self) -> str:
        self._opting_out = not self._opting_out
        self._begin_afresh()
        return f"The next procedure will {'not ' if self._opting_out else ''}be recorded"

    def _recover(self, recovered: Recovered) -> None:
        procedure, past = Procedure.recovered(self._models, self._scope, recovered)
        self.latest = self.current = procedure
        self._show(procedure, past)
        self._seal.renew()
        open_sightings = (sighting.latest for sighting in procedure.gallery.sightings.values())
        endings = [sighted.model_copy(update={"ended": True}) for sighted in open_sightings if not sighted.ended]
        self._publish(procedure, replace(past, events=procedure.gallery.change(*endings).events, views={}))
        procedure.interrupted = True
        if recovered.down_for is None:
            procedure.amendable = False
            self._close("interrupted", by_staff=False)
        else:
            log.info("Resuming %s after %.1f s", procedure.code, recovered.down_for)
            self.tick(0.0)

    def _begin_afresh(self) -> None:
        self._scope.move_clock(self.current.origin - self._time)
        self.current = Procedure.fresh(self._models, self._scope, origin=self._time)

    def _publish(self, procedure: Procedure, result: FrameResult, at_once: bool = False) -> None:
        procedure.follow(result)
        if procedure.journal and (at_once or result.events or uptime() - self._beat >= HEARTBEAT_SECONDS):
            self._beat = uptime()
            procedure.beat(self._seal.word)
            self._recorder.add(procedure.journal, procedure.about, result.events, result.views)
        for event in result.events:
            if procedure.journal and not isinstance(event, Sighted):
                log.info("Event %s", event.model_dump_json())
        self._show(procedure, result)

    def _keep_pause(self) -> None:
        if self.pause != self._kept_pause:
            self._kept_pause = self.pause
            self._recorder.keep_pause(self.pause)
