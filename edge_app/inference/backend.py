"""Picks a back end, opens a bundle's networks on it, and checks them against the golden outputs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from edge_app.common.errors import DeviceError
from edge_app.common.machine import on_jetson
from edge_app.common.timer import StageTimer
from edge_app.frames.frame import Frame
from edge_app.frames.host import HostFrame
from edge_app.inference.bundle import ENGINES, Bundle, Graph, Network
from edge_app.inference.cpu import AheadRunner, CpuRunner
from edge_app.inference.runner import Runner
from edge_app.inference.tissue import SmallPrint

Backend = Literal["auto", "tensorrt", "cpu"]

GOLDEN_TOLERANCE = 0.35  # relative to the FP32 output's length. INT8 stays under 0.2; a wrong network is near 1


@dataclass(frozen=True)
class Models:
    bundle: Bundle
    backend: str
    runners: Mapping[Network, Runner]
    load: Callable[[HostFrame], Frame] = lambda frame: frame  # puts it where the runners are, in place of the last one
    timer: StageTimer = field(default_factory=StageTimer)
    small_print: SmallPrint = field(default_factory=SmallPrint)


@contextmanager
def open_models(
    bundle: Bundle,
    backend: Backend = "auto",
    checked: bool = True,
    say: Callable[[str], None] = lambda step: None,
    afresh: bool = False,
) -> Iterator[Models]:
    """Opens a bundle's networks on a back end.

    `say` is told of each engine before it is loaded or built. `afresh` builds them even if they are cached.
    """
    if backend == "auto":
        # On a Jetson, a missing TensorRT is a fault to report, never a reason to run on the CPU.
        backend = "tensorrt" if on_jetson() or _gpu_usable() else "cpu"
    try:
        if backend == "tensorrt":
            from edge_app.inference import gpu
    except ImportError as error:
        raise DeviceError(
            f"The TensorRT back end needs tensorrt and pycuda ({error}). Install them, or give --backend cpu."
        ) from error
    with ExitStack() as stack:
        on_gpu = stack.enter_context(gpu.open_runners(bundle, say, afresh)) if backend == "tensorrt" else None
        models = Models(bundle, backend, *on_gpu) if on_gpu else cpu_models(bundle, "cpu")
        for output, deviation in golden_deviations(models).items() if checked else ():
            if not deviation <= GOLDEN_TOLERANCE:
                raise DeviceError(
                    f"On the {backend} back end, {output} is {deviation:.0%} off the golden output of {bundle.folder}. "
                    "Do not use this bundle on this device."
                )
        yield models


def cpu_models(bundle: Bundle, graph: Graph, networks: Sequence[Network] = ENGINES) -> Models:
    """Opens a bundle's networks on the CPU.

    ONNX Runtime runs any of a bundle's graphs, which shows the accuracy of TensorRT's without a GPU.
    """
    wanted = (network for network in bundle.engines if network in networks)
    # The tissue network is the slowest, and is only ever ordered for a frame that needs it.
    runners = {name: (AheadRunner if name == "tissue" else CpuRunner)(bundle.graph(name, graph)) for name in wanted}
    return Models(bundle, "cpu", runners)


def golden_deviations(models: Models) -> dict[str, float]:
    deviations = {}
    for network, runner in models.runners.items():
        with np.load(models.bundle.golden(network)) as golden:
            for name, output in runner.order({name: golden[f"{network}.{name}"] for name in runner.shapes})().items():
                wanted = golden[f"{network}.{name}"]
                deviations[f"{network}.{name}"] = float(np.linalg.norm(output - wanted) / np.linalg.norm(wanted))
    return deviations


def _gpu_usable() -> bool:
    try:
        from edge_app.inference import gpu
    except ImportError:
        return False
    return gpu.present()
