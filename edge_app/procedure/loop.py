"""The one loop from a recording, through the core, to whatever takes the results."""

from collections.abc import Generator
from contextlib import closing
from typing import NamedTuple

from edge_app.common.ahead import read_ahead
from edge_app.frames.host import HostFrame
from edge_app.procedure.mot import GivenBoxes
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.result import FrameResult
from edge_app.reid.tracking.finder import Viewport
from edge_app.video.source import Recording

AHEAD = 12  # frames, to even out the slow ones in decoding and in the core


class Step(NamedTuple):
    number: int
    frame: HostFrame | None  # None where it was damaged
    result: FrameResult


def play(
    recording: Recording, pipeline: Pipeline, boxes: GivenBoxes | None = None, viewport: Viewport | None = None
) -> Generator[Step, None, None]:
    last, last_time = 0, -1 / recording.rate

    def spare(numbered: tuple[int, HostFrame]) -> None:
        if pipeline.on_cpu:
            numbered[1].shrunk()

    with closing(read_ahead(iter(recording), AHEAD, spare)) as frames:
        for number, frame in frames:
            for lost in range(1, number - last):
                lost_time = last_time + (frame.time - last_time) * lost / (number - last)
                yield Step(last + lost, None, pipeline.tick(lost_time))
            yield Step(number, frame, pipeline.step(frame, boxes.of(number, frame.size) if boxes else None, viewport))
            last, last_time = number, frame.time
