"""The training images, cut to their scope picture as the core would cut them."""

from dataclasses import dataclass
from pathlib import Path

from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.frames.host import HostFrame, read_image
from edge_app.qa.coco import read_coco
from edge_app.reid.picture import picture_of_still
from edge_app.video.phantom import Phantom

LONG_SIDE = 448


@dataclass
class Still:
    image: Image
    boxes: list[Box]
    polyps: list[str | int | None]  # for each box: a name, where other stills show that polyp too


def load_stills(coco: Path) -> list[Still]:
    return [
        still_of(read_image(image.path), [a.box for a in image.annotations], [a.polyp for a in image.annotations])
        for image in read_coco(coco)
    ]


def phantom_stills(walls: int) -> list[Still]:
    """Seed 0 is left out: it is the demo's wall."""
    return [
        still_of(screen, list(boxes.values()), [None] * len(boxes))
        for seed in range(1, walls + 1)
        for screen, boxes in Phantom(seed).frames(every=37 + seed)
    ]


def still_of(image: Image, boxes: list[Box], polyps: list[str | int | None]) -> Still:
    frame = HostFrame([image])
    picture = picture_of_still(frame)
    scale = min(1.0, LONG_SIDE / picture.box.long_side)
    size = round(picture.box.width * scale), round(picture.box.height * scale)
    shown = [index for index, box in enumerate(boxes) if box.within(picture.box).area]
    moved = [boxes[index].within(picture.box).carried(picture.box, Box(0, 0, *size)) for index in shown]
    return Still(picture.cut(frame, picture.box, size), moved, [polyps[index] for index in shown])
