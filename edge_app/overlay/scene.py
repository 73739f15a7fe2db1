"""Everything that one picture of the overlay shows."""

from dataclasses import dataclass
from typing import Literal

from edge_app.frames.box import Box
from edge_app.reid.result import FrameResult
from edge_app.reid.tracking.finder import Staged

SIZE = (1280, 720)
STAGE_SIZE = (940, 676)
STAGE = Box(0, 0, *STAGE_SIZE)

State = Literal[
    "live", "frozen", "paused", "outside", "waiting", "no signal", "damaged", "fault", "preparing", "maintenance"
]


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
