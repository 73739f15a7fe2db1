"""The GPU back end: TensorRT engines, driven through pycuda."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pycuda.driver as cuda
import tensorrt as trt

from edge_app.common.errors import DeviceError
from edge_app.inference.bundle import NETWORKS, Bundle, Network
from edge_app.inference.plans import load_engine, logger, plan_path
from edge_app.inference.runner import Runner, Tensors


def present() -> bool:
    try:
        cuda.init()
        return bool(cuda.Device.count())
    except cuda.Error:
        return False


class TensorRtRunner:
    def __init__(self, engine: Any, stream: Any, plan: Path) -> None:
        self._engine, self._stream, self.source = engine, stream, plan
        self._context = engine.create_execution_context()
        if self._context is None:
            raise DeviceError("TensorRT could not start an engine. The GPU may be out of memory.")
        self.inputs: Tensors = {}
        self._outputs: Tensors = {}
        self._on_gpu = {}
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            host = cuda.pagelocked_zeros(
                tuple(engine.get_tensor_shape(name)), trt.nptype(engine.get_tensor_dtype(name))
            )
            (self.inputs if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT else self._outputs)[name] = host
            self._on_gpu[name] = cuda.mem_alloc(host.nbytes)  # aligned to 256 bytes, as TensorRT needs
            if not self._context.set_tensor_address(name, int(self._on_gpu[name])):
                raise DeviceError(f"TensorRT refused the buffer for {name}.")

    def run(self) -> Tensors:
        for name, host in self.inputs.items():
            cuda.memcpy_htod_async(self._on_gpu[name], host, self._stream)
        if not self._context.execute_async_v3(self._stream.handle):
            raise DeviceError("TensorRT failed to run an engine. Its messages above give the cause.")
        for name, host in self._outputs.items():
            cuda.memcpy_dtoh_async(host, self._on_gpu[name], self._stream)
        self._stream.synchronize()
        return self._outputs

    def close(self) -> None:
        """TensorRT's objects must go while their CUDA context is still current."""
        del self._context, self._engine
        for memory in self._on_gpu.values():
            memory.free()


@contextmanager
def open_runners(bundle: Bundle) -> Iterator[dict[Network, Runner]]:
    """All three networks on one context and stream. Use them from the thread that opened them."""
    try:
        with ExitStack() as stack:
            cuda.init()
            device = cuda.Device(0)
            # The primary context is the one that TensorRT and jetson-utils use. Left pushed, it aborts the process.
            context = device.retain_primary_context()
            context.push()
            stack.callback(context.pop)
            stream, runtime = cuda.Stream(), trt.Runtime(logger())
            gpu = "{} sm{}{}".format(device.name(), *device.compute_capability())
            runners: dict[Network, Runner] = {}
            for network in NETWORKS:
                plan = plan_path(bundle, network, gpu)
                runners[network] = runner = TensorRtRunner(load_engine(runtime, bundle, network, gpu), stream, plan)
                stack.callback(runner.close)
            yield runners
    except cuda.Error as error:
        raise DeviceError(f"The GPU failed: {error}") from error
