"""The one CUDA context, with its stream and kernels. It needs pycuda, but not TensorRT."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import pycuda.driver as cuda

from edge_app.common.errors import DeviceError
from edge_app.frames.cuda import Kernels
from edge_app.frames.stream import Stream
from edge_app.inference.kernels import compiled_kernels


@contextmanager
def open_stream() -> Iterator[Stream]:
    try:
        with ExitStack() as stack:
            cuda.init()
            # The primary context is the one that TensorRT and jetson-utils use. Left pushed, it aborts the process.
            context = cuda.Device(0).retain_primary_context()
            context.push()
            stack.callback(context.pop)
            stack.callback((stream := Stream()).close)
            yield stream
    except cuda.Error as error:
        raise DeviceError(f"The GPU failed: {error}") from error


def architecture() -> str:
    return "sm_{}{}".format(*cuda.Device(0).compute_capability())


def open_kernels(stream: Stream) -> Kernels:
    """Returns the kernels from the cache, or compiled now where the cached ones are missing or CUDA refuses them."""
    try:
        return Kernels(stream, compiled_kernels(architecture(), cuda.get_driver_version()))
    except cuda.Error:
        return Kernels(stream, compiled_kernels(architecture(), cuda.get_driver_version(), afresh=True))
