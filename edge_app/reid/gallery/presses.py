"""What staff have pressed in a procedure, as its events tell it: what can be undone, and what is an amendment."""

from edge_app.reid.gallery.events import Confirmed, Ended, Event, Parted, Paused, Pressed, Reopened, Undone


class Presses:
    def __init__(self) -> None:
        self.standing: list[Pressed | Ended | Parted] = []  # those that have not been taken back, oldest first
        self.amendments: list[Pressed | Undone] = []  # made on the summary
        self.paused = False
        self.ended: float | None = None

    def apply(self, event: Event) -> None:
        match event:
            case Paused():
                self.paused = event.paused
            case Pressed() | Parted(by_staff=True) | Ended(by_staff=True):
                self.standing.append(event)
            case Undone():
                self.standing.pop()
            case Confirmed():
                self.standing = [p for p in self.standing if not (isinstance(p, Parted) and p.since == event.since)]
            case Reopened():
                self.standing = [press for press in self.standing if not isinstance(press, Ended)]
                self.ended = None
        if isinstance(event, Ended):
            self.ended = event.time
        elif self.ended is not None and isinstance(event, Pressed | Undone):
            self.amendments.append(event)

    @property
    def last(self) -> Pressed | Ended | Parted | None:
        return self.standing[-1] if self.standing else None
