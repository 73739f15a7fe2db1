"""The overlay as video files. A file that fails is followed by another, and none is ever written over."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

import av

from edge_app.frames.frame import Image
from edge_app.overlay.scene import SIZE
from edge_app.video.output.writer import video_writer

RATE = 30
LEAST_BYTES = 4096  # a failed file that is smaller holds no picture, and a full disk would gather thousands


class OverlayVideo:
    def __init__(self, name: Path) -> None:
        self._name, self._stack = name, ExitStack()
        self._write: Callable[[Image, float], None] | None = None
        self._begin()  # a folder that cannot be used is refused here, and not at the first picture

    def write(self, image: Image, time: float) -> None:
        try:
            (self._write or self._begin())(image, time)
        except (OSError, av.FFmpegError):
            with suppress(OSError, av.FFmpegError):
                self.close()
            with suppress(OSError):
                if self._path.stat().st_size < LEAST_BYTES:
                    self._path.unlink()
            raise

    def close(self) -> None:
        self._write = None
        self._stack.close()

    def _begin(self) -> Callable[[Image, float], None]:
        names = (self._name.with_stem(f"{self._name.stem}-{n}") if n > 1 else self._name for n in count(1))
        self._path = next(name for name in names if not name.exists())
        self._path.touch()
        self._write = self._stack.enter_context(video_writer(self._path, SIZE, RATE, fragmented=True))
        return self._write
