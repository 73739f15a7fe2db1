import json
import subprocess
import sys

import cv2
import numpy as np
import yaml

from edge_app.frames.box import Box
from edge_app.inference.backend import GOLDEN_TOLERANCE, Models, cpu_runners, golden_deviations
from edge_app.inference.bundle import GRAPHS, open_bundle
from edge_app.training.detector import scene
from edge_app.training.images import Still
from tests.support import ROOT, phantom, polyp_reid


def test_boxes_follow_their_polyp_through_augmentation():
    image = np.full((200, 260, 3), (0, 60, 0), np.uint8)
    cv2.circle(image, (100, 80), 30, (255, 60, 0), -1)
    rng, overlaps = np.random.default_rng(0), []
    for _ in range(40):
        posed, boxes = scene([Still(image, [Box(70, 50, 131, 111)], [None])], (288, 224), rng, mosaics=0)
        red = Box.from_size(*cv2.boundingRect((posed[..., 0] > posed[..., 1] + 30.0).view(np.uint8)))
        overlaps += [box.iou(red) for box in boxes]
    assert np.quantile(overlaps, 0.1) > 0.8


def test_a_short_recipe_makes_a_bundle_that_the_product_runs(tmp_path, recording):
    coco = {"images": [], "annotations": []}
    for id, (screen, boxes) in enumerate(phantom()[::8]):
        cv2.imwrite(str(tmp_path / f"{id}.jpg"), screen[..., ::-1])
        coco["images"].append({"id": id, "file_name": f"{id}.jpg"})
        coco["annotations"] += [{"image_id": id, "bbox": [*b[:2], b.width, b.height]} for b in boxes.values()]
    (tmp_path / "boxes.json").write_text(json.dumps(coco))
    cv2.imwrite(str(tmp_path / "room.png"), np.random.default_rng(0).integers(0, 255, (90, 120, 3), np.uint8))
    (tmp_path / "labels.csv").write_text("file,class,split\nroom.png,GNCP,train\nnever-read.png,GNCP,test\n")
    (tmp_path / "card.md").write_text("A test.")
    recipe = yaml.safe_load((ROOT / "calibration/recipe.yaml").read_text())
    recipe |= {"boxes": "boxes.json", "photographs": "labels.csv", "card": "card.md", "calibration_samples": 32}
    recipe["detector"] |= {"steps": 40, "batch": 8, "size": [160, 128], "phantom_walls": 0}
    recipe["inside"]["samples"] = 100
    recipe["whitening_shrinkage"] = 100  # two polyps are too few to whiten by
    recipe["encoder"] |= {"steps": 20, "batch": 8, "side": 128}
    recipe["fusion"] |= {"steps": 10, "batch": 16}
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))

    folders = [tmp_path, tmp_path / "work", tmp_path / "bundle"]
    subprocess.run([sys.executable, "-m", "edge_app.training", tmp_path / "recipe.yaml", *folders], check=True)

    bundle = open_bundle(tmp_path / "bundle")
    assert not any(str(ROOT).encode() in path.read_bytes() for path in bundle.folder.iterdir())
    for graph in GRAPHS:
        assert max(golden_deviations(Models(bundle, "cpu", cpu_runners(bundle, graph))).values()) < GOLDEN_TOLERANCE
    boxes = recording.with_name("boxes.txt")
    done = polyp_reid("run", recording, "--boxes", boxes, "--bundle", bundle.folder, "--out", tmp_path / "out")
    assert "Frames: 474" in done.stdout
    assert "Polyps: 0" not in done.stdout
