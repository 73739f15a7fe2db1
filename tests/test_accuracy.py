"""The shipped bundle on real images: it keeps false matches rare, and is as good as its accuracy record says."""

import subprocess

import pytest

from calibration import measure
from calibration.pairs import compared, dev_pairs, pair_figures
from edge_app.inference.backend import cpu_models
from tests.support import COMMAND, ROOT, polyp_reid, read_json

RECORD = ROOT / "calibration/accuracy.json"


@pytest.fixture(scope="module")
def recorded():
    return read_json(RECORD)


def test_the_accuracy_record_is_of_the_shipped_bundle(models, recorded):
    assert recorded["bundle"] == models.bundle.hash


@pytest.fixture(scope="module", params=["cpu", "tensorrt"])
def measured(request, shared, models):
    """For the name of a dev set: its figures in INT8, and the same as they are recorded."""
    int8, recorded = cpu_models(models.bundle, request.param), read_json(RECORD)[request.param]
    dev, manifest = shared / "data/colon/dev", models.bundle.manifest
    return lambda name: (pair_figures(compared(dev_pairs(dev, name), int8), manifest), recorded[name])


def share(decisions, decision):
    return decisions[decision] / sum(decisions.values())


@pytest.mark.parametrize("name", ["tinted", "video"])
def test_pairs(measured, name):
    figures, recorded = measured(name)
    same, different = figures["labelled_same"], figures["labelled_different"]
    assert figures["auc"] >= recorded["auc"] - 0.005  # what `calibrate` lets INT8 lose
    assert share(different, "same") <= 0.003  # twice the recipe's rate
    assert share(different, "different") >= share(recorded["labelled_different"], "different") - 0.02
    # Another processor's rounding can tip a few pairs.
    assert same["same"] >= recorded["labelled_same"]["same"] - 3
    assert same["different"] <= recorded["labelled_same"]["different"] + 3


@pytest.mark.parametrize("name", ["lookalikes", "neighbours"])
def test_look_alikes_and_neighbours_are_not_the_same(measured, name):
    assert measured(name)[0]["labelled_different"]["same"] == 0


def test_the_shipped_bundle_fails_none_of_the_default_limits(shared, tmp_path):
    (limits := tmp_path / "limits.yaml").write_text("device: {least_fps: 0.1}")  # speed lives in benchmarks
    pairs = shared / "data/colon/dev/pairs-plain/pairs.csv"
    subprocess.run([COMMAND, "qa", "pairs", pairs, "--limits", limits, "--out", tmp_path], check=False)
    result = read_json(tmp_path / "result.json")
    criteria = {found["name"]: found for part in result["verdicts"].values() for found in part["criteria"]}
    # With 27 polyps, a single false "same" takes the interval past the limit, which makes that "not enough data".
    assert criteria.pop("false_same")["value"] <= 0.001
    assert {found["verdict"] for found in criteria.values()} == {"passed"}
    assert result["comparisons"]["colour_histogram"]["auc_lead"]["value"] > 0


def test_detector(shared, models, recorded):
    found = measure.detector_figures(shared / "data/colon/dev", models)
    assert found["ap50"] >= recorded["detector"]["ap50"] - 0.01  # for another processor's rounding


def test_the_real_clips_one_polyp_gets_one_number_and_is_found_again(shared, tmp_path):
    polyp_reid("run", shared / "data/clips/ldpolypvideo.mp4", "--out", tmp_path)
    summary = read_json(tmp_path / "summary.json")
    assert summary["frames"] == 181
    assert [len(polyp["sightings"]) > 1 for polyp in summary["polyps"]] == [True]
