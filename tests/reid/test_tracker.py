import pytest

from edge_app.frames.box import Box
from edge_app.reid.tracking.detector import Detection
from edge_app.reid.tracking.tracker import Tracker


def follow(frames, rate=30, sure=True):
    """Each frame lists the left edges of its 100-pixel boxes. Returns the tracker and each box's tracklet."""
    tracker, ids = Tracker(), []
    for index, lefts in enumerate(frames):
        found = [Detection(Box.from_size(left, 0, 100, 100), 0.9, sure or not index) for left in lefts]
        tracker.update(found, tracker.links(found, index / rate), index / rate)
        ids += [next(t.id for t in tracker.open if t.detection is detection) for detection in found]
    return tracker, ids


@pytest.mark.parametrize(
    ("frames", "ids"),
    [
        pytest.param([[0], [30], [60]], [1, 1, 1], id="moves"),
        pytest.param([[0], [], [], [10]], [1, 1], id="missed for a moment"),
        pytest.param([[0], *[[]] * 9, [0]], [1, 2], id="back in the same place after a gap"),
        pytest.param([[0], [150]], [1, 2], id="jumps"),
        pytest.param([[0, 300], [290, 10]], [1, 2, 2, 1], id="two polyps"),
        pytest.param([[0, 120], [60], [60]], [1, 2, 3, 3], id="could be either"),
        pytest.param([[60], [0, 120], [0, 120]], [1, 2, 3, 2, 3], id="either could be it"),
    ],
)
def test_links(frames, ids):
    assert follow(frames)[1] == ids


@pytest.mark.parametrize(("rate", "frames"), [(25, 11), (30, 13), (60, 25)])
def test_lasting_is_a_time_and_not_a_count_of_frames(rate, frames):
    assert not follow([[0]] * (frames - 1), rate)[0].open[0].lasting
    assert follow([[0]] * frames, rate)[0].open[0].lasting


def test_doubtful_boxes_continue_a_tracklet_but_do_not_make_it_lasting():
    tracker, ids = follow([[0]] * 30, sure=False)
    assert set(ids) == {1}
    assert not tracker.open[0].lasting


def test_tracklets_remember_their_companions():
    assert follow([[0, 300], *[[0]] * 30])[0].open[0].companions == {2}
