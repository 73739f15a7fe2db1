"""What one step of the core has added to the procedure's record."""

from dataclasses import dataclass, field

from edge_app.frames.frame import Image
from edge_app.reid.gallery.events import Event


@dataclass(frozen=True)
class Changes:
    events: list[Event] = field(default_factory=list)
    views: dict[int, Image] = field(default_factory=dict)  # those that the events name for the first time

    def __add__(self, later: "Changes") -> "Changes":
        return Changes(self.events + later.events, self.views | later.views)
