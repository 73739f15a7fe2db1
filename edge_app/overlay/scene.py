"""Everything that one picture of the overlay shows, and where."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from edge_app.frames.box import Box
from edge_app.reid.result import FrameResult
from edge_app.reid.tracking.finder import Viewport, ViewportImage

SIZE = (1280, 720)

State = Literal[
    "live", "frozen", "paused", "outside", "waiting", "no signal", "damaged", "fault", "preparing", "maintenance"
]


class Layout(NamedTuple):
    """The picture is at the top left and the panel beside it. Below both come the banner and the status line."""

    picture: Box
    text_scale: float  # how much larger than usual the lettering is

    @property
    def panel(self) -> Box:
        return Box(self.picture.x1, 0, SIZE[0], self.picture.y1)

    @property
    def banner(self) -> Box:
        return Box(0, self.picture.y1, SIZE[0], (self.picture.y1 + SIZE[1]) / 2)

    @property
    def status(self) -> Box:
        return Box(0, self.banner.y1, *SIZE)

    def viewport(self, stored: bool = True) -> Viewport:
        return Viewport((int(self.picture.width), int(self.picture.height)), stored)


STANDARD = Layout(Box(0, 0, 800, 632), 1.0)
LARGE = Layout(Box(0, 0, 640, 544), 2.0)  # for a picture-in-picture, a quarter of the monitor or less
LAYOUTS = {"standard": STANDARD, "large": LARGE}


class Handover(NamedTuple):
    """The last patient's outcome."""

    record: str
    polyps: int
    removed: int
    marked: tuple[int, ...]


@dataclass(frozen=True)
class Scene:
    result: FrameResult
    state: State
    viewport_image: ViewportImage | None = None
    procedure: int = 0  # changes when another procedure's events begin
    record: str = ""
    started: datetime | None = None  # the procedure's time 0, if the tower's clock is set
    last_inside: float | None = None  # on the procedure's clock
    ended: bool = False  # the procedure is over: show its summary
    handover: Handover | None = None
    kept_out: Literal["This", "The next"] | None = None  # which procedure is not recorded
    faults: tuple[str, ...] = ()
    message: str = ""


def state_of(result: FrameResult) -> State:
    if result.picture is None:
        return "outside"
    return "frozen" if result.frozen else "live"
