"""The tower's frames, read in their own thread. A slow frame is caught up on, and a longer backlog is dropped."""

import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Condition, Event, Thread
from time import monotonic
from typing import NamedTuple

from edge_app.common.errors import InputError
from edge_app.frames.host import HostFrame
from edge_app.reid.pipeline import SILENCE_SECONDS
from edge_app.video.capture.camera import Camera, CaptureSettings, is_live
from edge_app.video.capture.signal import SignalError
from edge_app.video.source import Recording, open_recording

log = logging.getLogger(__name__)
RETRY_SECONDS = 0.2
# A frame with a kept view takes several frames' time, and the next few make up for it. Any later, boxes would lag.
BACKLOG_SECONDS = 0.07


class Arrival(NamedTuple):
    frame: HostFrame
    at: float  # on the monotonic clock
    damaged: int  # frames, since the last one that was taken
    dropped: int


class Feed:
    def __init__(self, source: str, capture: CaptureSettings, paced: bool) -> None:
        self.camera = Camera(source, capture) if is_live(source) else None
        self._path = Path(source)
        with self._unnamed():
            self.recording = None if self.camera else open_recording(self._path, capture=capture)
        self.lossless = not paced and not self.camera
        self.dropped = 0
        self._changed, self._stop = Condition(), Event()
        self._waiting: deque[Arrival] = deque()
        self._finished = False
        self._error: Exception | None = None
        self._time, self._at = 0.0, monotonic()  # of the last frame
        self._told, self._offset = -1.0, 0.0  # the latest time that `silence` has given, and what that has added

    def __enter__(self) -> "Feed":
        self._at = monotonic()
        # A daemon, because a card or a pipe can block for ever.
        self._thread = Thread(target=self._read, name="feed", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        with self._changed:
            self._changed.notify_all()
        self._thread.join(1.5)

    def take(self, timeout: float) -> Arrival | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._finished, timeout)
            arrival = self._waiting.popleft() if self._waiting else None
            self._changed.notify_all()
        if not arrival and self._error:
            with self._unnamed():
                raise self._error
        return arrival

    @property
    def ended(self) -> bool:
        return self._finished and not self._waiting and not self._error

    def silence(self) -> float | None:
        """Returns the source's time now, if the signal is lost. Every later frame comes after it."""
        with self._changed:
            waited = monotonic() - self._at
            if self.lossless or self._waiting or waited < SILENCE_SECONDS:
                return None
            self._told = self._time + waited
            return self._told

    @contextmanager
    def _unnamed(self) -> Iterator[None]:
        """Takes the source's name out of errors, which reach the journal.

        A file's name may be a patient's, and a mistyped address holds its password.
        """
        try:
            yield
        except InputError as error:
            raise InputError(str(error).replace(str(self._path), "the config's source")) from None

    def _read(self) -> None:
        try:
            frames = self._reconnected(self.camera) if self.camera else self._played(self.recording)
            for frame, damaged in frames:
                if self._stop.is_set():
                    break
                self._put(frame, damaged)
        except Exception as error:
            self._error = error
        with self._changed:
            self._finished = True
            self._changed.notify_all()

    def _put(self, frame: HostFrame, damaged: int) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not (self.lossless and self._waiting) or self._stop.is_set())
            self._offset = max(self._offset, self._told + 1e-3 - frame.time)
            frame.time += self._offset
            self._time, self._at, dropped = frame.time, monotonic(), 0
            if self._waiting and frame.time - self._waiting[0].frame.time > BACKLOG_SECONDS:
                damaged += sum(skipped.damaged for skipped in self._waiting)
                dropped = sum(1 + skipped.dropped for skipped in self._waiting)
                self.dropped += len(self._waiting)
                self._waiting.clear()
            self._waiting.append(Arrival(frame, self._at, damaged, dropped))
            self._changed.notify_all()

    def _played(self, recording: Recording | None) -> Iterator[tuple[HostFrame, int]]:
        start, last = None, 0
        for number, frame in recording or ():
            start = monotonic() - frame.time if start is None else start
            if not self.lossless:
                self._stop.wait(start + frame.time - monotonic())
            yield frame, number - last - 1
            last = number

    def _reconnected(self, camera: Camera) -> Iterator[tuple[HostFrame, int]]:
        reported: set[str] = set()  # each cause once, however long the outage
        while not self._stop.is_set():
            try:
                for count, frame in enumerate(camera.frames()):
                    if not count:
                        log.info("Capturing %dx%d through %s", *frame.size, camera.driver)
                        reported.clear()
                    yield frame, 0
            except SignalError as error:
                if str(error) not in reported:
                    log.warning("The source gives no frames: %s", error)
                reported.add(str(error))
            self._stop.wait(RETRY_SECONDS)
