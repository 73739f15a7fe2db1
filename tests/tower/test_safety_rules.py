"""Any sequence of frames, gaps, presses and crashes, through the tower's lifecycle and the real core."""

from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from edge_app.inference.bundle import SLOTS
from edge_app.record.report import report
from edge_app.record.store import Record, jpegs
from edge_app.reid.controls.commands import Action, Command, RefusedError
from edge_app.reid.gallery.events import Confirmed, Doubted, Event, Matched, Sighted
from edge_app.reid.gallery.exemplars import EXEMPLARS, exemplars
from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.scope.absence import DOUBT_SECONDS
from edge_app.tower.lifecycle import Lifecycle
from edge_app.tower.recovery import Recovered
from tests.properties import examples
from tests.reid.painted import painted, seen_clearly, toy_models, whole_scope

EVENTS = TypeAdapter(list[Event])


class Room:
    """Stands where the recorder does, and keeps its own account of what was shown and pressed."""

    def __init__(self, models):
        self.models, self.time, self.history, self._core = models, 0.0, [], None
        self.lifecycle = Lifecycle(models, whole_scope(), self, lambda procedure, result: None)
        self._forget()

    def _forget(self):
        self.events, self.views, self.together = [], {}, set()
        self.absences, self.confirmed = [], []  # the times of those not confirmed, and of those that are
        self.undoable, self.split = [], {}

    @property
    def gallery(self):
        return self.lifecycle.current.pipeline.gallery

    def add(self, entry, about, events, views):
        self.about, self.views = about.model_copy(), self.views | jpegs(views)
        self.events += events
        self.history += events
        if about.ending == "complete":
            self.finish()
            self._forget()

    def look(self, angles, drift, frames):
        for frame in range(frames):
            self.time += 0.1
            before, seen = self._statuses(), [None if angle is None else angle + drift * frame for angle in angles]
            self.together = self.together if self.lifecycle.current is self._core else set()  # a false start
            self._core, result = self.lifecycle.current, self.lifecycle.step(painted(self.time, seen), 0, 0)
            self.together |= set(combinations([shown.sighting for shown in result.shown], 2))
            self._note_absence(result.events)
            for match in (event for event in result.events if isinstance(event, Matched)):
                assert before.get(match.polyp) not in (("removed", "dismissed") if match.joined else ("removed",))
            kept = {polyp: status for polyp, status in before.items() if status != "seen"}
            assert kept.items() <= self._statuses().items(), "only a person changes a status"
            self.check()

    def wait(self, seconds):
        self.time += seconds
        self._note_absence(self.lifecycle.tick(self.time).events)
        assert seconds < DOUBT_SECONDS or all(map(self.gallery.in_doubt, self.gallery.sightings.values()))

    def press(self, action, polyp=None):
        numbers, count = self._numbers(), len(self.history)
        try:
            self.lifecycle.apply(Command(Action(action), polyp))
        except RefusedError as refusal:
            assert (self._numbers(), len(self.history)) == (numbers, count)
            return self.undoable.pop() if "Too late" in str(refusal) else None
        if action == "undo":
            undone, what = self.undoable.pop()
            if undone == "reject":
                del self.split[what]
            elif undone == "confirm":
                self.absences = sorted([*self.absences, what])
        elif action == "reject":
            sighting = self.gallery.firsts[self.gallery.last_number].id
            self.split[sighting] = numbers[sighting]
            self.undoable.append((action, sighting))
        elif action not in ("next", "end"):
            assert (action == "confirm") == any(isinstance(event, Confirmed) for event in self.history[count:])
            self.undoable.append((action, self.absences.pop() if action == "confirm" else None))

    def crash(self, down_for):
        if self.lifecycle.under_way:
            record, known = self._record(), self.gallery.sightings
            # The heartbeat goes by the machine's clock, which no replay shares.
            record.about.seconds = self.lifecycle.current.absence.time
            record.about.heartbeat.outside_seconds = self.lifecycle.current.absence.seconds
            self.together = {pair for pair in self.together if set(pair) <= known.keys()}
            self.time, self.undoable, count = 0.0, [], len(self.history)
            self.lifecycle = Lifecycle(self.models, whole_scope(), self, lambda procedure, result: None)
            self.lifecycle.take_over(Recovered(Path("R00001.sqlite"), record, down_for))
            self._core = self.lifecycle.current
            self._note_absence(self.history[count:])

    def check(self):
        gallery, numbers = self.gallery, self._numbers()
        for one, other in self.together:
            assert numbers.get(one) is None or numbers.get(one) != numbers.get(other), "seen together"
        for sighting, polyp in self.split.items():
            assert numbers[sighting] not in (None, polyp), "rejected"
        for sighting in gallery.sightings.values():
            assert len(sighting.latest.views) <= SLOTS
            if sighting.polyp:
                first = gallery.firsts[sighting.polyp].latest.start
                assert all((first < since) == (sighting.latest.start < since) for since in self.absences), "a patient"
            if sighting.match:
                assert gallery.sightings[sighting.match.earlier].polyp == sighting.polyp, "it rests on another polyp"

    def finish(self):
        """The record gives the gallery that the core has, and a report."""
        record = self._record()
        live, replayed = (
            [
                (vars(s) | {"embedding": s.embedding.tolist()}, gallery.status(s.polyp), gallery.in_doubt(s))
                for s in gallery.sightings.values()
            ]
            for gallery in (self.gallery, Gallery(record.events))
        )
        assert live == replayed
        assert all(set(event.views) <= self.views.keys() for event in self.events if isinstance(event, Sighted))
        assert report(record)
        for first in self.gallery.firsts.values():
            assert sum(len(kept.wide_views) for _, kept in exemplars(self.gallery.sightings_of(first))) <= EXEMPLARS

    def play(self, script):
        for verb, *arguments in script:
            getattr(self, verb)(*arguments)
            self.check()
        return self

    def _note_absence(self, events):
        if self.lifecycle.under_way:
            self.absences += [event.since for event in events if isinstance(event, Doubted)]

    def _record(self):
        return Record(self.about, EVENTS.validate_json(EVENTS.dump_json(self.events)), self.views)

    def _numbers(self):
        return {id: sighting.polyp for id, sighting in self.gallery.sightings.items()}

    def _statuses(self):
        return {polyp: self.gallery.status(polyp) for polyp in self.gallery.firsts}


