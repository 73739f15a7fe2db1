"""What the core says about one moment."""

from dataclasses import dataclass, field
from typing import NamedTuple

from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.reid.gallery.events import Event
from edge_app.reid.scope.redaction import Redaction
from edge_app.reid.tracking.finder import ViewportImage


class Shown(NamedTuple):
    sighting: int
    box: Box
    score: float
    polyp: int | None  # None while undecided


@dataclass(frozen=True)
class FrameResult:
    time: float
    picture: Box | None = None  # where the scope picture is in the frame. None outside the body
    redaction: Redaction | None = None  # for whoever stores more of this frame. None outside the body
    viewport_image: ViewportImage | None = None
    frozen: bool = False
    shown: list[Shown] = field(default_factory=list)
    highlighted: int | None = None  # the sighting that a press would act on
    chosen: bool = False  # `next` has put the highlight there
    events: list[Event] = field(default_factory=list)
    views: dict[int, Image] = field(default_factory=dict)  # those that the events name for the first time
    reply: str = ""  # what a command did
