"""One connection to a live source, read as a recording."""

from collections.abc import Generator
from contextlib import closing, suppress
from queue import Empty, Queue
from threading import Event, Thread

from edge_app.common.errors import InputError
from edge_app.frames.host import HostFrame
from edge_app.video.capture.camera import Camera
from edge_app.video.capture.signal import SignalError

TURN_SECONDS = 0.1


class LiveRecording:
    """A live source as a recording.

    It reads in a thread that it can leave behind, because nothing interrupts a read from a silent pipe.
    """

    def __init__(self, camera: Camera, rate: float, stop: Event) -> None:
        self._camera, self.rate, self._stop = camera, rate, stop
        self.expected: int | None = None
        self.frames = self.damaged = 0
        self.broken = False

    def __iter__(self) -> Generator[tuple[int, HostFrame], None, None]:
        start, cause = None, "it sent no frames"
        try:
            with closing(self._arrivals()) as frames:
                for frame in frames:
                    start = frame.time if start is None else start
                    frame.time, self.frames = frame.time - start, self.frames + 1
                    yield self.frames, frame
        except SignalError as error:
            self.broken, cause = True, str(error)
        if not self.frames and self._stop.is_set():
            raise KeyboardInterrupt
        if not self.frames:
            raise InputError(f"Cannot read the live source: {cause}. Check its address or cable.")

    def _arrivals(self) -> Generator[HostFrame, None, None]:
        arrived: Queue[HostFrame | Exception | None] = Queue(1)
        over = Event()
        (reader := Thread(target=self._read, args=(arrived, over), name="live source", daemon=True)).start()
        try:
            while not self._stop.is_set():
                try:
                    item = arrived.get(timeout=TURN_SECONDS)
                except Empty:
                    continue
                if isinstance(item, Exception):
                    raise item
                if item is None:
                    return
                yield item
        finally:
            over.set()
            with suppress(Empty):
                arrived.get_nowait()  # it may be waiting for room
            reader.join(1)

    def _read(self, arrived: "Queue[HostFrame | Exception | None]", over: Event) -> None:
        ending = None
        try:
            with closing(self._camera.frames()) as frames:
                for frame in frames:
                    if not over.is_set():
                        arrived.put(frame)
                    if over.is_set():
                        return
        except Exception as error:  # it is raised again in the thread that takes the frames
            ending = error
        arrived.put(ending)
