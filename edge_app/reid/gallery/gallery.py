"""One procedure's polyps and sightings. It changes only through events, so replaying them restores it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from edge_app.reid.gallery.changes import Changes
from edge_app.reid.gallery.doubts import Doubts
from edge_app.reid.gallery.events import (
    Event,
    Matched,
    Noted,
    Numbered,
    OfPatient,
    Reopened,
    Sighted,
    Standing,
    Suggested,
    Unnoted,
    Withdrawn,
)
from edge_app.reid.gallery.presses import Presses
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
    when_matched: Sighted | None = None  # with the views that the match was made on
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
    def standing(self) -> Standing:
        return Standing(sighting=self.id, polyp=self.polyp, match=self.match, rejected=self.rejected)

    def seen_with(self, other: "Sighting") -> bool:
        """Returns whether the two were in view together. Only the one that was recorded later may know."""
        return other.id in self.latest.companions or self.id in other.latest.companions


class Tally(NamedTuple):
    """What staff are told of a procedure. Reminders, and what was dismissed, are not counted as polyps."""

    polyps: int
    removed: int
    undecided: int  # sightings
    marked: tuple[int, ...]  # the numbers that are still marked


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
        self.doubts, self.presses = Doubts(), Presses()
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
        self.presses.apply(event)
        if isinstance(event, OfPatient | Reopened):
            self.doubts.apply(event)
            self._index = None
        match event:
            case Suggested():
                self.sightings[event.sighting].possibly = event.polyp
            case Noted():
                self.notes.append(event)
            case Unnoted():
                del self.notes[max(place for place, note in enumerate(self.notes) if note.sighting == event.sighting)]
            case Sighted() | Numbered() | Matched() | Withdrawn():
                self._change_sighting(event)

    def _change_sighting(self, event: Sighted | Numbered | Matched | Withdrawn) -> None:
        if isinstance(event, Sighted):
            self.sightings.setdefault(event.sighting, Sighting(event)).latest = event
            self.sightings[event.sighting].embedding = np.array(event.embedding, np.float32)
            self.last_view = max(self.last_view, event.portrait or 0, *event.views)
        sighting = self.sightings[event.sighting]
        if isinstance(event, Numbered):
            sighting.polyp, self.last_number = event.polyp, max(self.last_number, event.polyp)
            self.firsts[event.polyp] = sighting
        elif isinstance(event, Matched):
            self._take_number(sighting, event.time)
            sighting.polyp, sighting.match, sighting.when_matched = event.polyp, event, sighting.latest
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
        """Returns whether the gallery takes no more sightings.

        One that is left out may be any polyp's rival, so then nothing is "same" either.
        """
        return self.last_number >= MOST_POLYPS or len(self.sightings) >= MOST_SIGHTINGS

    def status(self, polyp: int | None) -> Status:
        """Returns a polyp's status, which goes by the last note on any sighting that has its number now."""
        if self._statuses is None:
            self._statuses = {self.sightings[note.sighting].polyp: AFTER_NOTE[note.note] for note in self.notes}
        return self._statuses.get(polyp, "seen") if polyp else "seen"

    def marked_first(self) -> list[int]:
        """Returns the numbers that staff can act on: this patient's, and the open marks from before
        an open question.
        """
        listed = (
            polyp
            for polyp, first in sorted(self.firsts.items())
            if not self.in_doubt(first) or (self.status(polyp) == "marked" and not self.handed_over(first))
        )
        return sorted(listed, key=lambda polyp: self.status(polyp) != "marked")

    def open_marks(self) -> list[int]:
        return [polyp for polyp in self.marked_first() if self.status(polyp) == "marked"]

    def is_reminder(self, polyp: int) -> bool:
        """Returns whether the number stands for a picture alone, in which no polyp was detected."""
        first = self.firsts[polyp]
        return first.reminder and all(sighting.reminder for sighting in self.sightings_of(first))

    def name(self, polyp: int) -> str:
        return f"{'Reminder' if self.is_reminder(polyp) else 'Polyp'} {polyp}"

    def tally(self, part: int | None = None) -> Tally:
        """Counts all sightings, or only those of one `part`, which is one side of an unconfirmed absence."""

        def in_part(sighting: Sighting) -> bool:
            return part is None or self.doubts.part_of(sighting.latest.start) == part

        statuses = {polyp: self.status(polyp) for polyp, first in sorted(self.firsts.items()) if in_part(first)}
        polyps = [polyp for polyp, status in statuses.items() if status != "dismissed" and not self.is_reminder(polyp)]
        return Tally(
            polyps=len(polyps),
            removed=sum(statuses[polyp] == "removed" for polyp in polyps),
            undecided=sum(map(in_part, self.by_polyp().get(None, []))),
            marked=tuple(polyp for polyp, status in statuses.items() if status == "marked"),
        )

    def removals(self) -> dict[int, Noted]:
        """Returns the removed polyps in the order of their removal, each with the note that says so."""
        last_notes = {self.sightings[note.sighting].polyp: note for note in self.notes}
        in_order = sorted(last_notes.items(), key=lambda noted: self.notes.index(noted[1]))
        return {polyp: note for polyp, note in in_order if polyp and note.note == "removed"}

    def settled(self, sighting: Sighting) -> bool:
        """Returns whether a person has acted on the sighting's number. Then only a person may change it."""
        joined_by_staff = sighting.match is not None and sighting.match.by_staff
        return sighting.rejected or joined_by_staff or any(note.sighting == sighting.id for note in self.notes)

    def in_doubt(self, sighting: Sighting) -> bool:
        """Returns whether an absence that nobody has confirmed lies between it and now."""
        return sighting.latest.start < self.doubts.latest

    def handed_over(self, sighting: Sighting) -> bool:
        """Returns whether staff have said that it is an earlier patient's."""
        return sighting.latest.start < self.doubts.latest_answered

    def by_polyp(self) -> dict[int | None, list[Sighting]]:
        """Returns each polyp's sightings in order of time, with the polyps in order of number.

        Undecided sightings come under None.
        """
        polyps: defaultdict[int | None, list[Sighting]] = defaultdict(
            list, {polyp: [] for polyp in sorted(self.firsts)}
        )
        for sighting in sorted(self.sightings.values(), key=lambda sighting: sighting.latest.start):
            if sighting.polyp or not sighting.reminder:
                polyps[sighting.polyp].append(sighting)
        return dict(polyps)

    def nearest(self, embedding: Vector) -> Iterator[list[Sighting]]:
        """Returns the ended sightings of each polyp, and each undecided one alone, in order of their least cosine
        distance.
        """
        if self._index is None:
            self._index = self._indexed()
        groups, owners, embeddings = self._index
        given: set[int] = set()
        for row in np.argsort(-(embeddings.reshape(-1, len(embedding)) @ embedding), kind="stable").tolist():
            if owners[row] not in given:
                given.add(owners[row])
                yield groups[owners[row]]

    def sightings_of(self, sighting: Sighting) -> list[Sighting]:
        """Returns all sightings that share this one's number, starting with the polyp's first.

        An undecided sighting is on its own.
        """
        if sighting.polyp is None:
            return [sighting]
        first = self.firsts[sighting.polyp]
        return [first, *(other for other in self.sightings.values() if other.polyp == first.polyp and other != first)]

    def resting_on(self, sighting: Sighting) -> list[Sighting]:
        """Returns the sightings that have their number through this one: they were matched with it, or with one that
        was.
        """
        matched = [other for other in self.sightings_of(sighting) if other.match]
        found = [sighting]
        for support in found:  # it grows meanwhile
            found += [other for other in matched if other.match and other.match.earlier == support.id]
            matched = [other for other in matched if other not in found]
        return [other for other in found if other is not sighting]

    def _indexed(self) -> "_Index":
        groups: list[list[Sighting]] = []
        for polyp, sightings in self.by_polyp().items():
            detected = [sighting for sighting in sightings if not sighting.reminder]
            ended = [s for s in detected if s.latest.ended and s.latest.start >= self.doubts.latest_parted]
            if polyp is None:
                groups += [[sighting] for sighting in ended]
            elif self.firsts[polyp] in ended or (ended and self.firsts[polyp].reminder):
                groups.append(sorted(ended, key=lambda sighting: sighting.match is not None))
        owners = [number for number, group in enumerate(groups) for _ in group]
        return _Index(groups, owners, np.array([s.embedding for group in groups for s in group], np.float32))

    def _take_number(self, sighting: Sighting, time: float) -> None:
        if sighting.polyp is not None:
            sighting.corrections.append((time, sighting.polyp))
            if self.firsts.get(sighting.polyp) is sighting:
                del self.firsts[sighting.polyp]
                for other in self.sightings.values():
                    other.possibly = None if other.possibly == sighting.polyp else other.possibly
        sighting.polyp, sighting.match, sighting.when_matched = None, None, None