def look(*angles, frames=6):
    return "look", angles, 0, frames


ANGLES = st.sampled_from([0, 0, 0, 20, 58, 90, 180, 180, 270])
LOOKS = st.tuples(
    st.just("look"),
    st.tuples(ANGLES | st.none(), st.none() | ANGLES, st.none() | st.none() | ANGLES),
    st.sampled_from([0, 0, 0, 10, -20]),
    st.sampled_from([6, 6, 6, 1, 2, 3, 17]),
)
PRESSES = st.tuples(
    st.just("press"),
    st.sampled_from([*(action.value for action in Action), *["undo", "reject", "confirm", "removed"] * 2]),
    st.sampled_from([None, None, None, 1, 2]),
)
WAITS = st.tuples(st.just("wait"), st.sampled_from([*[0.1] * 8, 5, 31, 31, 200]))
CRASHES = st.tuples(st.just("crash"), st.sampled_from([2, 2, 40]))
OPENING = [look(0), ("wait", 0.1), look(180), ("wait", 0.1), look(20)]  # so that there is a match to act on
SCRIPTS = st.lists(
    st.sampled_from([LOOKS] * 8 + [PRESSES] * 7 + [WAITS] * 4 + [CRASHES]).flatmap(lambda kind: kind),
    min_size=8,
    max_size=40,
).map(lambda rest: OPENING + rest)
CONFIRMATION_UNDONE_AFTER_A_LATER_ABSENCE = [
    *(look(0), ("wait", 31), ("press", "confirm"), look(180, frames=20)),
    *(("wait", 31), ("press", "undo"), look(180)),
]
GLIMPSED_BETWEEN_TWO_ABSENCES = [look(0), ("wait", 31), look(180), ("wait", 31), look(180)]


@pytest.fixture(scope="module")
def toys():
    with seen_clearly():
        yield toy_models()


def test_the_opening_ends_on_a_match(toys):
    assert [sighting.polyp for sighting in Room(toys).play(OPENING).gallery.sightings.values()] == [1, 2, 1]


@examples(100)
@given(SCRIPTS)
@example(CONFIRMATION_UNDONE_AFTER_A_LATER_ABSENCE)
@example(GLIMPSED_BETWEEN_TWO_ABSENCES)
def test_no_sequence_breaks_a_safety_rule(toys, script):
    Room(toys).play(script).press("end")


@examples(15)
@given(SCRIPTS)
def test_a_replay_gives_the_same_events(toys, script):
    assert Room(toys).play(script).history == Room(toys).play(script).history
