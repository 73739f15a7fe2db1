"""Builds TensorRT plans from a bundle's Q/DQ graphs, and caches them. Keeps to what 10.3 to 11.x share."""

import re
import sys
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs
import tensorrt as trt

from edge_app.common.errors import DeviceError, listed
from edge_app.common.files import write_whole
from edge_app.inference.bundle import Bundle, Network, sha256

WORKSPACE_BYTES = 512 << 20  # the smallest Orin shares 4 GB between CPU and GPU


class Logger(trt.ILogger):  # type: ignore[misc]
    """Sends TensorRT's errors to standard error.

    Its own logger prints to standard output, and so into a command's JSON.
    """

    def log(self, severity: Any, message: str) -> None:
        if int(severity) <= int(trt.ILogger.ERROR):
            print(f"TensorRT: {message}", file=sys.stderr)


@cache
def logger() -> Any:
    """Returns the one logger. TensorRT keeps the first logger that it is given for the life of the process."""
    return Logger()


def build_plan(graph: Path) -> bytes:
    builder = trt.Builder(logger())
    # Strongly typed, the graph's Q/DQ nodes alone decide what runs in INT8.
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger())
    if not parser.parse_from_file(str(graph)):
        problems = [parser.get_error(index).desc() for index in range(parser.num_errors)]
        raise DeviceError(f"TensorRT {trt.__version__} cannot read {graph}:{listed(problems)}")
    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    config.profiling_verbosity = trt.ProfilingVerbosity.DETAILED  # so that doctor can see each layer's precision
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise DeviceError(f"TensorRT {trt.__version__} could not build {graph}. Its messages above give the cause.")
    return bytes(plan)


def plan_path(bundle: Bundle, network: Network, gpu: str) -> Path:
    """Returns where an engine is cached. A plan only runs on the TensorRT version and GPU that built it."""
    # The tissue network changes with the program, and its golden outputs change with its weights.
    source = sha256(bundle.golden(network)) if network == "tissue" else bundle.hash
    key = re.sub(r"[^\w.]+", "-", f"{source[:16]} {trt.__version__} {gpu}")
    return platformdirs.user_cache_path("polyp-reid") / "engines" / key / f"{network}.plan"


def load_engine(runtime: Any, bundle: Bundle, network: Network, gpu: str) -> Any:
    """Returns the engine from the cache, or built now where the cached plan is missing or TensorRT refuses it."""
    path = plan_path(bundle, network, gpu)
    engine = runtime.deserialize_cuda_engine(path.read_bytes()) if path.is_file() else None
    if engine is None:
        plan = build_plan(bundle.graph(network, "tensorrt"))
        engine = runtime.deserialize_cuda_engine(plan)
        if engine is None:
            raise DeviceError(f"TensorRT {trt.__version__} cannot load the {network} engine that it built on {gpu}.")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, plan)
    return engine
