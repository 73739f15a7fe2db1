import cv2
import numpy as np
import pytest

from edge_app.frames.box import Box
from edge_app.frames.host import HostFrame
from tests.support import phantom


@pytest.mark.parametrize(("other", "iou"), [((0, 0, 4, 4), 1), ((2, 0, 6, 4), 1 / 3), ((5, 5, 9, 9), 0)])
def test_iou(other, iou):
    assert Box(0, 0, 4, 4).iou(Box(*other)) == pytest.approx(iou)


def test_a_sample_is_black_where_it_leaves_the_frame():
    image = HostFrame([np.full((40, 40, 3), 200, np.uint8)]).sample(Box(-20, 20, 20, 60), (4, 4))
    assert image[..., 0].tolist() == [[0, 0, 200, 200], [0, 0, 200, 200], [0] * 4, [0] * 4]


def test_shrinking_averages_fine_stripes_instead_of_aliasing_them():
    stripes = np.zeros((1000, 1000, 3), np.uint8)
    stripes[:, ::2] = 200
    assert np.abs(HostFrame([stripes]).sample(Box(0, 0, 1000, 1000), (90, 90)) - 100.0).max() <= 1


def test_blur_lowers_sharpness_and_combing_does_not_raise_it():
    screen, boxes = phantom()[60]
    smeared = cv2.blur(screen, (9, 1))
    combed = smeared.copy()
    combed[::2] = np.roll(smeared, 6, axis=1)[::2]
    sharp, *dull = (HostFrame([image]).grey_view(boxes[1])().sharpness() for image in (screen, smeared, combed))
    assert max(dull) < 0.8 * sharp  # clearly more than the tenth by which the buffer tells a sharper view
