"""One procedure's polyps and sightings. It changes only through events, so replaying them restores it."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from edge_app.reid.gallery.changes import Changes
from edge_app.reid.gallery.events import (
    Confirmed,
    Doubted,
    Event,
    Matched,
    Noted,
    Numbered,
    Sighted,
    Unnoted,
    Withdrawn,
)
from edge_app.reid.matching.view import Vector

RETURNS_KEPT = 3  # as exemplars, beside a polyp's first sighting
MOST_POLYPS, MOST_SIGHTINGS = 500, 5000  # of one procedure

Status = Literal["seen", "marked", "removed", "dismissed"]
AFTER_NOTE: dict[str, Status] = {"mark": "marked", "removed": "removed", "dismiss": "dismissed", "clear": "seen"}


@dataclass(eq=False)
class Sighting:
    latest: Sighted
    polyp: int | None = None
    match: Matched | None = None
    matched_views: tuple[int, ...] = ()  # those that the match was made on
    rejected: bool = False
    corrections: list[tuple[float, int]] = field(default_factory=list)  # when it lost a number, and which

    @property
    def id(self) -> int:
        return self.latest.sighting

    @property
    def embedding(self) -> Vector:
        return np.array(self.latest.embedding, np.float32)

    @property
    def reminder(self) -> bool:
        return not self.latest.embedding

    @property
    def name(self) -> str:
        return f"{'Reminder' if self.reminder else 'Polyp'} {self.polyp}"


class Candidate(NamedTuple):
    sighting: Sighting
    distance: float


class Gallery:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.sightings: dict[int, Sighting] = {}
        self.firsts: dict[int, Sighting] = {}  # by polyp
        self.notes: list[Noted] = []
        self.doubts: list[float] = []  # the times before which it may have been another patient, in order
        self.last_number = self.last_view = 0
        self._statuses: dict[int | None, Status] | None = None
        self._exemplars: tuple[list[Sighting], np.ndarray] | None = None
        for event in events:
            self.apply(event)

    def change(self, *events: Event) -> Changes:
        """Applies the events, and returns them for the record."""
        for event in events:
            self.apply(event)
        return Changes(list(events))

    def apply(self, event: Event) -> None:
        self._statuses = None
        match event:
            case Doubted():
                insort(self.doubts, event.since)  # an undone confirmation brings back one that may not be the latest
            case Confirmed():
                self.doubts.pop()
            case Noted():
                self.notes.append(event)
            case Unnoted():
                del self.notes[max(place for place, note in enumerate(self.notes) if note.sighting == event.sighting)]
            case _:
                self._change_sighting(event)

    def _change_sighting(self, event: Sighted | Numbered | Matched | Withdrawn) -> None:
        if isinstance(event, Sighted):
            self.sightings.setdefault(event.sighting, Sighting(event)).latest = event
            self.last_view = max((self.last_view, *event.views))
        sighting = self.sightings[event.sighting]
        if isinstance(event, Numbered):
            sighting.polyp, self.firsts[event.polyp], self.last_number = event.polyp, sighting, event.polyp
        elif isinstance(event, Matched):
            self._take_number(sighting, event.time)
            sighting.polyp, sighting.match, sighting.matched_views = event.polyp, event, sighting.latest.views
            sighting.rejected = False
        elif isinstance(event, Withdrawn):
            self._take_number(sighting, event.time)
            sighting.rejected = event.rejected
        if sighting.latest.ended:
            self._exemplars = None

    @property
    def full(self) -> bool:
        """It takes no more sightings. One that is left out may be any polyp's rival, so nothing is "same" either."""
        return self.last_number >= MOST_POLYPS or len(self.sightings) >= MOST_SIGHTINGS

    def status(self, polyp: int | None) -> Status:
        """By the last note on any sighting that has this number now."""
        if self._statuses is None:
            self._statuses = {self.sightings[note.sighting].polyp: AFTER_NOTE[note.note] for note in self.notes}
        return self._statuses.get(polyp, "seen") if polyp else "seen"

    def marked_first(self) -> list[int]:
        return sorted(self.firsts, key=lambda polyp: self.status(polyp) != "marked")

    def settled(self, sighting: Sighting) -> bool:
        """A person has acted on its number, so only a person may change it."""
        return sighting.rejected or any(note.sighting == sighting.id for note in self.notes)

    def in_doubt(self, sighting: Sighting) -> bool:
        return bool(self.doubts) and sighting.latest.start < self.doubts[-1]

    def by_polyp(self) -> dict[int | None, list[Sighting]]:
        """In order of number, each polyp's sightings in order of time. Undecided ones come under None."""
        polyps: defaultdict[int | None, list[Sighting]] = defaultdict(list, {polyp: [] for polyp in self.firsts})
        for sighting in sorted(self.sightings.values(), key=lambda sighting: sighting.latest.start):
            if sighting.polyp or not sighting.reminder:
                polyps[sighting.polyp].append(sighting)
        return dict(polyps)

    def candidates(self, embedding: Vector) -> Iterator[Candidate]:
        """Nearest first: each polyp by its nearest exemplar, and each undecided sighting, which may be one more."""
        exemplars, embeddings = self._exemplars = self._exemplars or self._choose_exemplars()
        distances = (1 - embeddings.reshape(-1, len(embedding)) @ embedding).clip(0)
        given: set[int | None] = set()
        for index in distances.argsort(kind="stable"):
            if exemplars[index].polyp is None or exemplars[index].polyp not in given:
                given.add(exemplars[index].polyp)
                yield Candidate(exemplars[index], float(distances[index]))

    def _choose_exemplars(self) -> tuple[list[Sighting], np.ndarray]:
        exemplars = []
        for polyp, sightings in self.by_polyp().items():
            ended = [sighting for sighting in sightings if sighting.latest.ended and not sighting.reminder]
            exemplars += ended if polyp is None else ended[:1] + ended[1:][-RETURNS_KEPT:]
        return exemplars, np.array([sighting.embedding for sighting in exemplars], np.float32)

    def _take_number(self, sighting: Sighting, time: float) -> None:
        if sighting.polyp is not None:
            sighting.corrections.append((time, sighting.polyp))
            if self.firsts[sighting.polyp] is sighting:
                del self.firsts[sighting.polyp]
        sighting.polyp, sighting.match, sighting.matched_views = None, None, ()
