"""The GPU back end: TensorRT engines, driven through pycuda."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pycuda.driver as cuda
import tensorrt as trt

from edge_app.common.errors import DeviceError
from edge_app.frames.box import Box
from edge_app.frames.cuda import CudaFrame
from edge_app.frames.frame import Frame, Image, Later
from edge_app.frames.host import HostFrame
from edge_app.frames.stream import Stream
from edge_app.inference.bundle import Bundle, Network
from edge_app.inference.context import architecture, open_kernels, open_stream
from edge_app.inference.plans import load_engine, logger, plan_path
from edge_app.inference.runner import Runner, Tensors

PRECISIONS = {"INT8": r"\bint8", "FP16": "fp16|half", "FP32": "fp32|float"}


def present() -> bool:
    try:
        cuda.init()
        return bool(cuda.Device.count())
    except cuda.Error:
        return False


class Tensor(NamedTuple):
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class TensorRtRunner:
    def __init__(self, engine: Any, stream: Stream, plan: Path) -> None:
        self._engine, self._stream, self.source = engine, stream, plan
        self._context = engine.create_execution_context()
        if self._context is None:
            raise DeviceError("TensorRT could not start an engine. The GPU may be out of memory.")
        self._inputs: dict[str, Tensor] = {}
        self._outputs: dict[str, Tensor] = {}
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            shape, dtype = tuple(engine.get_tensor_shape(name)), np.dtype(trt.nptype(engine.get_tensor_dtype(name)))
            tensor = Tensor(stream.allocate(int(np.prod(shape)) * dtype.itemsize), shape, dtype)
            (self._inputs if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT else self._outputs)[name] = tensor
            if not self._context.set_tensor_address(name, tensor.address):
                raise DeviceError(f"TensorRT refused the buffer for {name}.")
        self.shapes = {name: tensor.shape for name, tensor in self._inputs.items()}

    def order(self, inputs: Tensors) -> Later[Tensors]:
        for name, (address, shape, dtype) in self._inputs.items():
            self._stream.send(address, np.asarray(inputs[name], dtype).reshape(shape))
        return self._execute()

    def see(self, frame: Frame, box: Box, mask: Image | None) -> Later[Tensors]:
        assert isinstance(frame, CudaFrame)
        ((address, (_, rows, columns, _), _),) = self._inputs.values()
        frame.fill(address, box, (columns, rows), mask)
        return self._execute()

    def layers(self) -> list[tuple[str, str]]:
        text = self._engine.create_engine_inspector().get_engine_information(trt.LayerInformationFormat.JSON)
        layers = [layer for layer in json.loads(text)["Layers"] if isinstance(layer, dict) and layer.get("Inputs")]
        # Up to TensorRT 10 one field has both the format and the type.
        inputs = (
            layer["Inputs"][0].get("Format/Datatype") or layer["Inputs"][0].get("Datatype", "") for layer in layers
        )
        precisions = (
            next((p for p, words in PRECISIONS.items() if re.search(words, text, re.I)), "other") for text in inputs
        )
        return [(layer.get("LayerType", ""), precision) for layer, precision in zip(layers, precisions, strict=True)]

    def _execute(self) -> Later[Tensors]:
        if not self._context.execute_async_v3(self._stream.native.handle):
            raise DeviceError("TensorRT failed to run an engine. Its messages above give the cause.")
        ordered = {name: self._stream.fetch(*tensor) for name, tensor in self._outputs.items()}
        return lambda: {name: output() for name, output in ordered.items()}

    def close(self) -> None:
        """Frees the engine.

        TensorRT's objects must go while their CUDA context is still current, and their work is done.
        """
        try:
            self._stream.wait()
        finally:
            del self._context, self._engine


@contextmanager
def open_runners(
    bundle: Bundle, say: Callable[[str], None], afresh: bool
) -> Iterator[tuple[dict[Network, Runner], Callable[[HostFrame], Frame]]]:
    """Returns all of the networks, and what loads frames for them. Use them from the thread that opened them."""
    with open_stream() as stream, ExitStack() as stack:
        runtime, gpu = trt.Runtime(logger()), f"{cuda.Device(0).name()} {architecture()}"
        kernels = stack.enter_context(closing(open_kernels(stream)))
        runners: dict[Network, Runner] = {}
        for number, network in enumerate(bundle.engines, 1):
            plan = plan_path(bundle, network, gpu)
            if afresh:
                plan.unlink(missing_ok=True)
            doing = "Loading" if plan.exists() else "Building, for some minutes,"
            say(f"{doing} engine {number} of {len(bundle.engines)}")
            runners[network] = runner = TensorRtRunner(load_engine(runtime, bundle, network, gpu), stream, plan)
            stack.callback(runner.close)
        yield runners, kernels.load
