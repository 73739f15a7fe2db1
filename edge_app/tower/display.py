"""Draws the overlay in a thread of its own, which goes on, and says so, when the core does not."""

import logging
from collections.abc import Callable
from dataclasses import replace
from queue import Empty, Queue
from threading import Thread
from time import monotonic
from typing import NamedTuple

import av

from edge_app.common.errors import DeviceError, ProductError
from edge_app.config.schema import Config
from edge_app.overlay.renderer import Renderer
from edge_app.overlay.scene import LAYOUTS, SIZE, Scene
from edge_app.reid.result import FrameResult
from edge_app.tower.health import Health
from edge_app.tower.overlay_video import OverlayVideo
from edge_app.video.output.screen import GstScreen

log = logging.getLogger(__name__)
IDLE_SECONDS = 0.1
RETRY_SECONDS, HUNG_SECONDS, GIVE_UP_SECONDS = 2.0, 3.0, 10.0
BACKLOG = 8  # pictures. Beyond it scenes keep their events, but not their pixels


class Queued(NamedTuple):
    scene: Scene
    time: float | None  # on the source's clock; None if it is only to be followed
    arrived: float | None = None  # when its frame did


class Display:
    def __init__(self, config: Config, health: Health, lossless: bool) -> None:
        layout, wanted = LAYOUTS[config.layout], config.display != "none"
        self.viewport = layout.viewport(stored=config.display_may_store) if wanted else None
        self._health, self._lossless, self._file = health, lossless, config.display_file
        self._screen = GstScreen(config.display, SIZE) if wanted and not self._file else None
        self._renderer, self._failed = Renderer(layout), -RETRY_SECONDS
        self._queue: Queue[Queued | None] = Queue(BACKLOG if lossless else 0)
        self._video = OverlayVideo(self._file) if self._file else None
        self._turned = monotonic()  # when its thread last came round
        self._thread = Thread(target=self._work, name="display", daemon=True)

    def __enter__(self) -> "Display":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._queue.put(None)
        self._thread.join(10)

    def show(self, scene: Scene, time: float | None, arrived: float | None = None) -> None:
        behind = not self._lossless and self._queue.qsize() >= BACKLOG
        stuck_for = monotonic() - self._turned if behind else 0.0
        if self._screen and stuck_for > GIVE_UP_SECONDS:  # only a new process takes its old picture off the screen
            raise DeviceError("The display does not answer. Check its cable.")
        hung = stuck_for > HUNG_SECONDS
        self._health.report("drawing", "The display does not answer" if hung else None)
        if hung and not scene.result.events:  # or they would pile up for as long as it hangs
            return
        if behind:
            scene, time = replace(scene, viewport_image=None), None
        self._queue.put(Queued(scene, time, arrived))

    def _work(self) -> None:
        last, last_time, last_at = Scene(FrameResult(0.0), "waiting"), 0.0, monotonic()
        while True:
            self._turned = monotonic()
            try:
                queued = self._queue.get(timeout=IDLE_SECONDS)
            except Empty:
                if not self._health.stalled() or self._lossless:
                    continue
                # Neither the last picture nor its boxes may pass for live.
                stale = replace(
                    last, result=FrameResult(last.result.time), state="fault", viewport_image=None, message=""
                )
                queued = Queued(replace(stale, faults=self._health.faults()), last_time + monotonic() - last_at)
            else:
                if queued is None:
                    break
                last, last_time, last_at = queued.scene, queued.time or last_time, monotonic()
                self._health.stalled()
            behind = not self._lossless and self._queue.qsize() > 1
            self._guarded(lambda: self._draw(queued._replace(time=None) if behind else queued))  # noqa: B023
        self._guarded(self._close)

    def _draw(self, queued: Queued) -> None:
        if self.viewport:
            self._renderer.follow(queued.scene)
        if self.viewport and queued.time is not None and monotonic() - self._failed >= RETRY_SECONDS:
            image = self._renderer.draw(queued.scene)
            if self._video:
                self._video.write(image, queued.time)
            elif self._screen:
                self._screen.show(image)
            if monotonic() - self._failed >= 2 * RETRY_SECONDS:
                self._health.report("display", None)
        if queued.arrived is not None and queued.time is not None:
            self._health.frame_shown(queued.arrived)

    def _close(self) -> None:
        if output := self._video or self._screen:
            output.close()

    def _guarded(self, work: Callable[[], None]) -> None:
        """Does the work, and reports a failure as a fault, so that a display that fails does not stop the record."""
        try:
            work()
        except (ProductError, OSError, av.FFmpegError) as error:
            self._failed = monotonic()
            self._health.report("display", f"The display has failed: {getattr(error, 'strerror', error)}")
