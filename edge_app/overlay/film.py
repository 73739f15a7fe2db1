"""The overlay as a stored video."""

from collections import deque
from collections.abc import Callable

from edge_app.frames.frame import Image
from edge_app.overlay.renderer import Renderer
from edge_app.overlay.scene import Scene
from edge_app.reid.scope.redaction import Redaction

DELAY_SECONDS = 0.8


class Film:
    """Runs a little behind the core: an inset or a line of text is only known once the picture has moved past it."""

    def __init__(self, write: Callable[[Image, float], None]) -> None:
        self._write = write
        self._renderer = Renderer()
        self._delayed: deque[tuple[Scene, float | None]] = deque()
        self._redaction: Redaction | None = None

    def add(self, scene: Scene, time: float | None) -> None:
        """Without a `time` in the video, the scene is followed but not drawn."""
        self._delayed.append((scene, time))
        self._redaction = scene.result.redaction or self._redaction
        while time is not None and (self._delayed[0][1] or 0) < time - DELAY_SECONDS:
            self._write_oldest()

    def finish(self) -> None:
        while self._delayed:
            self._write_oldest()

    def _write_oldest(self) -> None:
        scene, time = self._delayed.popleft()
        self._renderer.follow(scene)
        own, later = scene.result.redaction, self._redaction
        if scene.staged and own and later and later.picture.screen == own.picture.screen:
            later.apply(*scene.staged)
        if time is not None:
            self._write(self._renderer.draw(scene), time)
