"""The overlay as a stored video."""

from collections import deque
from collections.abc import Callable

from edge_app.frames.frame import Frame, Image
from edge_app.overlay.renderer import Renderer, Staged, stage
from edge_app.reid.pipeline import FrameResult
from edge_app.reid.scope import Redaction

DELAY_SECONDS = 0.8


class Film:
    """Runs a little behind the core: an inset or a line of text is only known once the picture has moved past it."""

    def __init__(self, write: Callable[[Image, float], None]) -> None:
        self._write = write
        self._renderer = Renderer()
        self._delayed: deque[tuple[Staged | None, FrameResult, str]] = deque()
        self._redaction: Redaction | None = None

    def add(self, frame: Frame | None, result: FrameResult) -> None:
        absent = "Not inside the body: picture not stored" if frame else "Damaged frame"
        self._delayed.append((stage(frame, result) if frame else None, result, absent))
        self._redaction = result.redaction or self._redaction
        while self._delayed[0][1].time < result.time - DELAY_SECONDS:
            self._write_oldest()

    def finish(self) -> None:
        while self._delayed:
            self._write_oldest()

    def _write_oldest(self) -> None:
        staged, result, absent = self._delayed.popleft()
        if staged and result.redaction:
            result.redaction.apply(*staged)
            if self._redaction and self._redaction.picture.screen == result.redaction.picture.screen:
                self._redaction.apply(*staged)
        self._write(self._renderer.draw(staged, result, absent), result.time)
