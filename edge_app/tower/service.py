"""The main loop: frames and presses in; the overlay, the record and the status out."""

import logging
from collections.abc import Callable
from dataclasses import replace
from threading import Event

from edge_app.common.errors import InputError
from edge_app.inference.backend import Models
from edge_app.overlay.scene import STAGE_SIZE, Scene, State, state_of
from edge_app.reid.controls.commands import Command, RefusedError
from edge_app.reid.result import FrameResult
from edge_app.reid.scope.scope import Scope, ScopeSettings
from edge_app.reid.tracking.finder import Staged
from edge_app.tower.control import Message
from edge_app.tower.desk import Desk
from edge_app.tower.display import Display
from edge_app.tower.health import Health
from edge_app.tower.lifecycle import Lifecycle, Procedure
from edge_app.tower.recorder import Recorder
from edge_app.video.feed import Arrival, Feed

log = logging.getLogger(__name__)
TURN_SECONDS = 0.1
FULL = "Too many polyps: no more numbers until the procedure ends"
IN_USE = "A procedure is under way. Wait for its end, or run 'polyp-reid ctl end'"


class Service:
    def __init__(
        self, models: Models, scope: ScopeSettings, feed: Feed, recorder: Recorder, display: Display, health: Health
    ) -> None:
        self._models, self._feed, self._recorder, self._display, self._health = models, feed, recorder, display, health
        self.lifecycle = Lifecycle(models, Scope(scope), recorder, self._follow)
        self.desk = Desk(self.status)
        self.pedals: Callable[[], list[str]] = list
        self._state: State = "waiting"
        self._latest = FrameResult(0.0)  # of the procedure that the display shows
        self._frames, self._time = 0, 0.0
        self._procedure: Message | None = None

    def run(self, stop: Event) -> bool:
        """Whether it has only made way for maintenance.

        A core that has failed in mid-frame knows more than the record, so it is not asked again.
        """
        while not stop.is_set() and not self._feed.ended:
            self._health.progress()  # waiting for a signal is progress too
            self._recorder.watch()
            self.desk.serve(self.lifecycle.apply)
            if self.desk.maintenance.granted(IN_USE if self.lifecycle.under_way else None):
                return True
            if arrival := self._feed.take(TURN_SECONDS):
                self._step(arrival)
            elif (time := self._feed.silence()) is not None:
                self._draw("no signal", time, self.lifecycle.tick(time))
        broken = self._feed.recording and self._feed.recording.broken
        self.lifecycle.end(("broken" if broken else "complete") if self._feed.ended else "open")
        if self._feed.ended and self.lifecycle.latest:
            self._draw("waiting", self._time + TURN_SECONDS, FrameResult(0.0))
        return False

    def stand_by(self, stop: Event) -> None:
        """Until the maintenance is over."""

        def refuse(_: Command) -> str:
            raise RefusedError("The tower is paused for maintenance")

        def turn() -> None:
            self._health.progress()
            self.desk.serve(refuse)
            self._state, self._time = "maintenance", self._time + TURN_SECONDS
            self._display.show(Scene(FrameResult(0.0), self._state, faults=self._health.faults()), self._time)

        self.desk.maintenance.hold(stop, turn)

    def status(self) -> Message:
        """For any thread, whether the loop runs or not."""
        stalled = self._health.stalled()
        return {
            "state": "fault" if stalled else self._state,
            "faults": self._health.faults(),
            "procedure": self._procedure,
            "frames": self._frames,
            "dropped": self._feed.dropped,
            **self._health.figures(),
            "stages_ms": self._models.timer.figures(),
            "capture": self._feed.camera.driver if self._feed.camera else "file",
            "pedals": self.pedals(),
            "backend": self._models.backend,
            "bundle": self._models.bundle.hash,
        }

    def _step(self, arrival: Arrival) -> None:
        time, stage = arrival.frame.time, STAGE_SIZE if self._display.wanted else None
        try:
            result = self.lifecycle.step(arrival.frame, arrival.damaged, arrival.dropped, stage)
        except InputError:
            if not self._feed.camera:
                raise
            # The tower may go back to the resolution that the config was written for.
            self._health.report("picture", "The setting scope.picture does not fit this signal")
            return self._draw("fault", time, self.lifecycle.tick(time))
        self._health.report("picture", None)
        self._frames += 1
        self._health.frame_done()
        under_way = self.lifecycle.under_way
        state = "waiting" if not under_way else "paused" if self.lifecycle.current.pipeline.paused else state_of(result)
        self._draw(state, time, result, result.staged if state in ("live", "frozen") else None, arrival.at)

    def _follow(self, procedure: Procedure, result: FrameResult) -> None:
        """Events go to the display at once and in order. The picture follows in `_draw`."""
        self._latest = FrameResult(result.time)
        if result.events:
            news = FrameResult(result.time, events=result.events, views=result.views)
            self._display.show(Scene(news, self._state, procedure=procedure.number), None)

    def _draw(
        self, state: State, time: float, result: FrameResult, staged: Staged | None = None, arrived: float | None = None
    ) -> None:
        if state != self._state and "no signal" in (state, self._state):
            log.info("Signal lost" if state == "no signal" else "Signal found")
        self._state, self._time, latest, under_way = state, time, self.lifecycle.latest, self.lifecycle.under_way
        self._health.report("gallery", FULL if self.lifecycle.current.pipeline.gallery.full else None)
        shown = replace(result, staged=None, events=[], views={}) if under_way else self._latest
        scene = Scene(shown, state, staged, faults=self._health.faults(), message=self.desk.message())
        if latest:
            scene = replace(scene, procedure=latest.number, record=latest.entry.code, ended=not under_way)
            gallery = latest.pipeline.gallery
            self._procedure = {
                "record": latest.entry.code or None,
                "under_way": under_way,
                "seconds": round(shown.time, 1),
                "confirm_patient": bool(gallery.doubts) and under_way,
                "polyps": [{"id": polyp, "status": gallery.status(polyp)} for polyp in gallery.firsts],
                "in_view": [box.polyp for box in shown.shown],
            }
        self._display.show(scene, time, arrived)
