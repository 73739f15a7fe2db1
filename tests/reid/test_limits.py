"""A procedure that reaches the gallery's limits."""

import numpy as np
import pytest

from edge_app.record.store import About
from edge_app.record.summary import _notices
from edge_app.reid.controls.commands import Action, Command, RefusedError
from edge_app.reid.gallery.gallery import MOST_POLYPS, MOST_SIGHTINGS, Gallery
from edge_app.reid.pipeline import Pipeline
from tests.reid.painted import crowd, painted, seen_clearly, toy_models, whole_scope


@pytest.fixture(autouse=True)
def clear_views():
    with seen_clearly():
        yield


class Room:
    def __init__(self, events=()):
        self.core, self.time = Pipeline(toy_models(), whole_scope(), gallery=Gallery(events)), 0.0

    def visit(self, angle):
        self.core.tick(self.time)
        for _ in range(6):
            self.time += 0.1
            (shown,) = self.core.step(painted(self.time, [angle])).shown
        return shown.polyp

    def press(self, action, polyp=None):
        return self.core.apply(Command(Action(action), polyp)).reply


@pytest.mark.parametrize(("polyps", "undecided"), [(MOST_POLYPS - 2, 0), (0, MOST_SIGHTINGS - 4)])
def test_a_full_gallery_gives_no_number_and_no_same_and_says_so(polyps, undecided):
    room = Room(crowd(np.array([0, 0, 1]), polyps, undecided))
    gallery, about = room.core.gallery, About(bundle="", backend="", ending="complete", frames_inside=1)
    assert ([room.visit(0), room.visit(0)], _notices(about, gallery)) == ([polyps + 1] * 2, [])
    assert [room.visit(180), room.visit(0), room.visit(90)] == [polyps + 2, None, None]
    with pytest.raises(RefusedError, match="no room"):
        room.press("mark")
    room.core.tick(room.time + 10)
    with pytest.raises(RefusedError, match="no room"):
        room.press("mark")
    assert "The limit of" in _notices(about, gallery)[0]
    assert "marked" in room.press("mark", polyps + 2)
    assert room.press("reject", polyps + 1).startswith("Not polyp")
    assert len(gallery.sightings) == (MOST_SIGHTINGS if undecided else polyps + 3)
