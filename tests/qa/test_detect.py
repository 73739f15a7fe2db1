import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_app.common.errors import InputError
from edge_app.qa.coco import Annotation, LabelledImage, read_coco
from edge_app.qa.detect import Ranked, average_precision
from tests.support import phantom, polyp_reid, read_json

HIT, MISS = [0, 0, 10, 10], [50, 50, 10, 10]


@pytest.mark.parametrize(
    ("ranked", "ap50"),
    [([(1, HIT), (2, HIT)], 1), ([(1, HIT)], 51 / 101), ([(1, MISS), (1, HIT), (2, HIT)], 2 / 3), ([], 0)],
)
def test_average_precision_worked_out_by_hand(ranked, ap50):
    images = [LabelledImage(id, Path(), [Annotation(image_id=id, bbox=HIT)]) for id in (1, 2)]
    found = [{"image_id": id, "bbox": box, "score": 0.9 - rank / 10} for rank, (id, box) in enumerate(ranked)]
    assert average_precision(images, found)["ap50"] == pytest.approx(ap50)
    assert Ranked.of(images, found).ap50(np.ones((1, 2))) == pytest.approx(ap50, abs=0.01)


def test_sensitivity_against_false_boxes_worked_out_by_hand():
    images = [LabelledImage(id, Path(), [Annotation(image_id=id, bbox=HIT)]) for id in (1, 2)]
    ranked = [(1, HIT, 0.9), (1, HIT, 0.8), (2, MISS, 0.7), (2, HIT, 0.7)]
    curve = Ranked.of(images, [{"image_id": id, "bbox": box, "score": score} for id, box, score in ranked]).curve()
    assert curve[1:].tolist() == [[0.9, 0, 0.5], [0.8, 0.5, 0.5], [0.7, 1, 1]]


def write_coco(folder, indices=(70, 125, 185), shift=0):
    coco = {"images": [], "annotations": []}
    for index in indices:
        screen, boxes = phantom()[index]
        cv2.imwrite(str(folder / f"{index}.png"), screen[..., ::-1])
        coco["images"].append({"id": index, "file_name": f"{index}.png"})
        coco["annotations"] += [
            {"image_id": index, "category_id": 5, "bbox": [b.x0 - shift, b.y0, b.width, b.height]}
            for b in boxes.values()
        ]
    (folder / "boxes.json").write_text(json.dumps(coco))
    return folder / "boxes.json"


def test_the_command_writes_coco_results_and_a_page(tmp_path, open_page):
    polyp_reid("qa", "detect", write_coco(tmp_path), "--out", tmp_path, status=1)
    best = sorted(read_json(tmp_path / "detections.json"), key=lambda found: -found["score"])[:2]
    assert {(found["image_id"], found["category_id"]) for found in best} == {(70, 5), (185, 5)}
    assert read_json(tmp_path / "result.json")["ap50"] == pytest.approx(1)
    assert open_page(tmp_path / "report.html").locator("h1").inner_text() == "Detector check: not enough data"


@pytest.mark.parametrize(("shift", "verdict", "status"), [(0, "passed", 0), (150, "failed", 1)])
def test_enough_images_give_a_verdict(tmp_path, shift, verdict, status):
    coco = write_coco(tmp_path, [*range(55, 85, 4), *range(172, 200, 4)], shift)
    polyp_reid("qa", "detect", coco, "--out", tmp_path, status=status)
    assert read_json(tmp_path / "result.json")["verdict"] == verdict
    assert (tmp_path / "junit.xml").read_text().count("<failure") == 2 * status


@pytest.mark.parametrize("folder", ["images", "images/default", "default"])
def test_an_export_with_its_images_in_a_folder_and_words_for_ids(tmp_path, folder):
    (tmp_path / folder).mkdir(parents=True)
    coco = read_json(write_coco(tmp_path / folder))
    coco["images"][0]["id"] = coco["annotations"][0]["image_id"] = "room 2"
    coco["annotations"][1] |= {"image_id": "185", "category_id": "polyp"}
    (tmp_path / "annotations").mkdir()
    (path := tmp_path / "annotations/instances_default.json").write_text(json.dumps(coco))
    polyp_reid("qa", "detect", path, "--out", tmp_path / "out", status=1)
    assert read_json(tmp_path / "out/result.json")["ap50"] == pytest.approx(1)
    assert {found["image_id"] for found in read_json(tmp_path / "out/detections.json")} >= {"room 2", 185}


@pytest.mark.parametrize(
    ("size", "scale", "said"),
    [
        ({"width": 1280, "height": 720}, 2, "is 640x360, but its boxes are for 1280x720"),
        ({}, 3, "outside"),
        ({}, 1e-3, "shares"),
    ],
)
def test_boxes_that_were_drawn_at_another_size_are_refused(tmp_path, size, scale, said):
    coco = read_json(path := write_coco(tmp_path))
    coco["images"] = [image | size for image in coco["images"]]
    coco["annotations"] = [one | {"bbox": [scale * side for side in one["bbox"]]} for one in coco["annotations"]]
    path.write_text(json.dumps(coco))
    with pytest.raises(InputError, match=said):
        [image.read() for image in read_coco(path)]


def test_a_box_that_no_image_could_hold_is_refused(tmp_path):
    coco = read_json(path := write_coco(tmp_path))
    coco["annotations"][0]["bbox"][2] = 1e308
    path.write_text(json.dumps(coco))
    assert "annotations.0.bbox.2" in polyp_reid("qa", "detect", path, "--out", tmp_path / "out", status=2).stderr


def test_a_missing_image_is_named(tmp_path):
    coco = write_coco(tmp_path)
    (tmp_path / "125.png").unlink()
    assert "125.png is missing" in polyp_reid("qa", "detect", coco, "--out", tmp_path / "out", status=2).stderr
