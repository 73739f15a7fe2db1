"""Frames in host memory. Only the pixels that are asked for get scaled and converted."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_app import MOST_PIXELS
from edge_app.common.errors import InputError
from edge_app.frames.box import Box
from edge_app.frames.frame import (
    GLINT_STEP,
    GREY_SIDE,
    MINIATURE_SIDE,
    THUMBNAIL_SIDE,
    GreyView,
    Image,
    Later,
    Size,
    thumbnail_size,
    visible,
)

MOST_BYTES = 8 * MOST_PIXELS  # four channels of 16 bits, uncompressed


class TooLargeError(InputError):
    def __init__(self, path: Path | str) -> None:
        super().__init__(f"{path} is larger than 8K (8192x4320 pixels). Scale it down.")


class HostFrame:
    """One RGB plane, or Y, U and V planes of any resolution with the matrix that turns them into RGB."""

    def __init__(
        self,
        planes: Sequence[Image],
        time: float = 0.0,
        size: Size | None = None,
        to_rgb: NDArray[np.float32] | None = None,
        aspect: float = 1.0,
    ) -> None:
        self.time, self.aspect = time, aspect
        self.size = size or (planes[0].shape[1], planes[0].shape[0])
        self.planes, self.to_rgb = planes, to_rgb
        self._whole = Box(0, 0, *self.size)
        self._shrunk: list[Image] | None = None
        self._thumbnail: Image | None = None

    def thumbnail(self) -> Image:
        if self._thumbnail is None:
            self._thumbnail = self.sample(self._whole, thumbnail_size(self.size))
        return self._thumbnail

    def order(self, box: Box, size: Size) -> Later[Image]:
        return partial(self.sample, box, size)

    def sample(self, box: Box, size: Size, mask: Image | None = None) -> Image:
        """Returns `box` scaled to `size`.

        It is black outside the frame, and where `mask`, which covers the frame, is 0.
        """
        seen, target = visible(box, size, self._whole)
        if seen == box and seen.area:
            image = self._converted(box, size)
        else:
            image = np.zeros((size[1], size[0], 3), np.uint8)
            if target.area:
                image[target.slices()] = self._converted(seen, (int(target.width), int(target.height)))
        return image if mask is None else cv2.copyTo(image, mask_part(mask, self._whole, box, size))

    def grey_view(self, box: Box) -> Later[GreyView]:
        return partial(self._grey_view, box.within(self._whole))

    def _grey_view(self, seen: Box) -> GreyView:
        size = GREY_SIDE, GREY_SIDE
        grey = self._scaled(self.planes[0], seen, size) if seen.area else np.zeros(size, np.uint8)
        if grey.ndim == 3:
            grey = cv2.cvtColor(grey, cv2.COLOR_RGB2GRAY)
        miniature = cv2.resize(grey, (MINIATURE_SIDE, MINIATURE_SIDE), interpolation=cv2.INTER_AREA)
        return GreyView(miniature, partial(_sharpness, grey))

    def shrunk(self) -> list[Image]:
        """Returns the planes, halved for as long as they stay larger than a thumbnail."""
        if self._shrunk is None:
            self._shrunk = [_halved(plane, thumbnail_size(self.size)) for plane in self.planes]
        return self._shrunk

    def _converted(self, box: Box, size: Size) -> Image:
        # The detector's picture and the thumbnail share the one pass over the whole frame.
        coarse = min(box.width / size[0], box.height / size[1]) >= max(self.size) / THUMBNAIL_SIDE
        planes = self.shrunk() if coarse and box.height > self.size[1] / 2 else self.planes
        parts = [self._scaled(plane, box, size) for plane in planes]
        return parts[0] if self.to_rgb is None else cv2.transform(cv2.merge(parts), self.to_rgb)

    def _scaled(self, plane: Image, box: Box, size: Size) -> Image:
        x0, y0, x1, y1 = box.carried(self._whole, Box(0, 0, plane.shape[1], plane.shape[0]))
        return cv2.resize(_halved(plane[int(y0) : math.ceil(y1), int(x0) : math.ceil(x1)], size), size)


def _halved(plane: Image, least: Size) -> Image:
    """Halves a plane for as long as it stays at least `least`.

    Exact halving averages pixels, quickly, and leaves too little for a last step to alias.
    """
    while plane.shape[0] >= 2 * least[1] or plane.shape[1] >= 2 * least[0]:
        down, across = (2 if have >= 2 * want else 1 for have, want in zip(plane.shape, least[::-1], strict=False))
        rows, columns = plane.shape[0] // down, plane.shape[1] // across
        plane = cv2.resize(plane[: down * rows, : across * columns], (columns, rows))
    return plane


def _sharpness(grey: Image) -> float:
    # The duller direction counts: motion smears one of them, and interlacing adds false detail to the other.
    bends = (cv2.Sobel(grey, cv2.CV_16S, dx, dy, ksize=1) for dx, dy in ((2, 0), (0, 2)))
    return min(float(np.minimum(np.abs(bend), GLINT_STEP).mean()) for bend in bends)


def mask_part(mask: Image, screen: Box, box: Box, size: Size, smooth: bool = False) -> Image:
    """Returns the part in `box` of a `mask` that covers `screen`, scaled to `size`. `smooth` interpolates it."""
    x0, y0, x1, y1 = box.carried(screen, Box(0, 0, mask.shape[1], mask.shape[0]))
    across, down = (x1 - x0) / size[0], (y1 - y0) / size[1]
    to_mask = np.array([[across, 0, x0 + (across - 1) / 2], [0, down, y0 + (down - 1) / 2]])
    blend, beyond = (cv2.INTER_LINEAR, cv2.BORDER_REPLICATE) if smooth else (cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
    return cv2.warpAffine(mask, to_mask, size, flags=blend | cv2.WARP_INVERSE_MAP, borderMode=beyond)


def yuv_to_rgb(red: float, blue: float, full_range: bool) -> NDArray[np.float32]:
    """Returns the 3 x 4 matrix of the standard that gives red and blue these weights in luma."""
    green = 1 - red - blue
    u, v = 2 * (1 - blue), 2 * (1 - red)
    matrix = np.array([[1, 0, v], [1, -u * blue / green, -v * red / green], [1, u, 0]])
    matrix *= [1, 1, 1] if full_range else [255 / 219, 255 / 224, 255 / 224]
    return np.column_stack([matrix, -matrix @ [0 if full_range else 16, 128, 128]]).astype(np.float32)


def read_image(path: Path) -> Image:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is too large for an image. Give one of at most {MOST_BYTES // 10**6} MB.")
        return decode_image(path.read_bytes(), path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def encode_image(image: Image, quality: int = 88) -> bytes:
    """Returns the image as a JPEG."""
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, quality))
    return jpeg.tobytes()


def decode_image(data: bytes, path: Path | str = "An image") -> Image:
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) if data else None
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise TooLargeError(path) from error
        image = None
    if image is None:
        raise InputError(f"{path} is damaged, or is not an image.")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
