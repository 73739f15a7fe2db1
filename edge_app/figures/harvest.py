"""`figures harvest`: the endoscopy panels of many figures, with their credit and the detector's boxes."""

from dataclasses import dataclass, field
from math import isqrt
from pathlib import Path
from typing import Any

from edge_app import MOST_PIXELS
from edge_app.common.files import write_json, write_whole
from edge_app.common.pages import render
from edge_app.common.tables import write_table
from edge_app.figures.duplicates import Originals
from edge_app.figures.modalities import ENDOSCOPY
from edge_app.figures.reading.collection import Figure, one_line
from edge_app.figures.reading.images import png_of, shrunk, thumbnail_of
from edge_app.figures.recognising.recogniser import LIKELY, Pictures, Recogniser
from edge_app.frames.box import Box
from edge_app.frames.frame import Size
from edge_app.inference.backend import Models
from edge_app.qa.coco import LabelledImage
from edge_app.qa.detect import detect_all

IMAGES, GALLERY, BOXES, TABLE = RESULTS = ("images", "gallery.html", "boxes.json", "panels.csv")
LEAST_SIDE = 48  # pixels


@dataclass
class Panel:
    file: str
    figure: Figure
    box: Box  # in its figure
    size: Size  # of its file
    confidence: float
    thumbnail: bytes
    copies: list[str] = field(default_factory=list)  # the other figures that show it

    @property
    def source(self) -> str:
        return self.figure.source or one_line(self.figure.name)

    @property
    def licence(self) -> str:
        return self.figure.licence or "not stated"


def harvest(
    pictures: Pictures, skipped: list[str], recogniser: Recogniser, models: Models, out: Path
) -> dict[str, int]:
    panels, figures = _gather(pictures, recogniser, out)
    images = [LabelledImage(id, out / panel.file) for id, panel in enumerate(panels, 1)]
    sure = models.bundle.manifest.thresholds.detect
    proposals = [found for found in detect_all(images, models, lambda *_: None) if found["score"] >= sure]
    boxes: list[list[Box]] = [[] for _ in panels]
    for found in proposals:
        boxes[found["image_id"] - 1].append(Box.from_size(*found["bbox"]))
    counts = {
        "Figures": figures,
        "Endoscopy panels": len(panels),
        "Near-duplicates dropped": sum(len(panel.copies) for panel in panels),
        "Proposed boxes": len(proposals),
    }
    header = ("file", "caption", "source", "licence", "figure", *Box._fields, "confidence", "also_in", "labelled_by")
    rows = []
    for panel in panels:
        credit = panel.figure.caption, panel.source, panel.licence, one_line(panel.figure.name)
        rows.append((panel.file, *credit, *panel.box, panel.confidence, "; ".join(panel.copies), "model"))
    write_table(out / TABLE, header, rows)
    write_json(out / BOXES, _coco(panels, proposals, models))
    page = render("figures/gallery.html", panels=zip(panels, boxes, strict=True), counts=counts, skipped=skipped)
    write_whole(out / GALLERY, page)
    return counts


def _gather(pictures: Pictures, recogniser: Recogniser, out: Path) -> tuple[list[Panel], int]:
    """Writes the endoscopy panels, and returns them with the number of figures. Of copies, the largest is kept."""
    panels: dict[int, Panel] = {}
    originals, figures = Originals(), 0
    for figure, image in pictures:
        figures += 1
        boxes = recogniser.panels(figure, image)
        chances = recogniser.panel_chances(figure, image, boxes)[:, ENDOSCOPY].tolist()
        for box, chance in zip(boxes, chances, strict=True):
            if chance < LIKELY or min(box.width, box.height) < LEAST_SIDE:
                continue
            earlier = panels.get(place := originals.place_of(part := image[box.slices()]))
            if earlier and earlier.box.area >= box.area:
                earlier.copies.append(one_line(figure.name))
                continue
            copies = [*earlier.copies, one_line(earlier.figure.name)] if earlier else []
            if box.area > MOST_PIXELS:  # the detector would refuse it, after all the other work
                part = shrunk(part, isqrt(MOST_PIXELS))
            size = part.shape[1], part.shape[0]
            panels[place] = Panel(
                f"{IMAGES}/{place + 1:05}.png", figure, box, size, round(chance, 3), thumbnail_of(part), copies
            )
            (out / IMAGES).mkdir(exist_ok=True)
            (out / panels[place].file).write_bytes(png_of(part))
    return list(panels.values()), figures


def _coco(panels: list[Panel], proposals: list[dict[str, Any]], models: Models) -> dict[str, Any]:
    licences = {name: id for id, name in enumerate(dict.fromkeys(panel.licence for panel in panels), 1)}
    return {
        "info": {
            "description": "Endoscopy panels from figures. Panels and boxes are model-labelled, and unchecked.",
            "bundle": models.bundle.hash,
        },
        "licenses": [{"id": id, "name": name} for name, id in licences.items()],
        "categories": [{"id": 1, "name": "polyp"}],
        "images": [
            {"id": id, "file_name": panel.file, "width": panel.size[0], "height": panel.size[1]}
            | {"license": licences[panel.licence], "source": panel.source, "caption": panel.figure.caption}
            for id, panel in enumerate(panels, 1)
        ],
        "annotations": [
            found
            | {"id": id, "area": round(found["bbox"][2] * found["bbox"][3], 2), "iscrowd": 0, "labelled_by": "model"}
            for id, found in enumerate(proposals, 1)
        ],
    }
