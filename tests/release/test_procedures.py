"""The shipped bundle on whole 1080p procedures, stitched from real views."""

import pytest

from calibration import measure
from tests.release.test_clips import RECORDED


@pytest.fixture(scope="module")
def procedures(shared, tmp_path_factory):
    work = tmp_path_factory.mktemp("stitched")
    return [measure.stitched(shared, work, seed) for seed in range(measure.SEEDS)]


def assert_no_worse_than(recorded, figures):
    # Another processor's rounding can tip three of the 46 returns, and two of the 27 polyps.
    assert figures["returns_recognised"] >= recorded["returns_recognised"] - 0.07
    assert figures["polyps_unnumbered"] <= recorded["polyps_unnumbered"] + 0.08
    assert figures["ids_per_polyp"] <= recorded["ids_per_polyp"] + 0.12
    assert round(figures["wrong_joins"] * figures["visits"]) <= 1  # the target, whatever has been recorded


def test_stitched_procedures_with_given_boxes(shared, procedures, models):
    figures = measure.identity_figures(shared, procedures, models, given_boxes=True)
    assert_no_worse_than(RECORDED["stitched_with_boxes"], figures)


def test_stitched_procedures_with_the_detector(shared, procedures, models):
    figures = measure.identity_figures(shared, procedures, models, given_boxes=False)
    assert_no_worse_than(recorded := RECORDED["stitched_with_detector"], figures)
    assert figures["frames_boxed"] >= recorded["frames_boxed"] - 0.02
    assert figures["stray_boxes"] <= recorded["stray_boxes"] + 0.03
    # Two more false numbers, in the six procedures.
    assert figures["false_identities_per_procedure"] <= recorded["false_identities_per_procedure"] + 0.34
