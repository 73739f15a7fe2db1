"""Same, possibly, new or undecided: every rule by which a sighting gets, keeps or loses a polyp's number.

`judge` weighs one pair of sightings, and is all that `qa pairs` needs. `decide` then answers for a sighting against
all of its candidates. Both give their reason in words for the screen and the report.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from edge_app.inference.bundle import Manifest
from edge_app.reid.gallery.gallery import Gallery, Sighting
from edge_app.reid.matching.compare import Evidence

RECENT_SECONDS = 10.0  # since a polyp was lost. In full procedures, most returns come sooner
CORRECTABLE_SECONDS = 2.0  # for so long, the look alone may turn a new number into an earlier one
TOGETHER_SECONDS = 0.5  # two polyps that were lost within this were lost together
ELSEWHERE = 1.5  # times `aligned`. Chance alignments mostly miss the polyp, so such a one has to be stronger
# An instrument, dye or the dark can explain why nothing matches. So "different" takes a lower score: by these shares of
# `recent` for obscured views, according to their clarity, and for a polyp that has only just been lost.
FOR_OBSCURED, FOR_JUST_LOST = ((0.5, 1.0), (1.0, 0.0)), 0.65
UNLIKE, CLEAR = -3.0, 0.8  # the look of two strangers, and the clarity from which that can be believed
CLARITY_ALLOWANCE = 1.5  # two sightings' clarity, times this, is the share of the distance `same` that they may have

Answer = Literal["same", "possibly", "new", "undecided", "stands"]


class History(NamedTuple):
    """What the video says about a pair, beside how the two look."""

    seconds_lost: float = math.inf  # from the polyp's last sighting to this one
    at_its_spot: bool | None = None  # None where the wall was not followed from one to the other

    @property
    def just_lost(self) -> bool:
        """Seconds ago, and not at a spot that this sighting is known to be clear of."""
        return self.seconds_lost <= RECENT_SECONDS and self.at_its_spot is not False


class Verdict(NamedTuple):
    answer: Literal["same", "undecided", "different"]
    reason: str
    score: float  # the evidence's, with what the history adds
    full: bool = False  # the evidence is enough without the history


class Candidate(NamedTuple):
    """A polyp that the sighting may be, or an undecided sighting, which may be one more polyp."""

    sighting: Sighting  # the one of its sightings that matches best
    evidence: Evidence
    first: Evidence  # against its first sighting, or one that staff have joined to it
    history: History = History()
    contender: Evidence | None = None  # of the companion in view that is most like it


class Question(NamedTuple):
    sighting: Sighting
    candidates: Sequence[Candidate]  # none that was in view together with it
    age: float = 0.0  # seconds since it came into view
    well_seen: bool = True  # it has had a clear, lit, whole view


@dataclass(frozen=True)
class Decision:
    answer: Answer
    reason: str
    candidate: Candidate | None = None  # what it is the same as, or possibly is


class Judged(NamedTuple):
    candidate: Candidate
    verdict: Verdict

    @property
    def polyp(self) -> int | None:
        return self.candidate.sighting.polyp


def judge(evidence: Evidence, history: History, manifest: Manifest) -> Verdict:
    limits, alignment = manifest.scores, evidence.alignment
    if alignment.elsewhere >= max(ELSEWHERE * limits.aligned, alignment.onto):
        return Verdict("different", "it lies at another spot on the same wall", min(evidence.score, limits.new))
    # Stool that is washed away can uncover a polyp. Then the spot and the wall are the same, and the thing is not.
    same_place = history.at_its_spot or alignment.onto >= limits.aligned
    if same_place and evidence.look <= UNLIKE and evidence.clarity >= CLEAR:
        return Verdict("undecided", "the wall matches, but the polyp does not", min(evidence.score, limits.same))
    if evidence.score >= limits.same and alignment.onto >= limits.aligned:
        reason = "its surface matches" if alignment.on_polyp > 0.5 else "the vessels beside it match"
        return Verdict("same", reason, evidence.score, full=True)
    # The wall may be hidden or stretched otherwise by now, so the polyp's own look has to be able to carry a match.
    if history.at_its_spot is not False and _looks_the_same(evidence, manifest):
        return Verdict("same", "it looks the same", max(evidence.score, limits.same), full=True)
    if history.at_its_spot:
        score = evidence.score + limits.same - limits.new + limits.recent
        if score > limits.same:
            return Verdict("same", "it is at the same spot on the wall", score)
    score = evidence.score + (limits.recent if history.just_lost else 0.0)
    # Time is never enough alone, nor with a likeness: polyps come in clusters, and those look alike.
    if score >= limits.same and alignment.onto >= limits.aligned:
        return Verdict("same", "it was just in view, and the wall agrees", score)
    caution = np.interp(evidence.clarity, *FOR_OBSCURED) + (FOR_JUST_LOST if history.just_lost else 0.0)
    if evidence.score <= limits.new - caution * limits.recent:
        return Verdict("different", "neither it nor the wall matches", score)
    return Verdict("undecided", "it is alike, but too little matches", score)


def _looks_the_same(evidence: Evidence, manifest: Manifest) -> bool:
    thresholds = manifest.thresholds
    # Two that look much like plain mucosa, or that share an instrument or a blur, are near whatever they show.
    allowed = min(thresholds.contrast * evidence.contrast, CLARITY_ALLOWANCE * evidence.clarity * thresholds.same)
    return evidence.look >= manifest.scores.look and evidence.distance <= min(thresholds.same, allowed)


def plainly_returned(candidate: Candidate, manifest: Manifest) -> bool:
    """Returns whether the candidate is a polyp whose wall matches, with no help from time or motion."""
    judged = Judged(candidate, judge(candidate.evidence, History(), manifest))
    return judged.polyp is not None and _shares_a_wall(judged, manifest)


def decide(question: Question, gallery: Gallery, manifest: Manifest) -> Decision:
    own = question.sighting
    ranked = _ranked(question.candidates, manifest)
    if gallery.full:  # a sighting that was left out may be any polyp's rival
        return Decision("stands", "the gallery is full")
    if own.polyp is None:
        return _without_number(question, ranked, gallery, manifest)
    if own.match and not any(map(gallery.settled, [own, *gallery.resting_on(own)])):
        held = next((judged for judged in ranked if judged.polyp == own.polyp), None)
        # A match is held on easier terms than it is made, so that the number does not flicker.
        if held is None or (held.verdict.answer == "different" and question.well_seen):
            return Decision("undecided", "later views do not match")
        if _rivalled(held, [j for j in ranked if j.verdict.full], gallery, manifest, strictness=0.5):
            return Decision("undecided", "another polyp matches as well")
    return _with_number(question, ranked, gallery, manifest)


def _ranked(candidates: Sequence[Candidate], manifest: Manifest) -> list[Judged]:
    """Judges each candidate. Returns those that are "same" first, and then the others by score."""
    last_lost = min((c.history.seconds_lost for c in candidates if c.sighting.polyp), default=math.inf)
    judged = []
    for candidate in candidates:
        # Once another polyp has been in view, the scope has moved on, and time no longer speaks for this one.
        if candidate.history.seconds_lost > last_lost + TOGETHER_SECONDS:
            candidate = candidate._replace(history=candidate.history._replace(seconds_lost=math.inf))
        judged.append(Judged(candidate, _judge_polyp(candidate, manifest)))
    return sorted(judged, key=lambda found: (found.verdict.answer != "same", -found.verdict.score))


def _judge_polyp(candidate: Candidate, manifest: Manifest) -> Verdict:
    verdict = judge(candidate.evidence, candidate.history, manifest)
    # A match may have been wrong, so it never justifies a later one alone: the first sighting must not disagree.
    # Just after the polyp was lost, time has its say there too.
    for_time = manifest.scores.recent if candidate.history.just_lost else 0.0
    first = candidate.first._replace(score=candidate.first.score + for_time)
    if verdict.answer == "same" and judge(first, candidate.history, manifest).answer == "different":
        return Verdict("undecided", "it does not match that polyp's first sighting", verdict.score)
    return verdict


def _without_number(question: Question, ranked: list[Judged], gallery: Gallery, manifest: Manifest) -> Decision:
    own, polyps = question.sighting, [judged for judged in ranked if judged.polyp]
    possible = [judged for judged in polyps if judged.verdict.answer != "different"]
    if not possible and (question.well_seen or not polyps):
        return Decision("new", "it differs from every polyp so far" if polyps else "it is the only polyp it can be")
    best = (possible or polyps)[0]
    if bar := _bar_to_matching(best.candidate.sighting, gallery):
        return Decision("undecided", bar)
    if not possible:
        return Decision("possibly", "it has not been seen well enough for a number of its own", best.candidate)
    if best.verdict.answer != "same":
        return Decision("possibly", best.verdict.reason, best.candidate)
    if _rivalled(best, ranked, gallery, manifest):
        return Decision("undecided", "two polyps match about equally")
    if gallery.in_doubt(own):
        return Decision("undecided", "the patient may have changed")
    return Decision("same", best.verdict.reason, best.candidate)


def _with_number(question: Question, ranked: list[Judged], gallery: Gallery, manifest: Manifest) -> Decision:
    """Decides for a sighting that has a number.

    A polyp never competes with itself, so whatever else the sighting proves to be is joined with its polyp.
    """
    own = question.sighting
    others = [judged for judged in ranked if judged.polyp != own.polyp]
    for judged in others:
        other = judged.candidate.sighting
        # Every change of views is another chance of a false likeness, so after a moment only the wall will do.
        proven = _shares_a_wall(judged, manifest) or (judged.verdict.full and question.age <= CORRECTABLE_SECONDS)
        if not proven or _kept_apart(own, other, gallery) or _rivalled(judged, others, gallery, manifest):
            continue
        # Its own match may be wrong, so that takes along only what was possibly this polyp anyway.
        if other.polyp is None and own.match and other.possibly != own.polyp:
            continue
        answer: Answer = "possibly" if _staff_acted_on_later(own, other, gallery) else "same"
        return Decision(answer, judged.verdict.reason, judged.candidate)
    return Decision("stands", "nothing else matches")


def _rivalled(best: Judged, ranked: list[Judged], gallery: Gallery, manifest: Manifest, strictness: float = 1) -> bool:
    """Returns whether another polyp matches about as well, or a companion in view could as well be this one."""

    def close(score: float, to: float) -> bool:
        return score > to - strictness * manifest.scores.margin * abs(to)

    rivals = (
        rival
        for rival in ranked
        if rival is not best and rival.verdict.answer != "different" and close(rival.verdict.score, best.verdict.score)
    )
    contender = best.candidate.contender
    if contender and close(contender.score, best.candidate.evidence.score):
        return True
    return not all(_may_be_itself(best, rival, gallery, manifest) for rival in rivals)


def _may_be_itself(best: Judged, rival: Judged, gallery: Gallery, manifest: Manifest) -> bool:
    """Returns whether a rival is no rival, but the same polyp with no number, or with a second one."""
    one, other = best.candidate.sighting, rival.candidate.sighting
    if _kept_apart(one, other, gallery):
        return False
    both_proven = _shares_a_wall(best, manifest) and _shares_a_wall(rival, manifest)
    return other.polyp is None or (both_proven and not _staff_acted_on_later(one, other, gallery))


def _shares_a_wall(judged: Judged, manifest: Manifest) -> bool:
    return judged.verdict.full and judged.candidate.evidence.alignment.onto >= manifest.scores.aligned


def _bar_to_matching(earlier: Sighting, gallery: Gallery) -> str | None:
    """Returns why a polyp may not be matched, or None if it may.

    A barred polyp still competes: if it is the nearest, no other is "same".
    """
    if gallery.status(earlier.polyp) == "removed":
        return "it is most like a polyp that has been removed"
    return "the patient may have changed" if gallery.in_doubt(earlier) else None


def _kept_apart(one: Sighting, other: Sighting, gallery: Gallery) -> bool:
    """Returns whether their polyps must stay two, however alike they are."""
    ours, theirs = gallery.sightings_of(one), gallery.sightings_of(other)
    together = any(a.seen_with(b) for a in ours for b in theirs)
    split = any(first.rejected or gallery.in_doubt(first) for first in (ours[0], theirs[0]))
    gone = any(gallery.status(sighting.polyp) in ("removed", "dismissed") for sighting in (one, other))
    return together or split or gone


def _staff_acted_on_later(one: Sighting, other: Sighting, gallery: Gallery) -> bool:
    """Returns whether staff have acted on the later of the two numbers. Then only they may give it up."""
    if one.polyp is None or other.polyp is None:
        return False
    return any(map(gallery.settled, gallery.sightings_of(one if one.polyp > other.polyp else other)))
