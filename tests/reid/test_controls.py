"""The endoscopist's commands, through the real core."""

import pytest

from edge_app.frames.host import HostFrame
from edge_app.reid.controls.commands import Action, Command, RefusedError
from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.scope.absence import Absence
from edge_app.reid.scope.scope import Scope, ScopeSettings
from tests.support import AGAIN, FIRST, OTHER, WALL, screens


class Room:
    def __init__(self, models):
        self.core, self.time, self.events, self.views = Pipeline(models, Scope(ScopeSettings()), Absence()), 0.0, [], {}

    def watch(self, images):
        """The number in view at the end: None if undecided, 0 if no box."""
        for image in screens(*images) if isinstance(images, tuple) else images:
            self.time += 1 / 30
            self.last = self.keep(self.core.step(HostFrame([image], self.time)))
        return self.last.shown[0].polyp if self.last.shown else 0

    def visit(self, stretch):
        self.watch(WALL)
        return self.watch(stretch)

    def wait(self, seconds):
        self.time += seconds
        self.keep(self.core.tick(self.time))

    def press(self, action, polyp=None):
        return self.keep(self.core.apply(Command(Action(action), polyp))).reply

    def keep(self, result):
        self.events += result.events
        self.views |= result.views
        return result

    def statuses(self):
        gallery = Gallery(self.events)  # as the record would have it
        return {polyp: gallery.status(polyp) for polyp in gallery.firsts}


@pytest.fixture
def room(models):
    room = Room(models)
    assert room.visit(FIRST) == 1
    return room


def test_a_match_never_clears_a_mark_but_a_person_does(room):
    assert room.press("mark") == "Polyp 1 marked: find again on withdrawal"
    assert (room.visit(OTHER), room.visit(AGAIN)) == (2, 1)
    assert room.statuses() == {1: "marked", 2: "seen"}
    room.press("removed")
    assert room.statuses()[1] == "removed"
    assert room.press("undo") == "Undone: Polyp 1 removed"
    assert room.statuses()[1] == "marked"
    room.press("clear")
    assert room.statuses()[1] == "seen"


def test_a_late_press_finds_the_polyp_and_a_much_later_one_keeps_the_picture(room):
    room.watch(WALL)
    assert room.press("mark").startswith("Polyp 1")
    room.wait(10)
    room.watch(WALL)
    assert room.press("mark").startswith("Reminder 2")
    assert room.views[max(room.views)].mean() > 50
    assert (room.statuses(), room.visit(AGAIN)) == ({1: "marked", 2: "marked"}, 1)
    room.press("undo")
    assert room.statuses() == {1: "marked"}


def test_no_reminder_is_kept_without_a_picture_from_inside(room):
    room.wait(10)
    with pytest.raises(RefusedError, match="no picture"):
        room.press("mark")


def test_a_marked_sighting_gets_a_number_however_brief(room):
    assert room.visit((OTHER[0], OTHER[0] + 6)) is None
    room.watch(WALL)
    assert room.press("mark").startswith("Polyp 2")
    assert room.visit(OTHER) == 2


def test_a_removed_polyp_is_never_same_and_still_blocks_a_new_number(room):
    room.press("removed")
    assert room.visit(AGAIN) is None


def test_a_rejected_match_is_not_made_again_however_well_the_wall_fits(room):
    assert room.visit(AGAIN) == 1
    room.press("reject")
    assert (room.watch(AGAIN), room.statuses()) == (2, {1: "seen", 2: "seen"})


def test_a_rejected_match_splits_stays_split_and_gives_the_reminder_back(room):
    room.press("mark")
    assert room.visit(AGAIN) == 1
    room.press("removed")
    assert room.press("reject") == "Not polyp 1: now polyp 2"
    assert (room.watch(AGAIN), room.statuses()) == (2, {1: "marked", 2: "removed"})
    room.press("undo")
    assert room.statuses() == {1: "removed"}


