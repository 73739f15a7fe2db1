"""One connection to a live source, read as a recording."""

from collections.abc import Generator

from edge_app.common.errors import InputError
from edge_app.frames.host import HostFrame
from edge_app.video.camera import Camera
from edge_app.video.signal import SignalError


class LiveRecording:
    def __init__(self, camera: Camera, rate: float) -> None:
        self._camera, self.rate = camera, rate
        self.expected: int | None = None
        self.frames = self.damaged = 0
        self.broken = False

    def __iter__(self) -> Generator[tuple[int, HostFrame], None, None]:
        start, cause = None, "it sent no frames"
        try:
            for frame in self._camera.frames():
                start = frame.time if start is None else start
                frame.time, self.frames = frame.time - start, self.frames + 1
                yield self.frames, frame
        except SignalError as error:
            self.broken, cause = True, str(error)
        if not self.frames:
            raise InputError(f"Cannot read the live source: {cause}. Check its address or cable.")
