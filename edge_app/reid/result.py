"""What the core says about one moment."""

from dataclasses import dataclass, field
from typing import NamedTuple

from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.reid.events import Event
from edge_app.reid.scope import Redaction


class Shown(NamedTuple):
    sighting: int
    box: Box
    score: float
    polyp: int | None  # None while undecided


class Staged(NamedTuple):
    """The part of a frame that the overlay shows, at the size that it shows it. It is not redacted yet."""

    image: Image
    region: Box


@dataclass
class FrameResult:
    time: float
    redaction: Redaction | None = None  # None where nothing of the frame may be stored
    staged: Staged | None = None
    frozen: bool = False
    shown: list[Shown] = field(default_factory=list)
    highlighted: int | None = None  # the sighting that a press would act on
    events: list[Event] = field(default_factory=list)
    views: dict[int, Image] = field(default_factory=dict)  # those that the events name for the first time
    reply: str = ""  # what a command did