def test_rejecting_a_match_takes_along_what_was_matched_through_it_and_undo_brings_both_back(room):
    assert (room.visit(AGAIN), room.visit(AGAIN)) == (1, 1)
    _, second, third = room.core.gallery.sightings.values()
    room.wait(5)
    room.core._controls.attention.acted_on(second, room.time)
    assert (third.match.earlier, room.press("reject")) == (second.id, "Not polyp 1: now polyp 2")
    assert (second.polyp, third.polyp) == (2, 2)
    room.press("undo")
    assert (second.polyp, third.polyp, list(room.core.gallery.firsts)) == (1, 1, [1])


def test_a_split_that_later_sightings_rest_on_cannot_be_undone(room):
    room.visit(AGAIN)
    room.press("reject")
    assert room.visit(AGAIN) == 2
    with pytest.raises(RefusedError, match="Too late"):
        room.press("undo")


def test_a_dismissed_things_return_takes_only_a_mark(room):
    room.press("dismiss")
    assert (room.visit(OTHER), room.visit(AGAIN)) == (2, 1)
    with pytest.raises(RefusedError, match="dismissed"):
        room.press("removed")
    assert room.statuses() == {1: "dismissed", 2: "seen"}
    assert room.press("mark").startswith("Polyp 1 marked")
    with pytest.raises(RefusedError, match="Clear it first"):
        room.press("dismiss")


def test_a_polyp_out_of_view_is_reached_by_next_or_by_number(room):
    room.press("mark")
    room.visit(OTHER)
    assert room.press("next") == "Polyp 1 chosen"
    room.press("clear")
    room.press("removed", 1)
    assert room.statuses() == {1: "removed", 2: "seen"}


@pytest.mark.parametrize(
    ("action", "polyp"), [("undo", None), ("reject", None), ("confirm", None), ("clear", 1), ("mark", 7)]
)
def test_a_refused_press_changes_nothing(room, action, polyp):
    with pytest.raises(RefusedError):
        room.press(action, polyp)
    assert (room.core.gallery.notes, room.watch(FIRST)) == ([], 1)


def test_a_pause_follows_and_stores_nothing(room):
    room.press("pause")
    room.watch(WALL)
    stored = len(room.views)
    assert (room.watch(OTHER), len(room.views)) == (0, stored)
    room.press("pause")
    assert room.visit(AGAIN) == 1


def test_a_frozen_picture_keeps_its_box_takes_a_mark_and_adds_one_view(room):
    room.watch(WALL)
    assert room.watch(screens(OTHER[0], OTHER[0] + 1) * 90) == 2
    assert room.last.frozen
    assert room.press("mark").startswith("Polyp 2")
    room.wait(1)
    assert len(room.core.gallery.firsts[2].latest.views) == 1


@pytest.mark.parametrize(("seconds", "number"), [(25, 1), (31, None)])
def test_after_30_seconds_outside_nothing_earlier_is_same(room, seconds, number):
    room.wait(seconds)
    assert room.visit(AGAIN) == number


def test_a_moment_that_passes_for_inside_does_not_reset_the_count(room):
    room.wait(20)
    room.watch(WALL)
    room.wait(20)
    assert room.visit(AGAIN) is None


def test_confirming_the_patient_allows_the_match_and_undoing_it_splits_again(room):
    room.wait(60)
    assert room.visit(AGAIN) is None
    room.press("confirm")
    assert room.watch(AGAIN) == 1
    room.press("undo")
    assert room.watch(AGAIN) == 2


def test_a_late_confirmation_decides_what_was_seen_in_doubt(room):
    room.wait(60)
    assert (room.visit(AGAIN), room.watch(WALL)) == (None, 0)
    room.press("confirm")
    assert [len(seen) for seen in room.core.gallery.by_polyp().values()] == [2]
    assert room.visit(AGAIN) == 1


def test_a_confirmation_reaches_back_only_to_the_last_absence(room):
    room.wait(60)
    room.watch(WALL)
    assert (room.visit(OTHER), room.watch(OTHER)) == (2, 2)
    room.wait(60)
    room.press("confirm")
    assert (room.visit(OTHER), room.visit(AGAIN)) == (2, None)
