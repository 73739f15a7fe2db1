"""One procedure that its recorder has split over several files."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from edge_app.frames.host import HostFrame

if TYPE_CHECKING:
    from edge_app.video.source import Recording


class RecordingInParts:
    """Frame numbers and times go on from one part to the next."""

    def __init__(self, parts: Sequence["Recording"]) -> None:
        self._parts, self.rate = parts, parts[0].rate
        lengths = [part.expected or 0 for part in parts]
        self.expected = sum(lengths) if all(lengths) else None
        self.frames = self.damaged = 0
        self.broken = False

    def __iter__(self) -> Generator[tuple[int, HostFrame], None, None]:
        end = 0.0
        for part in self._parts:
            before, start = self.frames, end
            with closing(iter(part)) as frames:
                for number, frame in frames:
                    frame.time += start
                    self.frames, end = before + number, frame.time + 1 / part.rate
                    yield self.frames, frame
            self.frames, self.damaged = before + part.frames, self.damaged + part.damaged
            self.broken |= part.broken
