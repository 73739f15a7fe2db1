"""Any sequence of frames, gaps, presses and crashes, through the tower's lifecycle, the real core and real records."""

from hypothesis import example, given
from hypothesis import strategies as st

from edge_app.inference.bundle import SLOTS
from edge_app.record.report import report
from edge_app.reid.controls.commands import Action, RefusedError
from edge_app.reid.gallery.events import Confirmed, Matched, Sighted
from edge_app.reid.gallery.exemplars import EXEMPLARS, exemplars
from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.scope.absence import DOUBT_SECONDS
from tests.properties import examples
from tests.tower.room import opened_room


class Witness:
    """Plays a script in a room, and checks the safety rules after each line of it."""

    def __init__(self, room):
        self.room = room

    def play(self, script):
        for verb, *arguments in script:
            count = len(self.room.history)
            getattr(self, verb)(*arguments)
            if self.room.lifecycle.latest:
                self.check_the_core(self.room.history[count:], by_staff=verb == "press")
        return self

    def look(self, angles, drift, frames):
        core = self.room.lifecycle.latest
        before = self._statuses()
        self.room.look(*angles, drift=drift, frames=frames)
        if core is self.room.lifecycle.latest:
            kept = {polyp: status for polyp, status in before.items() if status != "seen"}
            assert kept.items() <= self._statuses().items(), "only a person changes a status"

    def wait(self, seconds):
        self.room.wait(seconds)
        self._after_an_absence(seconds)

    def crash(self, down_for, reboot):
        self.room.crash(down_for, reboot)
        self._after_an_absence(DOUBT_SECONDS if reboot else down_for)

    def press(self, action, polyps):
        numbers, count = self._numbers(), len(self.room.history)
        try:
            self.room.press(action, *polyps[: 2 if action == "same" else 1])
        except RefusedError:
            assert (self._numbers(), len(self.room.history)) == (numbers, count), "a refused press changes nothing"

    def check_the_core(self, events, by_staff):
        core, gallery, numbers = self.room.lifecycle.latest, self.room.gallery, self._numbers()
        assert by_staff or not any(isinstance(event, Confirmed) for event in events)
        for own, one, other in self.room.together:
            assert own is not core or numbers.get(one) is None or numbers[one] != numbers.get(other), "seen together"
        for event in events:
            if isinstance(event, Matched) and not by_staff:
                assert gallery.status(event.polyp) != "removed"
        for sighting in gallery.sightings.values():
            assert len(sighting.latest.views) <= SLOTS
            if sighting.polyp:
                first = gallery.firsts[sighting.polyp]
                assert not gallery.doubts.between(first.latest.start, sighting.latest.start), "two patients"
            if sighting.match:
                assert gallery.sightings[sighting.match.earlier].polyp == sighting.polyp, "it rests on another polyp"

    def check_the_records(self):
        """Each stands alone, spans no unconfirmed absence, and has its own sightings' pictures and no others."""
        found = {}
        for record in self.room.stored():
            gallery, sighted = Gallery(record.events), [e for e in record.events if isinstance(e, Sighted)]
            starts = [sighting.latest.start for sighting in gallery.sightings.values()]
            assert not (starts and gallery.doubts.between(min(starts), max(starts))), "two patients in one record"
            assert record.views.keys() == {view for e in sighted for view in (*e.views, e.portrait) if view}
            assert report(record)
            for first in gallery.firsts.values():
                assert sum(len(kept.wide_views) for _, kept in exemplars(gallery.sightings_of(first))) <= EXEMPLARS
            found[record.about.record] = {id: (s.polyp, gallery.status(s.polyp)) for id, s in gallery.sightings.items()}
        if (core := self.room.lifecycle.latest) and core.journal:
            stored = {id: said for code in core.journal.codes() for id, said in found[code].items()}
            assert stored == {id: (polyp, core.gallery.status(polyp)) for id, polyp in self._numbers().items()}

    def _after_an_absence(self, seconds):
        """However the tower came by it, everything so far is in doubt, or its procedure is over."""
        if seconds >= DOUBT_SECONDS and self.room.lifecycle.under_way:
            assert all(map(self.room.gallery.in_doubt, self.room.gallery.sightings.values()))

    def _numbers(self):
        core = self.room.lifecycle.latest
        return {id: sighting.polyp for id, sighting in core.gallery.sightings.items()} if core else {}

    def _statuses(self):
        return {polyp: self.room.gallery.status(polyp) for polyp in self._numbers().values() if polyp}


def look(*angles, frames=6):
    return "look", angles, 0, frames


def press(action, *polyps):
    return "press", action, polyps


ANGLES = st.sampled_from([0, 0, 0, 20, 58, 90, 180, 180, 270])
LOOKS = st.tuples(
    st.just("look"),
    st.tuples(ANGLES | st.none(), st.none() | ANGLES, st.none() | st.none() | ANGLES),
    st.sampled_from([0, 0, 0, 10, -20]),
    st.sampled_from([6, 6, 6, 1, 2, 3, 17]),
)
PRESSES = st.tuples(
    st.just("press"),
    st.sampled_from([*(action.value for action in Action), *["undo", "reject", "confirm", "removed", "same"] * 2]),
    st.sampled_from([(), (), (), (1,), (2,), (1, 2), (3, 1)]),
)
WAITS = st.tuples(st.just("wait"), st.sampled_from([*[0.1] * 6, 5, 31, 31, 31, 200]))
CRASHES = st.tuples(st.just("crash"), st.sampled_from([2, 2, 40]), st.sampled_from([False, False, True]))
OPENING = [look(0), ("wait", 0.1), look(180), ("wait", 0.1), look(20)]  # so that there is a match to act on
SCRIPTS = st.lists(
    st.sampled_from([LOOKS] * 8 + [PRESSES] * 8 + [WAITS] * 4 + [CRASHES]).flatmap(lambda kind: kind),
    min_size=8,
    max_size=40,
).map(lambda rest: OPENING + rest)
CONFIRMATION_UNDONE_AFTER_A_LATER_ABSENCE = [
    *(look(0), ("wait", 31), press("confirm"), look(180, frames=20)),
    *(("wait", 31), press("undo"), look(180)),
]
GLIMPSED_BETWEEN_TWO_ABSENCES = [look(0), ("wait", 31), look(180), ("wait", 31), look(180)]


def test_the_opening_ends_on_a_match(empty_room):
    Witness(empty_room).play(OPENING)
    assert [sighting.polyp for sighting in empty_room.gallery.sightings.values()] == [1, 2, 1]


@examples(100)
@given(SCRIPTS)
@example(CONFIRMATION_UNDONE_AFTER_A_LATER_ABSENCE)
@example(GLIMPSED_BETWEEN_TWO_ABSENCES)
def test_no_sequence_breaks_a_safety_rule(toys, script):
    with opened_room(toys) as room:
        Witness(room).play(script).check_the_records()


@examples(10)
@given(SCRIPTS)
def test_a_replay_gives_the_same_events(toys, script):
    with opened_room(toys) as one:
        Witness(one).play(script)
    with opened_room(toys) as other:
        Witness(other).play(script)
    assert one.history == other.history
