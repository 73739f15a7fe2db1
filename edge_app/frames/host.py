"""Frames in host memory. Only the pixels that are asked for get scaled and converted."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_app.common.errors import InputError
from edge_app.frames.box import Box
from edge_app.frames.frame import THUMBNAIL_SIDE, Image, Size

SHARPNESS_SIDE = 64
GLINT_STEP = 8  # grey levels: the edge of a glint is no sign of focus, so steeper steps count as this


class HostFrame:
    """One RGB plane, or Y, U and V planes of any resolution with the matrix that turns them into RGB."""

    def __init__(
        self,
        planes: Sequence[Image],
        time: float = 0.0,
        size: Size | None = None,
        to_rgb: NDArray[np.float32] | None = None,
    ) -> None:
        self.time = time
        self.size = size or (planes[0].shape[1], planes[0].shape[0])
        self._planes = planes
        self._to_rgb = to_rgb
        self._whole = Box(0, 0, *self.size)

    def thumbnail(self) -> Image:
        scale = min(THUMBNAIL_SIDE / max(self.size), 1)
        return self.sample(self._whole, (max(round(self.size[0] * scale), 1), max(round(self.size[1] * scale), 1)))

    def sample(self, box: Box, size: Size, into: Image | None = None) -> Image:
        image = np.empty((size[1], size[0], 3), np.uint8) if into is None else into
        if (seen := box.within(self._whole)) != box:
            image.fill(0)
        target = image[seen.carried(box, Box(0, 0, *size)).slices()] if seen.area else image[:0]
        if target.size:
            parts = [self._scaled(plane, seen, (target.shape[1], target.shape[0])) for plane in self._planes]
            target[:] = parts[0] if self._to_rgb is None else cv2.transform(cv2.merge(parts), self._to_rgb)
        return image

    def sharpness(self, box: Box) -> float:
        seen = box.within(self._whole)
        if not seen.area:
            return 0.0
        grey = self._scaled(self._planes[0], seen, (SHARPNESS_SIDE, SHARPNESS_SIDE))
        if grey.ndim == 3:
            grey = cv2.cvtColor(grey, cv2.COLOR_RGB2GRAY)
        # The duller direction counts: motion smears one of them, and interlacing adds false detail to the other.
        bends = (cv2.Sobel(grey, cv2.CV_16S, dx, dy, ksize=1) for dx, dy in ((2, 0), (0, 2)))
        return min(float(np.minimum(np.abs(bend), GLINT_STEP).mean()) for bend in bends)

    def _scaled(self, plane: Image, box: Box, size: Size) -> Image:
        x0, y0, x1, y1 = box.carried(self._whole, Box(0, 0, plane.shape[1], plane.shape[0]))
        part = plane[int(y0) : math.ceil(y1), int(x0) : math.ceil(x1)]
        # Exact halving averages pixels, quickly, and leaves too little for the last step to alias.
        while part.shape[0] >= 2 * size[1] or part.shape[1] >= 2 * size[0]:
            down, across = (2 if have >= 2 * want else 1 for have, want in zip(part.shape, size[::-1], strict=False))
            rows, columns = part.shape[0] // down, part.shape[1] // across
            part = cv2.resize(part[: down * rows, : across * columns], (columns, rows))
        return cv2.resize(part, size)


def yuv_to_rgb(red: float, blue: float, full_range: bool) -> NDArray[np.float32]:
    """The 3 x 4 matrix of the standard that gives red and blue these weights in luma."""
    green = 1 - red - blue
    u, v = 2 * (1 - blue), 2 * (1 - red)
    matrix = np.array([[1, 0, v], [1, -u * blue / green, -v * red / green], [1, u, 0]])
    matrix *= [1, 1, 1] if full_range else [255 / 219, 255 / 224, 255 / 224]
    return np.column_stack([matrix, -matrix @ [0 if full_range else 16, 128, 128]]).astype(np.float32)


def read_image(path: Path) -> Image:
    try:
        return decode_image(path.read_bytes(), path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def decode_image(data: bytes, path: Path) -> Image:
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) if data else None
    if image is None:
        raise InputError(f"{path} is damaged, or is not an image.")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
