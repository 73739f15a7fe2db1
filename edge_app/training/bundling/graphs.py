"""Writes a bundle's graphs, and the manifest that vouches for them."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from torch import nn

from edge_app.common.files import read_text, write_json, write_whole
from edge_app.inference.bundle import (
    CARD,
    GOLDEN,
    GRAPHS,
    MANIFEST,
    Bundle,
    Graph,
    Manifest,
    Network,
    graph_name,
    open_bundle,
    sha256,
)
from edge_app.inference.cpu import CpuRunner
from edge_app.inference.runner import Tensors
from edge_app.training.bundling.biases import corrected_biases
from edge_app.training.bundling.equalise import equalise
from edge_app.training.bundling.export import export
from edge_app.training.bundling.quantise import FULL_STEPS, QUICK_STEPS, layer_losses, quantise
from edge_app.training.bundling.ranges import Ranges, find_ranges
from edge_app.training.bundling.widen import widen_stem

OUTPUTS = {
    "detector": ["scores", "boxes"],
    "encoder": ["features"],
    "fusion": ["embedding"],
    "patches": ["descriptors", "tissue"],
    "tissue": ["masks", "verdicts"],
}
QUICK_ON_THE_CPU = "detector", "patches", "tissue"  # the encoder is cheap, and suffers most from rounding
RANGES = "ranges.json"


class Trained(NamedTuple):
    network: nn.Module
    calibration: list[Tensors]
    golden: Tensors  # an input that may be published: no patient's image


def write_graphs(folder: Path, networks: Mapping[Network, Trained | Bundle]) -> dict[Network, dict[str, float]]:
    """Writes each network's graphs.

    One that is given as a bundle is taken over as it is. Returns the `layer_losses` of the others.
    """
    golden: Tensors = {}
    ranges, losses = {}, {}
    for name, source in networks.items():
        if isinstance(source, Bundle):
            for file in (f"{name}.weights", *(graph_name(name, graph) for graph in GRAPHS)):
                shutil.copyfile(source.folder / file, folder / file)
            ranges[name] = json.loads(read_text(source.folder / RANGES))[name]
            with np.load(source.folder / GOLDEN) as earlier:
                golden |= {key: earlier[key] for key in earlier if key.startswith(f"{name}.")}
        else:
            ranges[name], losses[name] = _write_network(folder, name, source)
            outputs = CpuRunner(folder / graph_name(name, "fp32")).order(source.golden)()
            golden |= {f"{name}.{key}": tensor for key, tensor in (source.golden | outputs).items()}
    np.savez_compressed(folder / GOLDEN, allow_pickle=False, **golden)
    write_json(folder / RANGES, ranges)
    return losses


def write_manifest(folder: Path, manifest: Manifest) -> Bundle:
    """Writes the manifest, with the hash of every file but the model card. Until then the folder is no bundle."""
    hashes = {path.name: sha256(path) for path in sorted(folder.iterdir()) if path.name not in (MANIFEST, CARD)}
    write_json(folder / MANIFEST, manifest.model_copy(update={"files": hashes}).model_dump())
    return open_bundle(folder)


def _write_network(folder: Path, name: Network, trained: Trained) -> tuple[Ranges, dict[str, float]]:
    fp32 = export(trained.network, trained.golden, OUTPUTS[name])
    equalise(fp32, trained.calibration)
    ranges = find_ranges(fp32, trained.calibration)
    corrected = corrected_biases(fp32, trained.calibration, FULL_STEPS)
    losses = layer_losses(fp32, corrected, ranges, trained.calibration)
    steps = QUICK_STEPS if name in QUICK_ON_THE_CPU else FULL_STEPS
    for_cpu = quantise(corrected_biases(fp32, trained.calibration, steps), ranges, "cpu", steps=steps)
    graphs: dict[Graph, onnx.ModelProto] = {"fp32": fp32, "cpu": for_cpu}
    if name != "fusion":
        widen_stem(graphs["cpu"], rows=next(iter(trained.golden.values())).shape[1])
    graphs["tensorrt"] = quantise(corrected, ranges, "tensorrt")
    _share_weights(fp32, graphs["tensorrt"], folder / f"{name}.weights")
    for graph, model in graphs.items():
        write_whole(folder / graph_name(name, graph), model.SerializeToString())
    return ranges, losses


def _share_weights(fp32: onnx.ModelProto, tensorrt: onnx.ModelProto, path: Path) -> None:
    """Moves the weights into a file of their own.

    TensorRT's graph quantises the FP32 weights as it loads, so both graphs point into one file.
    """
    data, offsets = bytearray(), {}
    for tensor in (*fp32.graph.initializer, *tensorrt.graph.initializer):
        if len(raw := tensor.raw_data) >= 1024:
            if raw not in offsets:
                offsets[raw] = len(data)
                data += raw + bytes(-len(raw) % 64)
            onnx.external_data_helper.set_external_data(tensor, path.name, offsets[raw], len(raw))
            tensor.ClearField("raw_data")
    write_whole(path, bytes(data))
