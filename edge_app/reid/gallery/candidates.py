"""Picks the few polyps that a sighting may be, and compares it with them, a little on each frame."""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from edge_app.reid.gallery.decide import RECENT_SECONDS, Candidate, History
from edge_app.reid.gallery.exemplars import exemplars
from edge_app.reid.gallery.gallery import Gallery, Sighting
from edge_app.reid.matching.compare import Appearance, Comparer

NEAREST_POLYPS, NEAREST_UNDECIDED, JUST_LOST = 3, 2, 2  # how many of each kind are compared in full
# Aligning two wide views is the costly step. Its allowance goes by the frames' own time, so a replay is the same.
ALIGNMENTS_A_SECOND = 300
LONGEST_FRAME_SECONDS = 0.15


class Subject(NamedTuple):
    """A sighting that is to be identified."""

    id: int
    start: float
    appearance: Appearance
    companions: Mapping[int, Appearance]  # sightings that were in view with it, and so show other polyps
    at_spots: Mapping[int, bool]  # as a tracklet has them


class CandidateSearch:
    def __init__(self, gallery: Gallery, comparer: Comparer) -> None:
        self._gallery, self._comparer = gallery, comparer
        self._allowance = 0

    def allow(self, seconds: float) -> None:
        """Sets how many alignments a frame may do, if it comes `seconds` after the last.

        What is not used is not saved up.
        """
        self._allowance = max(round(ALIGNMENTS_A_SECOND * min(seconds, LONGEST_FRAME_SECONDS)), 1)

    def candidates(self, subject: Subject) -> list[Candidate] | None:
        """Returns the candidates with their evidence.

        While the allowance has not covered all of them it returns None, because the one that is left may be the right
        one.
        """
        shortlist = self._shortlist(subject)
        remembered = [exemplars(sightings) for sightings in shortlist]
        if not self._prepared([subject.appearance], [appearance for kept in remembered for _, appearance in kept]):
            return None
        found = []
        for sightings, kept in zip(shortlist, remembered, strict=True):
            evidence = [
                (self._comparer.compare(subject.appearance, appearance), sighting) for sighting, appearance in kept
            ]
            best, earlier = max(evidence, key=lambda pair: pair[0].score)
            companions, appearances = list(subject.companions.values()), [appearance for _, appearance in kept]
            if not self._prepared(companions, appearances):
                return None
            contenders = (
                self._comparer.compare(companion, appearance) for companion in companions for appearance in appearances
            )
            contender = max(contenders, key=lambda found: found.score, default=None)
            vouched = (seen for seen, sighting in evidence[1:] if sighting.match and sighting.match.by_staff)
            first = max((evidence[0][0], *vouched), key=lambda seen: seen.score)
            found.append(Candidate(earlier, best, first, _history(subject, sightings), contender))
        return found

    def _shortlist(self, subject: Subject) -> list[list[Sighting]]:
        """Returns the polyps worth comparing in full: the nearest by cosine, the last to be lost, and the one whose
        number the subject has.
        """
        known = self._gallery.sightings
        # Polyps in view together never share a number.
        taken = {known[other].polyp for other in subject.companions if other in known} - {None}
        groups = [
            sightings
            for sightings in self._gallery.nearest(subject.appearance.embedding)
            if sightings[0].polyp not in taken and sightings[0].id not in (subject.id, *subject.companions)
        ]
        groups = [[sighting for sighting in sightings if sighting.id != subject.id] for sightings in groups]
        polyps = [sightings for sightings in groups if sightings[0].polyp]
        undecided = (sightings for sightings in groups if not sightings[0].polyp)
        recent = (sightings for sightings in polyps if _seconds_lost(subject, sightings) <= RECENT_SECONDS)
        own = known[subject.id].polyp if subject.id in known else None
        chosen = [
            *polyps[:NEAREST_POLYPS],
            *sorted(recent, key=lambda sightings: _seconds_lost(subject, sightings))[:JUST_LOST],
            *(sightings for sightings in polyps if sightings[0].polyp == own),
            *islice(undecided, NEAREST_UNDECIDED),
        ]
        return list({sightings[0].id: sightings for sightings in chosen}.values())

    def _prepared(self, ours: Collection[Appearance], theirs: Collection[Appearance]) -> bool:
        for one in ours:
            for other in theirs:
                done, ready = self._comparer.prepare(one, other, self._allowance)
                self._allowance -= done
                if not ready:
                    return False
        return True


def _seconds_lost(subject: Subject, sightings: Sequence[Sighting]) -> float:
    return min(abs(subject.start - sighting.latest.end) for sighting in sightings)


def _history(subject: Subject, sightings: Sequence[Sighting]) -> History:
    spots = [subject.at_spots[sighting.id] for sighting in sightings if sighting.id in subject.at_spots]
    return History(_seconds_lost(subject, sightings), spots[-1] if spots else None)
