"""A short tone, through the monitor's sound, when a marked polyp comes back or possibly does."""

import logging
import math
from contextlib import suppress
from queue import Full, Queue
from threading import Thread

from edge_app.common.errors import ProductError
from edge_app.reid.gallery.events import Matched, Suggested
from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.result import FrameResult
from edge_app.tower.health import Health
from edge_app.video.output.speaker import Speaker

log = logging.getLogger(__name__)
PITCHES = {"matched": 880, "suggested": 587}  # Hz. "Possibly" is the lower one
QUIET_SECONDS = 10.0  # a polyp that is being worked on comes and goes all the time


class Tones:
    def __init__(self, sink: str | None, health: Health) -> None:
        """Without a `sink` it is silent."""
        self._speaker, self._health = Speaker(sink) if sink else None, health
        self._last_back: dict[tuple[int, str], float] = {}
        self._gallery: Gallery | None = None
        self._pitches: Queue[int | None] = Queue(2)
        self._thread = Thread(target=self._work, name="tones", daemon=True)

    def __enter__(self) -> "Tones":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(Full):
            self._pitches.put(None, timeout=1)
            self._thread.join(1)

    def follow(self, gallery: Gallery, result: FrameResult) -> None:
        if gallery is not self._gallery:
            self._gallery, self._last_back = gallery, {}
        in_view = {shown.sighting for shown in result.shown}
        for event in result.events:
            if not (isinstance(event, Matched | Suggested) and event.polyp and event.sighting in in_view):
                continue
            if gallery.status(event.polyp) == "marked":
                quiet_for = event.time - self._last_back.get((event.polyp, event.kind), -math.inf)
                self._last_back[event.polyp, event.kind] = event.time
                if self._speaker and quiet_for >= QUIET_SECONDS:
                    log.info("Tone for polyp %d", event.polyp)
                    with suppress(Full):  # a tone that comes late would mislead
                        self._pitches.put_nowait(PITCHES[event.kind])

    def _work(self) -> None:
        while self._speaker and (pitch := self._pitches.get()):
            try:
                self._speaker.play(pitch)
                self._health.report("sound", None)
            except ProductError as error:
                self._health.report("sound", f"No sound: {error}")
