"""Where one patient ends: absences, the answers to "Same patient?", restarts and opting out."""

import csv
import re

import pytest

from edge_app.record.export import export
from edge_app.reid.controls.commands import RefusedError
from edge_app.tower.procedures.phases import STEPS
from tests.support import ROOT

MARKED_THEN_SEEN = [{1: "marked"}, {2: "seen"}]


def next_patient(room, angle=180):
    room.wait(60)
    room.wall()
    return room.visit(angle)


def test_without_an_answer_there_are_two_records_and_the_earlier_mark_stays_listed(room):
    assert next_patient(room) == [2]
    assert (room.lifecycle.phase, room.gallery.open_marks()) == ("asking, scope in", [1])
    assert room.statuses() == MARKED_THEN_SEEN
    first, second = room.stored()
    assert not first.views.keys() & second.views.keys()
    assert room.records()[1]["polyps"][0]["sightings"][0]["start"] == pytest.approx(3.3, abs=0.2)
    assert first.about.frames + second.about.frames == pytest.approx(room.lifecycle.current.about.frames, abs=10)


def test_an_unanswered_question_is_a_warning_in_every_export_of_both_records(room, tmp_path):
    room.wait(60)
    room.wall()
    room.wait(200)
    export(room.archive.paths(), ("html", "json", "csv"), tmp_path)
    for code, other in (("R00001", "R00002"), ("R00002", "R00001")):
        for kind in ("html", "json", "csv"):
            assert f"nobody confirmed whether {other} is" in (tmp_path / f"{code}.{kind}").read_text()
    assert [row["polyp"] for row in csv.DictReader((tmp_path / "R00002.csv").read_text().splitlines())] == [""]


def test_confirm_joins_the_records_and_changes_no_number_and_undo_parts_them_again(room):
    assert (next_patient(room), room.visit(0), room.visit(0)) == ([2], [None], [None])
    pictures = sum(len(record.views) for record in room.stored())
    room.wall()
    room.press("confirm")
    (record,) = room.records()
    assert [(polyp["id"], len(polyp["sightings"])) for polyp in record["polyps"]] == [(1, 3), (2, 1)]
    assert (record["notices"][1:], len(room.stored()[0].views) >= pictures) == ([], True)
    room.press("undo")
    first, second = room.records()
    assert [len(polyp["sightings"]) for polyp in first["polyps"]] == [1]
    assert sum(len(polyp["sightings"]) for polyp in second["polyps"]) == 3
    assert room.statuses()[0] == {1: "marked"}
    assert 1 not in room.statuses()[1]


def test_end_as_the_answer_splits_at_the_absence_and_shows_the_first_patients_outcome(room):
    next_patient(room)
    room.press("mark")
    assert room.visit(0) == [None]
    room.wall()
    room.press("end")
    assert room.statuses() == [{1: "marked"}, {2: "marked", 3: "seen"}]
    assert [(record["ending"], record["patient_warning"]) for record in room.records()] == [
        ("complete", None),
        ("open", None),
    ]
    assert (room.lifecycle.handover, room.gallery.open_marks()) == (("R00001", 1, 0, (1,)), [2])
    assert room.visit(0) == [3]
    for refused, polyps in (("removed", [1]), ("undo", []), ("same", [1, 3])):
        with pytest.raises(RefusedError):
            room.press(refused, *polyps)
    room.press("confirm")
    assert room.statuses() == [{1: "marked", 2: "marked", 3: "seen"}]


def test_long_after_that_answer_a_stray_confirm_joins_nothing(room):
    next_patient(room)
    room.press("end")
    room.wall(61)
    with pytest.raises(RefusedError, match="Nothing to confirm"):
        room.press("confirm")


def test_a_polyp_like_the_last_patients_has_a_number_by_the_end(room):
    assert next_patient(room, angle=0) == [None]
    room.wait(200)
    assert room.statuses() == MARKED_THEN_SEEN


def test_a_minute_without_mucosa_loses_no_mark(room):
    room.outside(60)
    room.wall()
    assert room.gallery.open_marks() == [1]
    room.press("confirm")
    assert (room.visit(0), room.statuses()) == ([1], [{1: "marked"}])


def test_no_press_reaches_back_across_an_absence_unless_it_names_the_polyp(room):
    room.wait(31)
    room.wall()
    for action in ("removed", "clear", "undo"):
        with pytest.raises(RefusedError):
            room.press(action)
    assert room.visit(180) == [2]
    with pytest.raises(RefusedError, match="Confirm first"):
        room.press("same", 1)
    assert room.statuses() == MARKED_THEN_SEEN


class TestRestart:
    def test_a_crash_asks_nothing(self, room):
        room.crash(2)
        assert (room.visit(0), room.lifecycle.phase) == ([1], "under way")

    def test_an_end_that_a_full_disk_lost_raises_the_doubt(self, room):
        room.disk_full = True
        room.press("end")
        room.crash(2)
        assert (room.visit(0), room.lifecycle.phase) == ([None], "asking, scope in")

    def test_after_a_power_cut_the_marks_are_offered(self, room):
        room.crash(60, reboot=True)
        assert (room.visit(0), room.gallery.open_marks()) == ([None], [1])
        room.press("confirm")
        assert (room.look(0), room.statuses()) == ([1], [{1: "marked"}])

    def test_unconfirmed_they_are_closed_as_interrupted(self, room):
        room.crash(60, reboot=True)
        room.wait(160)
        assert [record["ending"] for record in room.records()] == ["interrupted"]

    def test_two_records_can_still_be_joined_and_a_press_undone(self, room):
        next_patient(room)
        room.press("removed")
        room.crash(2)
        assert room.press("undo") == "Undone: Polyp 2 removed"
        room.press("confirm")
        assert (room.visit(0), room.statuses()) == ([1], [{1: "marked", 2: "seen"}])

    def test_a_crash_in_the_middle_of_a_join_loses_and_doubles_nothing(self, room):
        next_patient(room)
        later = room.archive.paths()[1]
        before = later.read_bytes()
        room.press("confirm")
        later.write_bytes(before)
        room.crash(2)
        assert room.statuses() == [{1: "marked", 2: "seen"}]

    @pytest.mark.parametrize("reboot", [False, True])
    def test_a_pause_outlasts_it(self, room, reboot):
        room.press("pause")
        room.crash(2, reboot)
        assert (room.visit(180), room.lifecycle.pause) == ([], "paused")


