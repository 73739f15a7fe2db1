"""Between two surveys, boxes go with their pixels, and the detector looks only where that fails."""

import numpy as np
import pytest

from edge_app.frames.box import Box
from edge_app.frames.host import HostFrame
from edge_app.reid.tracking.detector import Detection
from edge_app.reid.tracking.follower import BoxFollower
from tests.support import FIRST, OTHER, phantom


@pytest.fixture
def following():
    """A follower that has been given polyp 1, with its screen and its box."""
    screen, boxes = phantom()[FIRST[0] + 10]
    (follower := BoxFollower()).remember(HostFrame([screen]), [Detection(boxes[1], 0.9)])
    return follower, screen, boxes[1]


def test_a_box_moves_with_its_polyp(following):
    follower, screen, box = following
    (found,) = follower.follow(HostFrame([np.roll(screen, (-8, 12), (0, 1))]))
    assert found.box == pytest.approx(Box(box.x0 + 12, box.y0 - 8, box.x1 + 12, box.y1 - 8), abs=1)


def test_a_jerk_a_blackout_or_another_polyp_in_its_place_is_left_to_the_detector(following):
    follower, screen, box = following
    other, boxes = phantom()[OTHER[0] + 10]
    in_its_place = np.roll(other, np.subtract(box.centre, boxes[2].centre).astype(int), (1, 0))
    for image in (np.roll(screen, 60, 1), np.zeros_like(screen), in_its_place):
        assert follower.follow(HostFrame([image])) is None


def test_an_empty_picture_stays_empty_but_one_that_was_never_looked_at_is_in_doubt():
    follower, frame = BoxFollower(), HostFrame([phantom()[0][0]])
    assert follower.follow(frame) is None
    follower.remember(frame, [])
    assert follower.follow(frame) == []
