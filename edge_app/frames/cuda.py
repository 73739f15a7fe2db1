"""Frames in GPU memory. kernels.cu scales and converts them, straight into an engine's buffer where it can."""

import numpy as np
import pycuda.driver as cuda

from edge_app.frames.box import Box
from edge_app.frames.frame import (
    GLINT_STEP,
    GREY_SIDE,
    MINIATURE_SIDE,
    GreyView,
    Image,
    Later,
    Size,
    thumbnail_size,
    visible,
)
from edge_app.frames.host import HostFrame
from edge_app.frames.stream import Buffer, Stream

BLOCK = 16
LAYOUT_BYTES = 116  # the struct Layout
RGB_AS_IT_IS, GREY_OF_RGB, GREY_OF_YUV = np.eye(3, 4), (0.299, 0.587, 0.114), (1, 0, 0)


class Kernels:
    """The compiled kernels and their buffers, which hold one frame at a time."""

    def __init__(self, stream: Stream, compiled: bytes) -> None:
        self.stream, module = stream, cuda.module_from_buffer(compiled)  # its functions keep it
        self._sample = module.get_function("sample").prepare("P4f4fP3iP4f2i")
        self._grey_view = module.get_function("grey_view").prepare("P2iP")
        self._pixels, self._scratch, self._mask = Buffer(stream), Buffer(stream), Buffer(stream)
        self._cells = stream.allocate(3 * MINIATURE_SIDE**2)
        self._frame, self._size = 0, (0, 0)
        self._sent_mask: Image | None = None

    def load(self, frame: HostFrame) -> "CudaFrame":
        if frame.to_rgb is None:
            rows, columns = frame.planes[0].shape[:2]
            planes = [(LAYOUT_BYTES + channel, 3, columns, rows) for channel in range(3)]
        else:
            offsets = np.cumsum([LAYOUT_BYTES, *(plane.size for plane in frame.planes)]).tolist()
            planes = [(offsets[index], 1, plane.shape[1], plane.shape[0]) for index, plane in enumerate(frame.planes)]
        to_rgb, to_grey = (RGB_AS_IT_IS, GREY_OF_RGB) if frame.to_rgb is None else (frame.to_rgb, GREY_OF_YUV)
        parts = (
            np.array(planes, np.int32),
            np.array([*to_rgb.ravel(), *to_grey, *frame.size], np.float32),
            *frame.planes,
        )
        self._frame, self._size = self._pixels.holding(sum(part.nbytes for part in parts)), frame.size
        self.stream.send(self._frame, *parts)
        return CudaFrame(self, frame.time, frame.size, frame.aspect)

    def sample(self, box: Box, size: Size, channels: int, mask: Image | None = None, into: int = 0) -> int:
        """Returns the image's address: `into`, or one that the next call writes over."""
        into, whole = into or self._scratch.holding(size[0] * size[1] * channels), Box(0, 0, *self._size)
        masking = 0, *whole, 0, 0
        if mask is not None:
            rows, columns = mask.shape
            masking = self._mask.holding(mask.size), *box.carried(whole, Box(0, 0, columns, rows)), columns, rows
            if mask is not self._sent_mask:
                self.stream.send(masking[0], mask)
                self._sent_mask = mask
        seen, target = visible(box, size, whole)
        grid = -(-size[0] // BLOCK), -(-size[1] // BLOCK)
        arguments = self._frame, *seen, *target, into, *size, channels, *masking
        self._sample.prepared_async_call(grid, (BLOCK, BLOCK, 1), self.stream.native, *arguments)
        return into

    def grey_view(self, grey: int) -> int:
        block = MINIATURE_SIDE, MINIATURE_SIDE, 1
        self._grey_view.prepared_async_call((1, 1), block, self.stream.native, grey, GREY_SIDE, GLINT_STEP, self._cells)
        return self._cells

    def close(self) -> None:
        """Frees the kernels now. As in `Stream.close`, nothing is left to the garbage collector."""
        del self._sample, self._grey_view


class CudaFrame:
    def __init__(self, kernels: Kernels, time: float, size: Size, aspect: float) -> None:
        self._kernels, self.time, self.size, self.aspect = kernels, time, size, aspect
        self._thumbnail: Image | None = None

    def thumbnail(self) -> Image:
        if self._thumbnail is None:
            self._thumbnail = self.order(Box(0, 0, *self.size), thumbnail_size(self.size))()
        return self._thumbnail

    def order(self, box: Box, size: Size) -> Later[Image]:
        return self._kernels.stream.fetch(self._kernels.sample(box, size, 3), (size[1], size[0], 3), np.uint8)

    def fill(self, address: int, box: Box, size: Size, mask: Image | None) -> None:
        self._kernels.sample(box, size, 3, mask, address)

    def grey_view(self, box: Box) -> Later[GreyView]:
        seen = box.within(Box(0, 0, *self.size))
        grey = self._kernels.sample(seen if seen.area else box, (GREY_SIDE, GREY_SIDE), 1)
        cells = self._kernels.stream.fetch(self._kernels.grey_view(grey), (MINIATURE_SIDE, MINIATURE_SIDE, 3), np.uint8)
        return lambda: GreyView(cells()[..., 0], lambda: float(cells()[..., 1:].sum((0, 1)).min()) / GREY_SIDE**2)