class TestPause:
    def test_a_mark_during_a_pause_stores_no_picture(self, room):
        room.press("pause")
        room.wall()
        pictures = len(room.stored()[0].views)
        with pytest.raises(RefusedError, match="Paused"):
            room.press("mark")
        assert len(room.stored()[0].views) == pictures

    def test_before_a_procedure_it_keeps_all_of_that_one_out_and_then_lapses(self, empty_room):
        room = empty_room
        room.press("pause")
        room.wait(600)
        room.crash(600, reboot=True)
        assert (room.visit(0), room.lifecycle.pause) == ([], "kept-out")
        for action in ("mark", "pause", "undo"):
            with pytest.raises(RefusedError):
                room.press(action)
        room.wait(60)
        room.wall()
        room.crash(2)
        assert (room.visit(0), room.records(), room.history) == ([], [], [])
        room.wait(200)
        assert (room.visit(0), room.statuses()) == ([1], [{1: "seen"}])

    def test_the_last_patients_way_out_does_not_use_it_up(self, room):
        room.press("end")
        room.press("pause")
        room.wall(35)
        room.wait(200)
        assert (room.visit(180), room.statuses()) == ([], [{1: "marked"}])

    @pytest.mark.parametrize("turnover", [20, 200])
    def test_pressed_before_the_last_procedure_has_ended_by_itself_it_is_for_the_next(self, room, turnover):
        room.wait(60)
        room.press("pause")
        room.wait(turnover)
        room.wall()
        assert room.visit(180) == []
        room.wait(200)
        assert (room.statuses(), room.visit(180)) == ([{1: "marked"}], [1])


class TestAfterTheEnd:
    def test_an_accidental_end_is_taken_back_with_the_polyp_in_view(self, room):
        room.press("end")
        room.look(0, frames=50)
        assert room.press("undo") == "Undone: the procedure goes on"
        assert (room.look(0), room.statuses(), room.records()[0]["ending"]) == ([1], [{1: "marked"}], "open")

    @pytest.mark.parametrize("absence_first", [True, False])
    def test_across_an_absence_only_confirm_takes_it_back(self, room, absence_first):
        room.wait(40 * absence_first)
        room.press("end")
        room.wait(40 * (not absence_first))
        with pytest.raises(RefusedError, match="confirm"):
            room.press("undo")
        room.press("confirm")
        room.wall()
        assert (room.visit(0), room.statuses()) == ([1], [{1: "marked"}])

    def test_the_summary_takes_amendments_and_shows_them_as_such(self, room):
        assert room.visit(180) == [2]
        room.press("removed")
        room.wait(200)
        with pytest.raises(RefusedError, match="No polyp is highlighted"):
            room.press("removed")
        room.press("next")
        room.press("clear")
        room.press("undo")
        room.press("removed", 1)
        (record,) = room.records()
        said = ["Polyp 1 cleared", "Undone: Polyp 1 cleared", "Polyp 1 removed"]
        assert ([amendment["said"] for amendment in record["amendments"]], record["ending"]) == (said, "complete")
        assert [(specimen["polyp"], specimen["amended"]) for specimen in record["specimens"]] == [(2, False), (1, True)]

    def test_the_keypad_joins_two_numbers_on_the_summary(self, room):
        room.visit(180)
        room.press("removed")
        room.press("end")
        replies = [room.press(action) for action in ("next", "same", "next", "same")]
        assert replies[-1] == "Polyp 2 is polyp 1: removed, since the removal came later"
        assert room.statuses() == [{1: "removed"}]

    def test_once_the_next_procedure_has_started_the_last_is_out_of_reach(self, room):
        room.press("end")
        room.wait(5)
        room.wall()
        for action, polyps in (("undo", []), ("confirm", []), ("removed", [1])):
            with pytest.raises(RefusedError):
                room.press(action, *polyps)
        assert (room.statuses(), room.lifecycle.handover.marked) == ([{1: "marked"}, {}], (1,))

    def test_a_polyp_found_straight_after_the_end_is_not_lost(self, room):
        room.press("end")
        room.visit(180)
        room.lifecycle.stop("complete")
        assert room.statuses() == [{1: "marked"}, {1: "seen"}]


def test_the_manual_has_the_table_that_the_tower_follows():
    lines = (ROOT / "docs/tower.md").read_text().splitlines()
    header = next(number for number, line in enumerate(lines) if line.startswith("| Phase | Scope in"))
    cells = [re.split(r" *\| *", line)[1:-1] for line in lines[header : header + 2 + len(STEPS)]]
    triggers = [cell.strip("`").lower() for cell in cells[0][1:]]
    table = {row[0]: {t: step for t, step in zip(triggers, row[1:], strict=True) if step} for row in cells[2:]}
    assert table == STEPS
