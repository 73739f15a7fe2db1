"""Everything that one picture of the overlay shows."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, Image
from edge_app.reid.result import FrameResult

SIZE = (1280, 720)
STAGE = Box(0, 0, 940, 676)

State = Literal["live", "frozen", "paused", "outside", "waiting", "no signal", "damaged", "fault"]


class Staged(NamedTuple):
    """The part of a frame that the overlay shows, at the size that it shows it."""

    image: Image
    region: Box


@dataclass(frozen=True)
class Scene:
    result: FrameResult
    state: State
    staged: Staged | None = None
    procedure: int = 0  # changes when another procedure's events begin
    record: str = ""
    ended: bool = False  # the procedure is over: show its summary
    faults: tuple[str, ...] = ()
    message: str = ""


def state_of(result: FrameResult) -> State:
    return "outside" if result.redaction is None else "frozen" if result.frozen else "live"


def stage(frame: Frame, result: FrameResult) -> Staged | None:
    if result.redaction is None:
        return None
    region = result.redaction.region
    scale = min(STAGE.width / region.width, STAGE.height / region.height)
    return Staged(frame.sample(region, (max(int(region.width * scale), 1), max(int(region.height * scale), 1))), region)
