"""The absences after which the scope may have been in another patient."""

import math
from bisect import insort
from typing import NamedTuple

from edge_app.reid.gallery.events import Confirmed, Doubted, OfPatient, Parted, Reopened, Returned


class Cut(NamedTuple):
    """An absence that nobody has confirmed, and after which the scope came back. Each side has its own record."""

    since: float  # sightings that start from here on lie after it
    start: float  # when the scope came back


class Doubts:
    def __init__(self) -> None:
        self.unconfirmed: list[float] = []  # in order: the times before which it may have been another patient
        self.returns: list[float] = []  # when the scope came back after a doubt, whether that was confirmed or not
        self.parted: dict[float, bool] = {}  # those that are no longer asked about, each with whether staff answered
        self.raised = -math.inf  # the latest that there has been

    def apply(self, event: OfPatient | Reopened) -> None:
        match event:
            case Doubted():
                insort(self.unconfirmed, event.since)  # an undone confirmation brings back one that may not be the last
                self.raised = max(self.raised, event.since)
            case Returned():
                self.returns.append(event.start)
            case Confirmed():
                self.parted.pop(self.unconfirmed.pop(), None)
            case Parted():
                self.parted[event.since] = event.by_staff
            case Reopened():
                self.parted = {since: by_staff for since, by_staff in self.parted.items() if by_staff}

    @property
    def latest(self) -> float:
        return max(self.unconfirmed, default=-math.inf)

    @property
    def latest_parted(self) -> float:
        return max(self.parted, default=-math.inf)

    @property
    def latest_answered(self) -> float:
        return max((since for since, by_staff in self.parted.items() if by_staff), default=-math.inf)

    @property
    def asking(self) -> bool:
        """Returns whether "Same patient?" waits for an answer."""
        return self.latest > self.latest_parted

    @property
    def asking_after_return(self) -> bool:
        """Returns whether the question is open for an absence that the scope has come back from."""
        return any(cut.since > self.latest_parted for cut in self.cuts())

    def awaits_return(self, since: float) -> bool:
        """Returns whether the scope has stayed out since that doubt."""
        return since > max(self.returns, default=-math.inf)

    def between(self, one: float, other: float) -> bool:
        return any((one < since) != (other < since) for since in self.unconfirmed)

    @property
    def part_start(self) -> float:
        """Returns when the latest record starts."""
        return max((cut.start for cut in self.cuts()), default=0.0)

    def part_of(self, start: float) -> int:
        """Returns which record a sighting that starts then belongs to, counting from 0."""
        return sum(cut.since <= start for cut in self.cuts())

    def cuts(self) -> list[Cut]:
        cuts, earlier = [], -math.inf
        for start in self.returns:
            if within := [since for since in self.unconfirmed if earlier < since <= start]:
                cuts.append(Cut(within[-1], start))
            earlier = start
        return cuts
