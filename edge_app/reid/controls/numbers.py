"""The changes of number that only staff can make: giving one, splitting, joining, and putting them back."""

from collections.abc import Iterable, Sequence

from edge_app.reid.controls.commands import RefusedError
from edge_app.reid.gallery.changes import Changes
from edge_app.reid.gallery.events import Event, Matched, Numbered, Standing, Suggested, Withdrawn
from edge_app.reid.gallery.gallery import Gallery, Sighting
from edge_app.reid.tracking.tracker import Tracker

BY_STAFF = "staff said so"


class Numbers:
    def __init__(self, gallery: Gallery, tracker: Tracker) -> None:
        self._gallery, self._tracker = gallery, tracker

    def give(self, sighting: Sighting, time: float) -> Changes:
        """Gives a sighting a number of its own. The polyp that it possibly is stays on offer."""
        possibly = sighting.possibly
        changes = self._gallery.change(Numbered(time=time, sighting=sighting.id, polyp=self._gallery.last_number + 1))
        if possibly:
            changes += self._gallery.change(Suggested(time=time, sighting=sighting.id, polyp=possibly))
        return changes

    def split(self, sighting: Sighting, time: float) -> Changes:
        """Takes a match back. The sighting gets a new number, and so do those that had the old one only through it."""
        resting = [other.match for other in self._gallery.resting_on(sighting) if other.match]
        changes = self._gallery.change(Withdrawn(time=time, sighting=sighting.id, rejected=True))
        changes += self.give(sighting, time)
        moved = {"time": time, "polyp": sighting.polyp, "joined": None}
        return changes + self._gallery.change(*(match.model_copy(update=moved) for match in resting))

    def split_across(self, since: float, time: float) -> Changes:
        """Splits off every sighting that lies on the other side of `since` from its polyp's first."""
        changes = Changes()
        while crossing := self._crossing(since):
            changes += self.split(crossing, time)
        return changes

    def check_join(self, stays: Sighting, moves: Sighting) -> None:
        gallery = self._gallery
        ours, theirs = gallery.sightings_of(stays), gallery.sightings_of(moves)
        if gallery.doubts.between(stays.latest.start, moves.latest.start):
            raise RefusedError("The scope was out between the two. Confirm first that it is the same patient")
        if self._seen_together(ours, theirs):
            raise RefusedError("Those two were in view together, so they are two polyps")
        if {gallery.status(stays.polyp), gallery.status(moves.polyp)} == {"dismissed", "marked"}:
            raise RefusedError("One is marked and the other dismissed. Clear one of them first")

    def join(self, stays: Sighting, moves: Sighting, time: float) -> Changes:
        """Gives the number of `stays` to every sighting that has the number of `moves`."""
        first, *returns = self._gallery.sightings_of(moves)
        change = {"time": time, "polyp": stays.polyp, "joined": moves.polyp}
        earlier = self._gallery.sightings_of(stays)[0]
        distance = 0.0 if first.reminder or earlier.reminder else 1 - float(first.embedding @ earlier.embedding)
        said = {"sighting": first.id, "earlier": earlier.id, "distance": distance, "reason": BY_STAFF, "by_staff": True}
        events = [other.match.model_copy(update=change) for other in returns if other.match]
        return self._gallery.change(*events, Matched.model_validate(said | change))

    def restore(self, before: Sequence[Standing], time: float, keep_later: bool) -> Changes:
        """Puts the sightings back as they stood. Any that were matched through them since lose their numbers.

        With `keep_later`, that is a reason to refuse.
        """
        sightings = self._gallery.sightings
        restored = {standing.sighting: standing for standing in before}
        resting = (other for id in restored for other in self._gallery.resting_on(sightings[id]))
        later = list(dict.fromkeys(other.id for other in resting if other.id not in restored))
        numbers = {id: sighting.polyp for id, sighting in sightings.items()} | dict.fromkeys(later)
        numbers |= {id: standing.polyp for id, standing in restored.items()}
        if (later and keep_later) or not all(self._may_stand(standing, numbers) for standing in before):
            raise RefusedError("Too late to undo: later sightings depend on it")
        events: list[Event] = [Withdrawn(time=time, sighting=id) for id in later]
        for standing in sorted(before, key=lambda standing: standing.match is not None):
            if standing.match:
                events.append(standing.match.model_copy(update={"time": time}))
                continue
            events.append(Withdrawn(time=time, sighting=standing.sighting, rejected=standing.rejected))
            if standing.polyp:
                events.append(Numbered(time=time, sighting=standing.sighting, polyp=standing.polyp))
        return self._gallery.change(*events)

    def _may_stand(self, standing: Standing, numbers: dict[int, int | None]) -> bool:
        """Returns whether the safety rules hold for it, if the sightings have these `numbers`."""
        if standing.polyp is None:
            return True
        sightings, own = self._gallery.sightings, self._gallery.sightings[standing.sighting]
        others = [sightings[id] for id, polyp in numbers.items() if polyp == standing.polyp and id != own.id]
        supported = standing.match is None or numbers[standing.match.earlier] == standing.polyp
        parted = any(self._gallery.doubts.between(own.latest.start, other.latest.start) for other in others)
        return supported and not parted and not self._seen_together([own], others)

    def _seen_together(self, ours: Iterable[Sighting], theirs: Sequence[Sighting]) -> bool:
        # A tracklet that is still open may have met others since it was last recorded.
        met = {frozenset((tracklet.id, other)) for tracklet in self._tracker.open for other in tracklet.companions}
        return any(one.seen_with(other) or frozenset((one.id, other.id)) in met for one in ours for other in theirs)

    def _crossing(self, since: float) -> Sighting | None:
        for sighting in self._gallery.sightings.values():
            if sighting.match:
                earlier = self._gallery.sightings[sighting.match.earlier]
                if (earlier.latest.start < since) != (sighting.latest.start < since):
                    return sighting
        return None
