import numpy as np

from edge_app.frames.box import Box
from edge_app.reid.matching.view import View
from edge_app.reid.tracking.buffer import TrackletBuffer

AXES = np.eye(100, dtype=np.float32)


def view(features, sharpness):
    return View(0, Box(0, 0, 1, 1), sharpness, features / np.linalg.norm(features))


def kept(*views):
    buffer = TrackletBuffer()
    for offered in views:
        buffer.offer(offered)
    return [kept.sharpness for kept in buffer.views]


def test_it_holds_eight_views_however_many_come():
    assert len(kept(*(view(axis, 5) for axis in AXES))) == 8


def test_of_twins_the_sharper_stays():
    assert kept(view(AXES[0], 5), view(AXES[0], 7), view(AXES[0], 6)) == [7]


def test_a_full_buffer_gives_up_the_duller_of_its_two_most_alike():
    alike = view(AXES[0] + 0.6 * AXES[50], 9)
    assert kept(view(AXES[0], 8), *(view(axis, 5) for axis in AXES[1:8]), alike) == [9] + [5] * 7


def test_a_blurred_view_goes_once_there_is_a_sharp_one():
    assert kept(view(AXES[0], 1), view(AXES[1], 9), view(AXES[2], 1)) == [9]


def test_only_a_change_asks_for_fusion():
    buffer = TrackletBuffer()
    buffer.offer(view(AXES[0], 5))
    buffer.embedding = AXES[0]
    assert not buffer.offer(view(AXES[0], 5))
    assert buffer.embedding is not None
    assert buffer.offer(view(AXES[1], 5))
    assert buffer.embedding is None
