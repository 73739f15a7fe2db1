"""How well a bundle finds polyps, by COCO's average precision."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

from edge_app.common.files import write_json, write_whole
from edge_app.common.pages import render
from edge_app.common.progress import Progress
from edge_app.frames.box import Box
from edge_app.frames.host import HostFrame
from edge_app.inference.backend import Models
from edge_app.qa.bootstrap import Bootstrap
from edge_app.qa.coco import Id, LabelledImage, read_coco
from edge_app.qa.limits import DetectorLimits
from edge_app.qa.metrics import Weights, ratio
from edge_app.qa.provenance import provenance
from edge_app.qa.verdict import Criterion, judged, junit
from edge_app.reid.scope.picture import picture_of_still
from edge_app.reid.tracking.detector import Detector

LEAST_SCORE = 0.02  # average precision needs the doubtful boxes too
FALSE_RATES = (0.01, 0.05, 0.1, 0.25, 0.5, 1.0)


def detect_all(images: list[LabelledImage], models: Models, progress: Progress) -> list[dict[str, Any]]:
    """Returns the detector's boxes in COCO's format for results."""
    detector, detections = Detector(models), []
    category = min((label.category_id for image in images for label in image.annotations), key=_in_order, default=1)
    for done, image in enumerate(images, 1):
        frame = HostFrame([image.read()])
        for box, score, _ in detector.find(models.load(frame), picture_of_still(frame), LEAST_SCORE)():
            bbox = [round(value, 2) for value in (box.x0, box.y0, box.width, box.height)]
            detections.append({"image_id": image.id, "category_id": category, "bbox": bbox, "score": round(score, 5)})
        progress(done, len(images))
    return detections


def average_precision(images: list[LabelledImage], detections: list[dict[str, Any]]) -> dict[str, float | None]:
    """Returns COCO's AP50 and AP.

    Every category counts as a polyp. Without a labelled polyp there is no precision to average.
    """
    labels = [label for image in images for label in image.annotations]
    if all(label.iscrowd for label in labels):
        return {"ap50": None, "ap": None}
    if not detections:
        return {"ap50": 0.0, "ap": 0.0}
    numbers = {str(image.id): number for number, image in enumerate(images)}  # the library wants numbers as ids
    annotations = [
        label.model_dump(mode="json")
        | {"id": id, "image_id": numbers[str(label.image_id)], "category_id": 1, "area": label.box.area}
        for id, label in enumerate(labels, 1)
    ]
    truth = COCO(
        {"images": [{"id": n} for n in numbers.values()], "annotations": annotations, "categories": [{"id": 1}]}
    )
    found = truth.loadRes([one | {"category_id": 1, "image_id": numbers[str(one["image_id"])]} for one in detections])
    evaluation = COCOeval_faster(truth, found, "bbox", print_function=lambda *_: None)
    evaluation.run()
    return {"ap50": float(evaluation.stats[1]), "ap": float(evaluation.stats[0])}


class Ranked(NamedTuple):
    """Every box that was found, from the highest score down."""

    scores: np.ndarray
    images: np.ndarray  # the place of each one's image
    hits: np.ndarray  # whether it is the first to lie on a labelled polyp
    polyps: np.ndarray  # how many each image has

    @classmethod
    def of(cls, images: list[LabelledImage], detections: list[dict[str, Any]]) -> "Ranked":
        unfound = [[label.box for label in image.annotations if not label.iscrowd] for image in images]
        polyps, places = np.array(list(map(len, unfound))), {image.id: place for place, image in enumerate(images)}
        ranked, hits = sorted(detections, key=lambda detection: -detection["score"]), []
        for detection in ranked:
            box, left = Box.from_size(*detection["bbox"]), unfound[places[detection["image_id"]]]
            best = max(left, key=box.iou, default=None)
            hits.append(best is not None and box.iou(best) >= 0.5)
            if best and hits[-1]:
                left.remove(best)
        scores, owners = [one["score"] for one in ranked], [places[one["image_id"]] for one in ranked]
        return cls(np.array(scores), np.array(owners, int), np.array(hits, bool), polyps)

    def curve(self) -> np.ndarray:
        """Returns, for each score, from the highest down: that score, the false boxes per frame and the sensitivity."""
        rows = np.column_stack([self.scores, np.cumsum(~self.hits), np.cumsum(self.hits)])
        rows = np.vstack([(np.inf, 0, 0), rows[np.diff(self.scores, append=-1) != 0]])
        return rows / (1, len(self.polyps), self.polyps.sum() or np.nan)

    def ap50(self, weights: Weights) -> np.ndarray:
        """Returns AP50 for each weighting of the images.

        It is the area under the curve that COCO samples at 101 points.
        """
        boxes = weights[:, self.images]
        precision = np.cumsum(boxes * self.hits, 1) / np.maximum(np.cumsum(boxes, 1), 1e-9)
        best_from_here = np.maximum.accumulate(precision[:, ::-1], 1)[:, ::-1]
        polyps = weights @ self.polyps
        return (boxes * self.hits * best_from_here).sum(1) / np.where(polyps, polyps, np.nan)


def _criteria(
    images: list[LabelledImage], ranked: Ranked, ap50: float | None, threshold: float, limits: DetectorLimits
) -> list[Criterion]:
    groups = [f"image {image.id}" if image.procedure is None else image.procedure for image in images]
    bootstrap, polyps = Bootstrap.of_groups(groups, "images"), int(ranked.polyps.sum())
    found = np.bincount(ranked.images, ranked.hits & (ranked.scores >= threshold), len(images))
    precision, sensitivity = bootstrap.rate(ranked.ap50, polyps), bootstrap.rate(ratio(found, ranked.polyps), polyps)
    precision["value"] = ap50
    return [
        Criterion("ap50", "Average precision at IoU 0.5", precision, "at least", limits.least_ap50, polyps, "polyps"),
        Criterion("sensitivity", "Polyps found", sensitivity, "at least", limits.least_sensitivity, polyps, "polyps"),
    ]


def _in_order(id: Id) -> tuple[bool, Id]:
    return isinstance(id, str), id


def check_detector(coco: Path, models: Models, limits: DetectorLimits, out: Path, progress: Progress) -> dict[str, Any]:
    images, threshold = read_coco(coco), models.bundle.manifest.thresholds.detect
    detections = detect_all(images, models, progress)
    ranked, precision = Ranked.of(images, detections), average_precision(images, detections)
    scores, false, found = ranked.curve().T

    def sensitivity(among: np.ndarray) -> float | None:
        return None if np.isnan(found[0]) else float(found[among][-1])

    result: dict[str, Any] = {
        **judged({"detector": _criteria(images, ranked, precision["ap50"], threshold, limits)}),
        **precision,
        "notices": [] if ranked.polyps.any() else [f"{coco.name} has no boxes, so only false ones can be counted."],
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
    write_whole(out / "junit.xml", junit("detect", result["verdicts"]))
    write_json(out / "detections.json", detections)
    write_whole(out / "report.html", render("qa/detect.html", **result, curve=curve))
    write_json(out / "result.json", result)
    return result
