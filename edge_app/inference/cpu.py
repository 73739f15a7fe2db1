"""The CPU back end: ONNX Runtime."""

import platform
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2
from packaging.version import Version

from edge_app.common.errors import DeviceError, InputError
from edge_app.common.machine import offline_cores
from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, Image, Later
from edge_app.frames.host import HostFrame
from edge_app.inference.runner import Tensors

AVX512_VNNI = 23  # OpenCV's number for it


@cache
def _onnxruntime() -> Any:
    """Imports ONNX Runtime only when it is needed.

    Before 1.24 it aborts on import on an Arm machine that has cores switched off.
    """
    if platform.machine() == "aarch64" and Version(version("onnxruntime")) < Version("1.24") and offline_cores():
        raise DeviceError(
            f"ONNX Runtime cannot run while the cores {offline_cores()} are switched off. "
            "Choose a power mode that has all of them, with 'sudo nvpmodel', and reboot."
        )
    import onnxruntime

    return onnxruntime


def session_options() -> Any:
    options = _onnxruntime().SessionOptions()
    # The networks are too small to gain from a second thread, and decoding needs the other cores.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    if platform.machine() == "x86_64" and not cv2.checkHardwareSupport(AVX512_VNNI):
        # Without VNNI, x86 saturates when it adds uint8 x int8 products. This picks exact but slower kernels, for
        # those layers whose weights are large enough for that.
        options.add_session_config_entry("session.x64quantprecision", "1")
    return options


class CpuRunner:
    def __init__(self, graph: Path) -> None:
        self.source, options = graph, session_options()
        try:
            self._session = _onnxruntime().InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{graph} cannot be loaded; copy the bundle again from its release. {error}") from error
        self.shapes = {put.name: tuple(put.shape) for put in self._session.get_inputs()}
        self._outputs = [put.name for put in self._session.get_outputs()]

    def order(self, inputs: Tensors) -> Later[Tensors]:
        def run() -> Tensors:
            try:
                return dict(zip(self._outputs, self._session.run(self._outputs, inputs), strict=True))
            except Exception as error:
                raise DeviceError(f"ONNX Runtime failed to run {self.source.name}: {error}") from error

        return run

    def see(self, frame: Frame, box: Box, mask: Image | None) -> Later[Tensors]:
        return lambda: self.order(self._sampled(frame, box, mask))()

    def _sampled(self, frame: Frame, box: Box, mask: Image | None) -> Tensors:
        assert isinstance(frame, HostFrame)
        ((name, (_, rows, columns, _)),) = self.shapes.items()
        return {name: frame.sample(box, (columns, rows), mask)[None]}

    def layers(self) -> list[tuple[str, str]]:
        return []


class AheadRunner(CpuRunner):
    """A runner that starts on a frame at once, on a thread of its own, as a GPU would.

    The caller can run another network meanwhile.
    """

    def __init__(self, graph: Path) -> None:
        super().__init__(graph)
        self._thread = ThreadPoolExecutor(1, graph.stem)

    def see(self, frame: Frame, box: Box, mask: Image | None) -> Later[Tensors]:
        return self._thread.submit(self.order(self._sampled(frame, box, mask))).result
