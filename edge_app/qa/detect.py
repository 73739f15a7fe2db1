"""How well a bundle finds polyps, by COCO's average precision."""

from pathlib import Path
from typing import Any

from faster_coco_eval import COCO, COCOeval_faster

from edge_app.common.files import write_json, write_whole
from edge_app.common.pages import render
from edge_app.frames.host import HostFrame, read_image
from edge_app.inference.backend import Models
from edge_app.qa.coco import LabelledImage
from edge_app.qa.embed import Progress
from edge_app.reid.detector import Detector
from edge_app.reid.picture import picture_of_still

LEAST_SCORE = 0.02  # average precision needs the doubtful boxes too


def detect_all(images: list[LabelledImage], models: Models, progress: Progress) -> list[dict[str, Any]]:
    """In COCO's format for results."""
    detector, detections = Detector(models), []
    category = min((label.category_id for image in images for label in image.annotations), default=1)
    for done, image in enumerate(images, 1):
        frame = HostFrame([read_image(image.path)])
        for box, score, _ in detector.find(frame, picture_of_still(frame), LEAST_SCORE).detections:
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


def check_detector(images: list[LabelledImage], models: Models, out: Path, progress: Progress) -> dict[str, Any]:
    detections = detect_all(images, models, progress)
    result = {
        **average_precision(images, detections),
        "images": len(images),
        "polyps": sum(len(image.annotations) for image in images),
        "bundle": models.bundle.hash,
        "backend": models.backend,
    }
    write_json(out / "detections.json", detections)
    write_json(out / "result.json", result)
    write_whole(out / "report.html", render("qa/detect.html", **result))
    return result
