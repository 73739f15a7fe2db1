"""The events that carry a decision out."""

from typing import Any

from edge_app.reid.gallery.decide import Candidate, Decision
from edge_app.reid.gallery.events import Event, Matched, Numbered, Suggested, Withdrawn
from edge_app.reid.gallery.gallery import Gallery, Sighting


def events_of(decision: Decision, own: Sighting, gallery: Gallery, time: float) -> list[Event]:
    """Returns the events that carry a decision out. There are none if the sighting already has that answer."""
    if decision.answer == "new":
        return [Numbered(time=time, sighting=own.id, polyp=gallery.last_number + 1)]
    if decision.answer == "same" and decision.candidate:
        return _joined(own, decision.candidate, decision.reason, gallery, time)
    if decision.answer == "undecided" and own.match:
        return [Withdrawn(time=time, sighting=sighting.id) for sighting in (own, *gallery.resting_on(own))]
    if decision.answer == "stands" and gallery.settled(own):
        return []  # what staff were offered stays on offer, so that `same` can follow `removed`
    possibly = decision.candidate.sighting.polyp if decision.candidate else None
    return [] if possibly == own.possibly else [Suggested(time=time, sighting=own.id, polyp=possibly)]


def _joined(own: Sighting, candidate: Candidate, reason: str, gallery: Gallery, time: float) -> list[Event]:
    """Returns the events of a join.

    Whichever of the two has no number, or the later one, takes the other's, and so do all that share its number.
    """
    other = candidate.sighting
    stays, moves = sorted((own, other), key=lambda sighting: (sighting.polyp is None, sighting.polyp or 0))
    change: dict[str, Any] = {"time": time, "polyp": stays.polyp, "joined": moves.polyp}

    def rests(sighting: Sighting, on: Sighting) -> Matched:
        distance = candidate.evidence.distance
        return Matched(sighting=sighting.id, earlier=on.id, distance=distance, reason=reason, **change)

    # The join rests on this sighting, so that rejecting it takes the join back.
    first, *returns = gallery.sightings_of(moves)
    events: list[Event] = [
        rests(own, other) if sighting is own else sighting.match.model_copy(update=change)
        for sighting in returns
        if sighting.match
    ]
    # The first goes last, since the number is given up with it.
    return [*events, rests(first, other if first is own else own)]
