import numpy as np
import pytest

from edge_app.reid.tracking.detector import merge_cells


def test_cells_vote_a_lobe_goes_and_a_second_polyp_stays():
    boxes = np.array([[0, 0, 100, 100], [10, 0, 110, 100], [20, 20, 50, 50], [200, 0, 250, 50], [300, 0, 350, 50]])
    found = merge_cells(boxes.astype(np.float32), np.array([0.9, 0.6, 0.8, 0.5, 0.1]), least_score=0.3)
    assert [(*box, score) for box, score, _ in found] == [pytest.approx((4, 0, 104, 100, 0.9)), (200, 0, 250, 50, 0.5)]
