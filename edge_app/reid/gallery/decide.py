"""Same, new or undecided: the rules by which a sighting gets, keeps or loses a polyp's number."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from edge_app.inference.bundle import Thresholds
from edge_app.reid.gallery.events import Event, Matched, Numbered, Withdrawn
from edge_app.reid.gallery.gallery import Candidate, Gallery
from edge_app.reid.matching.view import Vector

# Every change of views is another chance of a false match, and staff may have noted the number.
CORRECTABLE_SECONDS = 2.0


class Question(NamedTuple):
    sighting: int
    age: float  # seconds since it came into view
    embedding: Vector
    contrast: float
    companions: Mapping[int, Vector]  # sightings that were in view with it, and so show other polyps
    ignored: frozenset[int] = frozenset()  # ended sightings that are not to compete


def answer(question: Question, gallery: Gallery, thresholds: Thresholds, time: float) -> list[Event]:
    """The events that change the sighting's answer: none, if it stands."""
    own = gallery.sightings.get(question.sighting)
    if own and gallery.settled(own):
        return []
    polyp = own.polyp if own else None
    rivals = _possible(question, gallery)
    best, second = next(rivals, None), next(rivals, None)
    lead = _lead(question, best, second) if best else 0.0

    if own and own.match:
        # A match is held on easier terms than it is made, so that the number does not flicker.
        holds = best and best.sighting.polyp == polyp and best.distance < thresholds.new
        return [] if holds and lead >= thresholds.margin / 2 else [Withdrawn(time=time, sighting=own.id)]

    if gallery.full:
        return []

    if best and lead >= thresholds.margin and _may_match(question, best, gallery, thresholds):
        found = best.sighting.polyp
        if found is None and polyp is None:
            # It is an undecided sighting again, and clearly none of the numbered polyps.
            number = gallery.last_number + 1
            return [Numbered(time=time, sighting=best.sighting.id, polyp=number), _match(question, best, number, time)]
        # A match may have been wrong, so the polyp's first sighting has to agree.
        vouched = found is not None and 1 - gallery.firsts[found].embedding @ question.embedding < thresholds.new
        if found is not None and vouched and (polyp is None or question.age <= CORRECTABLE_SECONDS):
            return [_match(question, best, found, time)]

    if polyp is None:
        nearest = next((rival for rival in _possible(question, gallery) if rival.sighting.polyp is not None), None)
        if nearest is None or nearest.distance >= thresholds.new:
            return [Numbered(time=time, sighting=question.sighting, polyp=gallery.last_number + 1)]
    return []


def _may_match(question: Question, best: Candidate, gallery: Gallery, thresholds: Thresholds) -> bool:
    # A removed polyp cannot come back, and one in doubt may be another patient's. Both still compete.
    if gallery.status(best.sighting.polyp) == "removed" or gallery.in_doubt(best.sighting):
        return False
    # Two sightings that both look much like plain mucosa are near each other whatever they show.
    yardstick = math.sqrt(question.contrast * best.sighting.latest.contrast)
    return best.distance <= min(thresholds.same, thresholds.contrast * yardstick)


def _possible(question: Question, gallery: Gallery) -> Iterator[Candidate]:
    """Polyps in view together never share a number."""
    taken = {gallery.sightings[other].polyp for other in question.companions if other in gallery.sightings} - {None}
    left_out = question.ignored.union(question.companions)
    for candidate in gallery.candidates(question.embedding):
        if candidate.sighting.polyp not in taken and candidate.sighting.id not in left_out:
            yield candidate


def _lead(question: Question, best: Candidate, second: Candidate | None) -> float:
    """By how much the match beats both the next polyp, and any companion that could be this one instead."""
    exemplar = best.sighting.embedding
    contenders = [1 - float(companion @ exemplar) for companion in question.companions.values()]
    return min([second.distance if second else math.inf, *contenders]) - best.distance


def _match(question: Question, best: Candidate, polyp: int, time: float) -> Matched:
    return Matched(time=time, sighting=question.sighting, polyp=polyp, earlier=best.sighting.id, distance=best.distance)
