"""mine, train and calibrate, one after the other, on videos stitched from real images."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from safetensors.torch import load_file, save_file

from calibration.learns import BACKBONE, stitch
from edge_app.inference.bundle import DEFAULT_BUNDLE, NETWORKS, open_bundle
from edge_app.training.networks.weights import WEIGHTS, load_networks, save_networks
from tests.support import COMMAND, FORMAT_1, ROOT, polyp_reid, read_json

RECIPE = {
    "validation": 0.3,
    "detector": {"steps": 4, "batch": 4},
    "encoder": {"steps": 10, "batch": 16, "learning_rate": 1e-5},
    "whitening": {"subjects": 40},
    "fusion": {"steps": 10},
    "patches": {"steps": 3, "batch": 2, "learning_rate": 1e-5},
    "calibration": {"samples": 32},
}


def launch(processes, *command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--nproc-per-node", processes, "--master-addr", "127.0.0.1", "--master-port", port, "--no-python"]
    env = os.environ | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run(list(map(str, [Path(COMMAND).with_name("torchrun"), *options, *command])), env=env, check=True)


def changed(folder, network):
    ours, shipped = (load_file(place / WEIGHTS) for place in (folder, DEFAULT_BUNDLE))
    return {key.split(".")[1] for key in ours if key.startswith(network) and not torch.equal(ours[key], shipped[key])}


@pytest.fixture(scope="module")
def site(shared, tmp_path_factory):
    """Segments mined from 12 videos, boxes.json of their images, and a short recipe."""
    folder, source = tmp_path_factory.mktemp("site"), shared / "data/colon/train"
    coco = read_json(source / "boxes.json")
    images = [image | {"file_name": str(source / image["file_name"])} for image in coco["images"][:1800:30]]
    boxes = [box for box in coco["annotations"] if box["image_id"] in {image["id"] for image in images}]
    (folder / "boxes.json").write_text(json.dumps({"images": images, "annotations": boxes}))
    (folder / "recipe.yaml").write_text(yaml.safe_dump(RECIPE))
    polyp_reid("mine", stitch(folder / "boxes.json", folder / "videos", videos=12, polyps=4), "--out", folder / "mined")
    return folder


def train(site, out, *more):
    return ["train", site / "mined", "--recipe", site / "recipe.yaml", "--out", out, *more]


@pytest.fixture(scope="module")
def trained(site):
    polyp_reid(*train(site, site / "trained"))
    return site / "trained"


def test_videos_alone_make_a_bundle_that_the_product_runs(site, trained, recording, tmp_path):
    said = polyp_reid("calibrate", trained, "--false-same", 0.02, "--out", tmp_path / "bundle").stdout
    bundle, found = open_bundle(tmp_path / "bundle"), read_json(tmp_path / "bundle/calibration.json")
    assert {path.name for path in bundle.folder.iterdir()} == {path.name for path in DEFAULT_BUNDLE.iterdir()}
    assert not any(str(place).encode() in p.read_bytes() for p in bundle.folder.iterdir() for place in (ROOT, site))
    different = found["decided_same"]["different"]
    assert (found["false_same"], different["same"] <= 0.02 * different["pairs"]) == (0.02, True)
    assert found["thresholds"] == bundle.manifest.thresholds.model_dump()
    assert next(iter(found["layers"]["encoder"])) in said
    assert f"{bundle.manifest.scores.same} for same" in (bundle.folder / "MODEL_CARD.md").read_text()
    assert (changed(bundle.folder, "detector"), "backbone" in changed(bundle.folder, "encoder")) == (set(), True)
    done = polyp_reid("run", recording, "--bundle", bundle.folder, "--out", tmp_path / "out")
    assert "Frames: 474" in done.stdout and "Polyps: 0" not in done.stdout
    assert "already holds" in polyp_reid("calibrate", trained, "--out", bundle.folder, status=2).stderr


def test_a_network_that_int8_ruins_is_refused_and_its_worst_layer_is_named(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "trained")
    networks = load_networks(folder, open_bundle().manifest.detector_size)
    with torch.no_grad():
        # A feature that is always 0 costs FP32 nothing, but its weight takes up all of INT8's range.
        networks.encoder.backbone.stages[-1][-1].bn1.bias[0] = -1000
        networks.encoder.whiten.weight[:, 0] = 252 * networks.encoder.whiten.weight.abs().max()
    save_networks(folder, networks)
    done = polyp_reid("calibrate", folder, "--out", tmp_path / "bundle", status=1)
    assert "of AUC to INT8" in done.stderr
    assert "whiten" in next(line for line in done.stdout.splitlines() if line.startswith("- encoder"))
    assert not (tmp_path / "bundle").exists()


def test_a_killed_training_goes_on_to_the_same_weights_and_refuses_other_settings(site, trained, tmp_path):
    with subprocess.Popen([COMMAND, *map(str, train(site, tmp_path))]) as process:
        while not (tmp_path / "checkpoints/encoder.pt").exists() and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    assert "not finished" in polyp_reid("calibrate", tmp_path, "--out", tmp_path / "bundle", status=2).stderr
    assert "other data or settings" in polyp_reid(*train(site, tmp_path, "--seed", 5), status=2).stderr
    assert "encoder: step 1 of" not in polyp_reid(*train(site, tmp_path)).stderr
    assert (tmp_path / WEIGHTS).read_bytes() == (trained / WEIGHTS).read_bytes()


def test_the_report_draws_the_loss_and_the_validation(trained, open_page):
    page = open_page(trained / "report.html")
    points = page.eval_on_selector_all("polyline", "lines => lines.map(line => line.points.length)")
    assert points == [10, 11, 11] * 2
    assert page.inner_text("table >> nth=0").split()[-1] == "4"  # of 12 procedures


def test_two_processes_tune_the_detectors_heads_alone(site, tmp_path):
    launch(2, COMMAND, *train(site, tmp_path, "--boxes", site / "boxes.json"))
    assert changed(tmp_path, "detector") == {"coarse", "fine", "head", "score", "reach"}
    assert "validation_loss" in read_json(tmp_path / "curves.json")["detector"][-1]


def test_a_detector_that_is_named_starts_from_the_backbone(site, tmp_path):
    polyp_reid(*train(site, tmp_path, "--backbone", BACKBONE, "--boxes", site / "boxes.json", "--network", "detector"))
    assert "backbone" in changed(tmp_path, "detector")


def test_one_network_is_trained_alone_and_a_name_that_is_none_is_refused(site, tmp_path):
    polyp_reid(*train(site, tmp_path, "--network", "patches"))
    assert [name for name in NETWORKS if changed(tmp_path, name)] == ["patches"]
    assert "one of detector," in polyp_reid(*train(site, tmp_path, "--network", "pathces"), status=2).stderr
    assert "fusion too" in polyp_reid(*train(site, tmp_path, "--network", "encoder"), status=2).stderr


def test_a_sites_bundle_of_format_1_is_fine_tuned_into_one_with_the_shipped_patch_network(site, tmp_path):
    # The stored one has no weights to train from, so it is given those that a bundle of that format had.
    old = Path(shutil.copytree(FORMAT_1, tmp_path / "old"))
    tensors = {key: value for key, value in load_file(DEFAULT_BUNDLE / WEIGHTS).items() if "patches." not in key}
    save_file(tensors, old / WEIGHTS, {"backbones": f"{BACKBONE} {BACKBONE}"})
    polyp_reid(*train(site, tmp_path / "trained", "--bundle", old))
    polyp_reid("calibrate", tmp_path / "trained", "--out", tmp_path / "new")
    new, shipped = open_bundle(tmp_path / "new").manifest, open_bundle().manifest
    assert (new.format, new.files["patches.cpu.onnx"]) == (2, shipped.files["patches.cpu.onnx"])
    assert new.files["detector.cpu.onnx"] == open_bundle(old).manifest.files["detector.cpu.onnx"]


def test_two_processes_learn_exactly_what_one_learns_from_the_whole_batch(tmp_path):
    for count in (1, 2):
        (tmp_path / str(count)).mkdir()
        launch(count, sys.executable, ROOT / "tests/training/two_processes.py", tmp_path / str(count))
    one, *two = (np.load(tmp_path / name) for name in ("1/0.npz", "2/0.npz", "2/1.npz"))
    for process in two:
        assert process["weight"] == pytest.approx(one["weight"], abs=1e-4)
        assert process["loss"] == pytest.approx(one["loss"], abs=1e-4)


def test_too_few_procedures_are_refused(site, tmp_path):
    shutil.copytree(
        procedure := next((site / "mined").glob("*/sheet.html")).parent, tmp_path / "mined" / procedure.name
    )
    assert "Give at least 4" in polyp_reid("train", tmp_path / "mined", "--out", tmp_path / "out", status=2).stderr
    assert not (tmp_path / "out").exists()
