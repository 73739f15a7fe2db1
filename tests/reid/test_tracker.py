import numpy as np
import pytest

from edge_app.frames.box import Box
from edge_app.reid.tracking.detector import Detection
from edge_app.reid.tracking.motion import Motion
from edge_app.reid.tracking.tracker import Tracker


def follow(frames, rate=30, sure=True, pan=None):
    """Each frame lists the left edges of its 100-pixel boxes. Returns the tracker and each box's tracklet.

    The wall moves by `pan` pixels a frame. Without it, the wall cannot be followed.
    """
    tracker, ids = Tracker(), []
    for index, lefts in enumerate(frames):
        motion = None if pan is None else Motion(np.array([[1.0, 0, pan], [0, 1, 0]]))
        tracker.move(motion, (index - 1) / rate, index / rate)
        found = [Detection(Box.from_size(left, 0, 100, 100), 0.9, sure or not index) for left in lefts]
        tracker.update(found, tracker.links(found, index / rate), index / rate)
        ids += [next(t.id for t in tracker.open if t.detection is detection) for detection in found]
    return tracker, ids


@pytest.mark.parametrize(
    ("frames", "ids"),
    [
        pytest.param([[0], [30], [60]], [1, 1, 1], id="moves"),
        pytest.param([[0], [], [], [10]], [1, 1], id="missed for a moment"),
        pytest.param([[0], *[[]] * 10, [0]], [1, 2], id="back in the same place after a gap"),
        pytest.param([[0], [150]], [1, 2], id="jumps"),
        pytest.param([[0, 300], [290, 10]], [1, 2, 2, 1], id="two polyps"),
        pytest.param([[0, 120], [60], [60]], [1, 2, 3, 3], id="could be either"),
        pytest.param([[60], [0, 120], [0, 120]], [1, 2, 3, 2, 3], id="either could be it"),
    ],
)
def test_links(frames, ids):
    assert follow(frames)[1] == ids


@pytest.mark.parametrize(
    ("frames", "ids"),
    [
        pytest.param([[0], [150], [300]], [1, 1, 1], id="a jerk"),
        pytest.param([[0], *[[]] * 20, [3150]], [1, 1], id="missed while the wall moves on"),
        pytest.param([[0], [0]], [1, 2], id="a neighbour takes its place in the picture"),
    ],
)
def test_links_go_with_the_wall(frames, ids):
    assert follow(frames, pan=150)[1] == ids


@pytest.mark.parametrize("rate", [7, 25, 60])
@pytest.mark.parametrize(
    ("seconds", "left", "pan", "tracklet", "at_spots"),
    [
        pytest.param(0.7, 0, 0, 1, {}, id="carried"),
        pytest.param(0.7, 0, None, 2, {}, id="the wall was lost"),
        pytest.param(5, 0, 0, 2, {1: True}, id="back at its spot"),
        pytest.param(5, 120, 0, 2, {1: False}, id="beside it"),
        pytest.param(11, 0, 0, 2, {}, id="too long to trust the spot"),
    ],
)
def test_a_return_is_judged_by_seconds_at_any_rate(rate, seconds, left, pan, tracklet, at_spots):
    tracker, ids = follow([[0]] * rate + [[]] * int(seconds * rate) + [[left]] * rate, rate, pan=pan)
    assert (ids[-1], tracker.open[0].at_spots) == (tracklet, at_spots)


@pytest.mark.parametrize(("rate", "frames"), [(7, 4), (25, 11), (30, 13), (60, 25)])
def test_lasting_is_a_time_and_not_a_count_of_frames(rate, frames):
    assert not follow([[0]] * (frames - 1), rate)[0].open[0].lasting
    assert follow([[0]] * frames, rate)[0].open[0].lasting


def test_doubtful_boxes_continue_a_tracklet_but_do_not_make_it_lasting():
    tracker, ids = follow([[0]] * 30, sure=False)
    assert set(ids) == {1}
    assert not tracker.open[0].lasting


def test_tracklets_remember_their_companions():
    assert follow([[0, 300], *[[0]] * 30])[0].open[0].companions == {2}
