"""`same`, the highlight and `undo`, through the tower's lifecycle."""

import csv

import numpy as np
import pytest

from edge_app.record.export import export
from edge_app.reid.controls.commands import RefusedError
from edge_app.tower.health import Health
from edge_app.tower.tone import PITCHES, Tones
from tests.tower.rig import until

POSSIBLY = 58  # degrees from polyp 1: too far for "same", and too near for "new"


def test_same_accepts_the_possibly_on_screen_for_good_and_can_be_undone(room):
    assert room.visit(POSSIBLY) == [None]
    assert room.press("same") == "This is polyp 1: marked"
    assert room.look(POSSIBLY, frames=30) == [1]
    assert room.records()[0]["polyps"][0]["sightings"][1]["match"]["by_staff"]
    room.press("undo")
    assert room.look(POSSIBLY) == [None]


def test_a_possibly_that_was_removed_under_its_own_number_can_still_be_accepted(room):
    room.visit(POSSIBLY)
    room.press("removed")
    room.look(POSSIBLY)
    room.press("same")
    assert room.statuses() == [{1: "removed"}]


@pytest.mark.parametrize("polyps", [(1,), (1, 2), (2, 1)])
def test_of_a_mark_and_a_removal_the_later_wins(room, polyps):
    assert room.visit(180) == [2]
    room.press("removed")
    assert room.press("same", *polyps) == "Polyp 2 is polyp 1: removed, since the removal came later"
    assert (room.statuses(), room.gallery.open_marks()) == ([{1: "removed"}], [])
    room.press("undo")
    assert room.statuses() == [{1: "marked", 2: "removed"}]
    room.press("clear", 1)
    room.press("mark", 1)
    assert room.press("same", 1, 2).endswith("marked, since the mark came later")


def test_after_a_join_either_look_is_recognised(room):
    room.visit(180)
    room.press("same", 1)
    assert (room.visit(180), room.visit(0)) == ([1], [1])


def test_two_polyps_that_were_in_view_together_are_not_joined(room):
    assert sorted(room.look(0, 180, frames=8)) == [1, 2]
    with pytest.raises(RefusedError, match="together"):
        room.press("same", 1, 2)


def test_a_reminder_is_no_polyp_until_one_is_said_to_be_it(empty_room):
    room = empty_room
    room.wall()
    assert room.press("mark").startswith("Reminder 1")
    assert room.records()[0]["counts"] == {"polyps": 0, "removed": 0, "reminders": 1, "undecided": 0}
    assert room.visit(0) == [2]
    room.press("next")
    assert room.press("same") == "Polyp 2 is polyp 1: marked"
    assert (room.visit(0), room.records()[0]["counts"]["polyps"]) == ([1], 1)


def test_with_a_dismissed_thing_in_view_removed_reaches_no_other_polyp(room):
    room.visit(180)
    room.press("dismiss")
    assert (room.visit(0), room.visit(180)) == ([1], [2])
    with pytest.raises(RefusedError, match="dismissed"):
        room.press("removed")
    assert room.statuses() == [{1: "marked"}]


@pytest.mark.parametrize(("seconds", "status"), [(15, "removed"), (25, "marked")])
def test_a_press_reaches_a_lost_polyp_only_while_it_is_highlighted(room, seconds, status):
    room.wall(seconds)
    if room.last.highlighted is None:
        with pytest.raises(RefusedError):
            room.press("removed")
    else:
        room.press("removed")
    assert room.statuses() == [{1: status}]


def test_undo_takes_back_the_number_that_the_press_gave(room):
    room.visit(POSSIBLY)
    assert room.press("mark").startswith("Polyp 2")
    room.press("undo")
    assert (room.look(POSSIBLY), room.statuses()) == ([None], [{1: "marked"}])


def test_a_refused_undo_uses_up_no_step(room):
    room.visit(45)
    room.press("reject")
    assert room.visit(45) == [2]
    for _ in range(2):
        with pytest.raises(RefusedError, match="Too late"):
            room.press("undo")
    assert room.statuses() == [{1: "marked", 2: "seen"}]


def test_the_specimens_are_in_the_order_of_removal_in_every_export(room, tmp_path, open_page):
    assert (room.visit(120), room.visit(240)) == ([2], [3])
    for polyp in (3, 1):
        room.wall()
        room.press("removed", polyp)
    room.press("dismiss", 2)
    room.press("end")
    (record,) = room.records()
    times = [record["time_in"], *(specimen["date"] for specimen in record["specimens"]), record["time_out"]]
    assert ([specimen["polyp"] for specimen in record["specimens"]], times) == ([3, 1], sorted(times))
    assert record["counts"]["polyps"] == 2
    export(room.archive.paths(), ("html", "csv"), tmp_path)
    rows = list(csv.DictReader((tmp_path / "R00001.csv").read_text().splitlines()))
    assert [(row["polyp"], row["removed_at"]) for row in rows] == [("3", times[1]), ("1", times[2]), ("2", "")]
    table = open_page(tmp_path / "R00001.html").locator(".specimens")
    assert table.locator("th").all_inner_texts()[2:] == ["Pot", "Site", "Size", "Method"]
    first = table.locator("tbody tr").first.locator("td").all_inner_texts()
    assert (first[0], times[1][:19].replace("T", " ") in first[1], first[2:]) == ("Polyp 3", True, [""] * 4)


def test_a_tone_sounds_once_when_a_marked_polyp_comes_back_and_a_lower_one_when_it_possibly_does(room, tmp_path):
    pytest.importorskip("gi", reason="needs PyGObject and GStreamer: the extra named tower")
    sound = tmp_path / "sound"
    sink = f"audio/x-raw,format=S16LE,channels=1 ! filesink append=true location={sound}"
    with Tones(sink, health := Health()) as tones:
        room.lifecycle._show = lambda procedure, result: tones.follow(procedure.gallery, result)
        assert [room.visit(angle) for angle in (180, 180, 0, 0, POSSIBLY)] == [[2], [2], [1], [1], [None]]
        until(lambda: sound.exists() and sound.stat().st_size >= 48_000)
    halves = np.fromfile(sound, np.int16).reshape(2, 12_000)
    pitches = [4 * np.abs(np.fft.rfft(half)).argmax() for half in halves]
    assert (pitches, health.faults()) == (pytest.approx(list(PITCHES.values()), abs=4), ())
