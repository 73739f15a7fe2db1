"""How well a bundle finds polyps, by COCO's average precision."""

from pathlib import Path
from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

from edge_app.common.files import write_json, write_whole
from edge_app.common.pages import render
from edge_app.frames.box import Box
from edge_app.frames.host import HostFrame, read_image
from edge_app.inference.backend import Models
from edge_app.qa.coco import LabelledImage, read_coco
from edge_app.qa.embed import Progress
from edge_app.qa.provenance import provenance
from edge_app.reid.scope.picture import picture_of_still
from edge_app.reid.tracking.detector import Detector

LEAST_SCORE = 0.02  # average precision needs the doubtful boxes too
FALSE_RATES = (0.01, 0.05, 0.1, 0.25, 0.5, 1.0)


def detect_all(images: list[LabelledImage], models: Models, progress: Progress) -> list[dict[str, Any]]:
    """In COCO's format for results."""
    detector, detections = Detector(models), []
    category = min((label.category_id for image in images for label in image.annotations), default=1)
    for done, image in enumerate(images, 1):
        frame = HostFrame([read_image(image.path)])
        for box, score, _ in detector.find(models.load(frame), picture_of_still(frame), LEAST_SCORE)():
            bbox = [round(value, 2) for value in (box.x0, box.y0, box.width, box.height)]
            detections.append({"image_id": image.id, "category_id": category, "bbox": bbox, "score": round(score, 5)})
        progress(done, len(images))
    return detections


def average_precision(images: list[LabelledImage], detections: list[dict[str, Any]]) -> dict[str, float | None]:
    """Every category counts as a polyp. Without a labelled polyp there is no precision to average."""
    labels = [label for image in images for label in image.annotations]
    if all(label.iscrowd for label in labels):
        return {"ap50": None, "ap": None}
    if not detections:
        return {"ap50": 0.0, "ap": 0.0}
    annotations = [
        label.model_dump(mode="json") | {"id": id, "category_id": 1, "area": label.box.area}
        for id, label in enumerate(labels, 1)
    ]
    truth = COCO({"images": [{"id": i.id} for i in images], "annotations": annotations, "categories": [{"id": 1}]})
    found = truth.loadRes([detection | {"category_id": 1} for detection in detections])
    evaluation = COCOeval_faster(truth, found, "bbox", print_function=lambda *_: None)
    evaluation.run()
    return {"ap50": float(evaluation.stats[1]), "ap": float(evaluation.stats[0])}


def sensitivity_curve(images: list[LabelledImage], detections: list[dict[str, Any]]) -> np.ndarray:
    """For each score, from the highest down: that score, the false boxes per frame and the share of polyps found."""
    unfound = {image.id: [label.box for label in image.annotations if not label.iscrowd] for image in images}
    polyps, rows, false, true = sum(map(len, unfound.values())), {np.inf: (0, 0)}, 0, 0
    for detection in sorted(detections, key=lambda detection: -detection["score"]):
        box, left = Box.from_size(*detection["bbox"]), unfound[detection["image_id"]]
        best = max(left, key=box.iou, default=None)
        if best and box.iou(best) >= 0.5:
            left.remove(best)
            true += 1
        else:
            false += 1
        rows[detection["score"]] = false, true
    return np.column_stack([list(rows), np.array(list(rows.values())) / (len(images), polyps or np.nan)])


def check_detector(coco: Path, models: Models, out: Path, progress: Progress) -> dict[str, Any]:
    images, threshold = read_coco(coco), models.bundle.manifest.thresholds.detect
    detections = detect_all(images, models, progress)
    scores, false, found = sensitivity_curve(images, detections).T

    def sensitivity(among: np.ndarray) -> float | None:
        return None if np.isnan(found[0]) else float(found[among][-1])

    result = {
        **average_precision(images, detections),
        "at_threshold": {
            "score": threshold,
            "sensitivity": sensitivity(scores >= threshold),
            "false_boxes_per_frame": float(false[scores >= threshold][-1]),
        },
        "sensitivity_by_false_boxes": {str(rate): sensitivity(false <= rate) for rate in FALSE_RATES},
        "images": len(images),
        "polyps": sum(len(image.annotations) for image in images),
        "provenance": provenance(models, [coco, *(image.path for image in images)]),
    }
    curve = np.unique(np.column_stack([false, found])[(false <= 1) & np.isfinite(found)].round(3), axis=0)
    write_json(out / "detections.json", detections)
    write_whole(out / "report.html", render("qa/detect.html", **result, curve=curve))
    write_json(out / "result.json", result)
    return result
