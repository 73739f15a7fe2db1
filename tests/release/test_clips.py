"""The shipped bundle on real clips, and on real stills that the scope pans across or rolls over."""

import pytest

from calibration import measure
from calibration.pairs import dev_pairs, pair_figures, rolled
from calibration.pans import pan_figures
from tests.support import ROOT, read_json

RECORDED = read_json(ROOT / "calibration/accuracy.json")


@pytest.mark.parametrize("boxes", ["boxes", "detector"])
def test_the_real_clips_are_no_worse_than_recorded(shared, models, boxes):
    figures = measure.identity_figures(shared, measure.clips(shared), models, given_boxes=boxes == "boxes")
    recorded = RECORDED[f"clips_with_{boxes}"]
    assert figures["ids_per_polyp"] <= recorded["ids_per_polyp"] + 0.15  # one number more, among seven polyps
    # Another processor's rounding can tip one of the five returns, which is up to a tenth of the frames.
    assert figures["returns_recognised"] >= recorded["returns_recognised"] - 0.2
    assert figures["frames_numbered"] >= recorded["frames_numbered"] - 0.1
    assert figures["frames_boxed"] >= recorded["frames_boxed"] - 0.02
    assert figures["false_identities_per_procedure"] <= recorded["false_identities_per_procedure"] + 0.12


def test_a_pan_from_one_polyp_to_its_neighbour_joins_none(shared, models):
    figures = pan_figures(dev_pairs(shared / "data/colon/dev", "neighbours"), models)
    assert figures == RECORDED["pans"] == {"pairs": 83, "joined_by_the_far_edge": 0, "joined_by_the_same_edge": 0}


def test_a_roll_of_the_scope_costs_under_a_hundredth_of_the_auc(shared, models):
    figures = pair_figures(rolled(dev_pairs(shared / "data/colon/dev", "tinted"), models), models.bundle.manifest)
    assert figures["auc"] > RECORDED["cpu"]["tinted"]["auc"] - 0.01
