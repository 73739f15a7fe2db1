"""The shipped bundle on whole 1080p procedures, stitched from real views."""

import pytest

from calibration import measure
from tests.release.test_clips import RECORDED


@pytest.fixture(scope="module")
def procedures(shared, tmp_path_factory):
    work = tmp_path_factory.mktemp("stitched")
    return [measure.stitched(shared, work, seed) for seed in range(measure.SEEDS)]


def test_stitched_procedures_with_given_boxes(shared, procedures, models):
    figures = measure.identity_figures(shared, procedures, models, given_boxes=True)
    # Another processor's rounding can tip two or three of the 46 returns.
    assert figures["returns_recognised"] >= RECORDED["stitched_with_boxes"]["returns_recognised"] - 0.07
    assert figures["polyps_unnumbered"] <= 0.15
    assert figures["wrong_joins"] <= 0.015


def test_stitched_procedures_with_the_detector(shared, procedures, models):
    figures = measure.identity_figures(shared, procedures, models, given_boxes=False)
    assert figures["frames_boxed"] >= 0.85
    assert figures["stray_boxes"] <= 0.15
    assert figures["false_identities_per_procedure"] <= 1
    assert figures["ids_per_polyp"] <= 1.3
    assert figures["returns_recognised"] >= 0.5
    assert figures["wrong_joins"] <= 0.015
