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
    Suggested,
    Unnoted,
    Withdrawn,
)
from edge_app.reid.matching.view import Vector

MOST_POLYPS, MOST_SIGHTINGS = 500, 5000  # of one procedure

Status = Literal["seen", "marked", "removed", "dismissed"]
AFTER_NOTE: dict[str, Status] = {"mark": "marked", "removed": "removed", "dismiss": "dismissed", "clear": "seen"}


@dataclass(eq=False)
class Sighting:
    latest: Sighted
    embedding: Vector = field(init=False)  # the same as its event has, for arithmetic
    polyp: int | None = None
    match: Matched | None = None
    matched_views: tuple[int, ...] = ()  # those that the match was made on
    possibly: int | None = None  # a polyp that it may be
    rejected: bool = False
    corrections: list[tuple[float, int]] = field(default_factory=list)  # when it lost a number, and which

    @property
    def id(self) -> int:
        return self.latest.sighting

    @property
    def reminder(self) -> bool:
        return not self.latest.embedding

    @property
    def name(self) -> str:
        return f"{'Reminder' if self.reminder else 'Polyp'} {self.polyp}"

    def seen_with(self, other: "Sighting") -> bool:
        """Whether the two were in view together. Only the one that was recorded later may know."""
        return other.id in self.latest.companions or self.id in other.latest.companions


class _Index(NamedTuple):
    """For the cosine search: a row of `embeddings` for each ended sighting, and the group that it belongs to."""

    groups: list[list[Sighting]]
    owners: list[int]
    embeddings: np.ndarray


class Gallery:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.sightings: dict[int, Sighting] = {}
        self.firsts: dict[int, Sighting] = {}  # by polyp
        self.notes: list[Noted] = []
        self.doubts: list[float] = []  # the times before which it may have been another patient, in order
        self.last_number = self.last_view = 0
        self._statuses: dict[int | None, Status] | None = None
        self._index: _Index | None = None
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
            case Suggested():
                self.sightings[event.sighting].possibly = event.polyp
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
            self.sightings[event.sighting].embedding = np.array(event.embedding, np.float32)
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
        if not isinstance(event, Sighted):
            sighting.possibly = None
        if sighting.latest.ended:
            self._index = None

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

    def nearest(self, embedding: Vector) -> Iterator[list[Sighting]]:
        """The ended sightings of each polyp, and each undecided one alone, in order of their least cosine distance."""
        if self._index is None:
            self._index = self._indexed()
        groups, owners, embeddings = self._index
        given: set[int] = set()
        for row in np.argsort(-(embeddings.reshape(-1, len(embedding)) @ embedding), kind="stable").tolist():
            if owners[row] not in given:
                given.add(owners[row])
                yield groups[owners[row]]

    def sightings_of(self, sighting: Sighting) -> list[Sighting]:
        """All that share its number, the first first. An undecided sighting is on its own."""
        if sighting.polyp is None:
            return [sighting]
        first = self.firsts[sighting.polyp]
        return [first, *(other for other in self.sightings.values() if other.polyp == first.polyp and other != first)]

    def resting_on(self, sighting: Sighting) -> list[Sighting]:
        """Those that have its number through it: they were matched with it, or with one that was."""
        matched = [other for other in self.sightings_of(sighting) if other.match]
        found = [sighting]
        for support in found:  # it grows meanwhile
            found += [other for other in matched if other.match and other.match.earlier == support.id]
            matched = [other for other in matched if other not in found]
        return [other for other in found if other is not sighting]

    def _indexed(self) -> "_Index":
        groups: list[list[Sighting]] = []
        for polyp, sightings in self.by_polyp().items():
            ended = [sighting for sighting in sightings if sighting.latest.ended and not sighting.reminder]
            if polyp is None:
                groups += [[sighting] for sighting in ended]
            elif self.firsts[polyp] in ended:
                groups.append(sorted(ended, key=lambda sighting: sighting.match is not None))
        owners = [number for number, group in enumerate(groups) for _ in group]
        return _Index(groups, owners, np.array([s.embedding for group in groups for s in group], np.float32))

    def _take_number(self, sighting: Sighting, time: float) -> None:
        if sighting.polyp is not None:
            sighting.corrections.append((time, sighting.polyp))
            if self.firsts[sighting.polyp] is sighting:
                del self.firsts[sighting.polyp]
                for other in self.sightings.values():
                    other.possibly = None if other.possibly == sighting.polyp else other.possibly
        sighting.polyp, sighting.match, sighting.matched_views = None, None, ()
