"""The one CUDA stream, and the copies to and from it. Nothing is allocated while frames keep their size."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pycuda.driver as cuda
from numpy.typing import DTypeLike, NDArray

from edge_app.frames.frame import Later

STAGING_BYTES = 8 << 20
ALIGNMENT = 256


class Stream:
    def __init__(self) -> None:
        self.native = cuda.Stream()
        self._staging, self._used = cuda.pagelocked_empty(STAGING_BYTES, np.uint8), 0
        self._arriving: list[Callable[[], None]] = []
        self._memory: list[Any] = []

    def allocate(self, size: int) -> int:
        """Returns an address that is good until `close`, and aligned to 256 bytes, as TensorRT needs."""
        self._memory.append(cuda.mem_alloc(size))
        return int(self._memory[-1])

    def send(self, address: int, *parts: NDArray[Any]) -> None:
        """Copies the parts to the GPU, one after the other. They may be changed as soon as this returns."""
        staged, start = self._stage(sum(part.nbytes for part in parts)), 0
        for part in parts:
            staged[start : start + part.nbytes].view(part.dtype).reshape(part.shape)[...] = part
            start += part.nbytes
        cuda.memcpy_htod_async(address, staged, self.native)

    def fetch(self, address: int, shape: tuple[int, ...], dtype: DTypeLike) -> Later[NDArray[Any]]:
        """Returns what will be there once the work ordered so far is done."""
        staged = self._stage(int(np.prod(shape)) * np.dtype(dtype).itemsize)
        cuda.memcpy_dtoh_async(staged, address, self.native)
        arrived: list[NDArray[Any]] = []
        self._arriving.append(lambda: arrived.append(np.array(staged).view(dtype).reshape(shape)))

        def read() -> NDArray[Any]:
            if not arrived:
                self.wait()
            return arrived[0]

        return read

    def wait(self) -> None:
        self.native.synchronize()
        for arrive in self._arriving:
            arrive()
        self._arriving, self._used = [], 0

    def close(self) -> None:
        """Leaves nothing to the garbage collector: in any other thread, pycuda cannot free it."""
        try:
            self.native.synchronize()
        finally:
            del self._memory, self._arriving, self._staging, self.native

    def _stage(self, size: int) -> NDArray[np.uint8]:
        if self._used + size > len(self._staging):
            self.wait()
            if 2 * size > len(self._staging):  # room for what else a frame needs, or every frame would wait here
                self._staging = cuda.pagelocked_empty(size + STAGING_BYTES, np.uint8)
        start, self._used = self._used, self._used + size + -size % ALIGNMENT
        return self._staging[start : start + size]


class Buffer:
    """GPU memory that grows when it has to. It doubles, so what it leaves behind is less than itself."""

    def __init__(self, stream: Stream) -> None:
        self._stream, self._address, self._size = stream, 0, 0

    def holding(self, size: int) -> int:
        if size > self._size:
            self._size = max(size, 2 * self._size)
            self._address = self._stream.allocate(self._size)
        return self._address
