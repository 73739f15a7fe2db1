"""Scope pictures with their polyps' boxes, cut as the core would cut them, and compressed until they are needed."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from edge_app.frames.box import Box
from edge_app.frames.frame import Image, Size
from edge_app.frames.host import HostFrame, decode_image, encode_image, read_image
from edge_app.reid.scope.picture import picture_of_still
from edge_app.video.phantom import Phantom

LONG_SIDE = 448
POLYP_SIDE, LONGEST_SIDE = 96, 1080  # a small polyp keeps the detail that the tower would see


@dataclass(frozen=True, slots=True)
class Still:
    jpeg: bytes | Path
    boxes: list[Box]  # in its own pixels. One that lay outside the scope picture is empty

    @property
    def image(self) -> Image:
        return _decoded(self.jpeg)


@lru_cache(maxsize=16)
def _decoded(jpeg: bytes | Path) -> Image:
    image = read_image(jpeg) if isinstance(jpeg, Path) else decode_image(jpeg)
    image.flags.writeable = False
    return image


def jpeg_of(image: Image) -> bytes:
    return encode_image(image, quality=95)


def still_size(picture: Box, polyps: list[Box]) -> Size:
    wanted = max([LONG_SIDE / picture.long_side, *(POLYP_SIDE / box.long_side for box in polyps)])
    scale = min(wanted, LONGEST_SIDE / picture.long_side, 1.0)
    return max(round(picture.width * scale), 1), max(round(picture.height * scale), 1)


def placed(boxes: list[Box], picture: Box, size: Size) -> list[Box]:
    return [box.within(picture).carried(picture, Box(0, 0, *size)) for box in boxes]


def still_of(image: Image, boxes: list[Box]) -> Still:
    frame = HostFrame([image])
    picture = picture_of_still(frame)
    size = still_size(picture.box, boxes)
    return Still(jpeg_of(frame.sample(picture.box, size, picture.mask)), placed(boxes, picture.box, size))


def phantom_stills(walls: int) -> list[Still]:
    """Returns stills of so many drawn walls. Seed 0 is left out, because it is the demo's wall."""
    return [
        still_of(screen, list(boxes.values()))
        for seed in range(1, walls + 1)
        for screen, boxes in Phantom(seed).frames(every=37 + seed)
    ]
