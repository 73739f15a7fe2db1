"""The main loop: frames and presses in; the overlay, the record and the status out."""

import logging
from collections.abc import Callable
from dataclasses import replace
from threading import Event
from typing import NamedTuple

from edge_app.common.errors import InputError
from edge_app.inference.backend import Models
from edge_app.overlay.scene import Scene, State, state_of
from edge_app.reid.controls.commands import Command, RefusedError
from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.result import FrameResult
from edge_app.reid.scope.scope import Scope, ScopeSettings
from edge_app.reid.tracking.finder import ViewportImage
from edge_app.tower.command_queue import CommandQueue
from edge_app.tower.control import Message
from edge_app.tower.display import Display
from edge_app.tower.health import Health
from edge_app.tower.procedures.lifecycle import Lifecycle
from edge_app.tower.procedures.procedure import Procedure
from edge_app.tower.procedures.recorder import Recorder
from edge_app.tower.procedures.seal import Seal
from edge_app.tower.tone import Tones
from edge_app.video.feed import Arrival, Feed

log = logging.getLogger(__name__)
TURN_SECONDS = 0.1
FULL = "Too many polyps: no more numbers until the procedure ends"
IN_USE = "A procedure is under way. Wait for its end, or run 'polyp-reid ctl end'"


class Outputs(NamedTuple):
    recorder: Recorder
    display: Display
    tones: Tones
    health: Health


class Service:
    def __init__(self, models: Models, scope: ScopeSettings, feed: Feed, seal: Seal, outputs: Outputs) -> None:
        self._models, self._feed = models, feed
        self._recorder, self._display, self._tones, self._health = outputs
        self.lifecycle = Lifecycle(models, Scope(scope), self._recorder, seal, self._follow)
        self.commands = CommandQueue(self.status)
        self.pedals: Callable[[], list[str]] = list
        self._state: State = "waiting"
        self._latest = FrameResult(0.0)  # of the procedure that the display shows
        self._phase, self._pause = self.lifecycle.phase, self.lifecycle.pause
        self._frames, self._time = 0, 0.0
        self._procedure: Message | None = None

    def run(self, stop: Event) -> bool:
        """Runs the main loop.

        Returns whether it has only made way for maintenance. A core that has failed in mid-frame knows more than the
        record, so it is not asked again.
        """
        while not stop.is_set() and not self._feed.ended:
            self._health.progress()  # waiting for a signal is progress too
            self._recorder.watch()
            self.commands.serve(self.lifecycle.apply)
            if self.commands.maintenance.granted(IN_USE if self.lifecycle.under_way else None):
                return True
            if arrival := self._feed.take(TURN_SECONDS):
                self._step(arrival)
            elif (time := self._feed.silence()) is not None:
                self._draw("no signal", time, self.lifecycle.tick(time))
        if self._feed.ended:
            broken = self._feed.recording and self._feed.recording.broken
            self.lifecycle.stop("broken" if broken else "complete")
        else:
            self.lifecycle.stop("open")
        if self._feed.ended and self.lifecycle.latest:
            self._draw("waiting", self._time + TURN_SECONDS, FrameResult(0.0))
        return False

    def stand_by(self, stop: Event) -> None:
        """Refuses presses, and keeps the screen and the watchdog going, until the maintenance is over."""

        def refuse(_: Command) -> str:
            raise RefusedError("The tower is paused for maintenance")

        def turn() -> None:
            self._health.progress()
            self.commands.serve(refuse)
            self._state, self._time = "maintenance", self._time + TURN_SECONDS
            self._display.show(Scene(FrameResult(0.0), self._state, faults=self._health.faults()), self._time)

        self.commands.maintenance.hold(stop, turn)

    def status(self) -> Message:
        """Returns what `ctl status` prints. Any thread may ask, whether the loop runs or not."""
        stalled = self._health.stalled()
        return {
            "state": "fault" if stalled else self._state,
            "phase": self._phase,
            "pause": self._pause,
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
        time, viewport = arrival.frame.time, self._display.viewport
        try:
            result = self.lifecycle.step(arrival.frame, arrival.damaged, arrival.dropped, viewport)
        except InputError:
            if not self._feed.camera:
                raise
            # The tower may go back to the resolution that the config was written for.
            self._health.report("picture", "The setting scope.picture does not fit this signal")
            return self._draw("fault", time, self.lifecycle.tick(time))
        self._health.report("picture", None)
        self._frames += 1
        self._health.frame_done()
        state = state_of(result) if self.lifecycle.under_way else "waiting"
        if self.lifecycle.pause:
            state = "paused"
        self._draw(state, time, result, result.viewport_image if state in ("live", "frozen") else None, arrival.at)

    def _follow(self, procedure: Procedure, result: FrameResult) -> None:
        """Events go to the display at once and in order. The picture follows in `_draw`."""
        self._latest = FrameResult(result.time, highlighted=result.highlighted, chosen=result.chosen)
        if result.events:
            self._tones.follow(procedure.gallery, result)
            news = FrameResult(result.time, events=result.events, views=result.views)
            self._display.show(Scene(news, self._state, procedure=procedure.number), None)

    def _draw(
        self,
        state: State,
        time: float,
        result: FrameResult,
        viewport_image: ViewportImage | None = None,
        arrived: float | None = None,
    ) -> None:
        if state != self._state and "no signal" in (state, self._state):
            log.info("Signal lost" if state == "no signal" else "Signal found")
        lifecycle, latest, under_way = self.lifecycle, self.lifecycle.latest, self.lifecycle.under_way
        self._state, self._time, self._phase, self._pause = state, time, lifecycle.phase, lifecycle.pause
        self._health.report("gallery", FULL if lifecycle.current.gallery.full else None)
        # The redaction goes too, because it holds on to the whole frame.
        shown = replace(result, viewport_image=None, redaction=None, events=[], views={}) if under_way else self._latest
        scene = Scene(shown, state, viewport_image, faults=self._health.faults(), message=self.commands.message())
        if lifecycle.pause in ("kept-out", "keep-next-out"):
            scene = replace(scene, kept_out="This" if lifecycle.pause == "kept-out" else "The next")
        if latest:
            scene = replace(
                scene,
                procedure=latest.number,
                record=latest.code,
                started=latest.about.started,
                last_inside=latest.about.last_inside,
                ended=not under_way,
                handover=lifecycle.handover,
            )
            self._procedure = _described(latest.gallery, scene)
        self._display.show(scene, time, arrived)


def _described(gallery: Gallery, scene: Scene) -> Message:
    """Returns the procedure, as `ctl status` gives it."""
    highlighted = gallery.sightings.get(scene.result.highlighted or 0)
    polyps = (polyp for polyp, first in sorted(gallery.firsts.items()) if not gallery.handed_over(first))
    return {
        "record": scene.record or None,
        "under_way": not scene.ended,
        "seconds": round((gallery.presses.ended or scene.result.time) - gallery.doubts.part_start, 1),
        "confirm_patient": gallery.doubts.asking and not scene.ended,
        "polyps": [{"id": polyp, "status": gallery.status(polyp)} for polyp in polyps],
        "in_view": [box.polyp for box in scene.result.shown],
        "highlighted": highlighted and highlighted.polyp,
        "possibly": highlighted and highlighted.possibly,
        "handover": scene.handover and scene.handover._asdict(),
    }
