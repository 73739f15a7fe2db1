"""The one function that writes a bundle."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from safetensors.torch import save
from torch import Tensor, nn

from edge_app.common.files import write_json, write_whole
from edge_app.inference.bundle import GOLDEN, MANIFEST, Graph, Manifest, Network, graph_name, sha256
from edge_app.inference.cpu import CpuRunner
from edge_app.inference.runner import Tensors
from edge_app.training.equalise import equalise
from edge_app.training.export import export
from edge_app.training.quantise import quantise
from edge_app.training.ranges import find_ranges

OUTPUTS = {"detector": ["scores", "boxes", "inside"], "encoder": ["features"], "fusion": ["embedding"]}
CARD, RANGES, WEIGHTS = "MODEL_CARD.md", "ranges.json", "weights.safetensors"


class Trained(NamedTuple):
    network: nn.Module
    calibration: list[Tensors]
    golden: Tensors  # an input that may be published: no patient's image


def write_bundle(folder: Path, trained: Mapping[Network, Trained], manifest: Manifest, card: str) -> None:
    """`manifest` is completed with the files' hashes, and written last: until then the folder is no bundle."""
    golden: Tensors = {}
    weights: dict[str, Tensor] = {}
    ranges = {}
    files = [GOLDEN, CARD, RANGES, WEIGHTS]
    for name, (network, calibration, example) in trained.items():
        weights |= {f"{name}.{key}": tensor for key, tensor in _halved(network).items()}
        fp32 = export(network, example, OUTPUTS[name])
        equalise(fp32, calibration)
        ranges[name] = find_ranges(fp32, calibration)
        graphs: dict[Graph, onnx.ModelProto] = {"fp32": fp32, "cpu": quantise(fp32, ranges[name], "cpu")}
        graphs["tensorrt"] = quantise(fp32, ranges[name], "tensorrt")
        _share_weights(fp32, graphs["tensorrt"], folder / f"{name}.weights")
        files.append(f"{name}.weights")
        for graph, model in graphs.items():
            files.append(graph_name(name, graph))
            write_whole(folder / files[-1], model.SerializeToString())
        runner = CpuRunner(folder / graph_name(name, "fp32"))
        runner.inputs.update(example)
        golden |= {f"{name}.{key}": tensor for key, tensor in (example | runner.run()).items()}
    np.savez_compressed(folder / GOLDEN, allow_pickle=False, **golden)
    write_json(folder / RANGES, ranges)
    write_whole(folder / WEIGHTS, save(weights))
    write_whole(folder / CARD, card)
    hashes = {name: sha256(folder / name) for name in sorted(files)}
    write_json(folder / MANIFEST, manifest.model_copy(update={"files": hashes}).model_dump())


def _halved(network: nn.Module) -> dict[str, Tensor]:
    """Rounds the network's matrices to FP16, so that the stored weights give the graphs' outputs."""
    state = {key: (t.half() if t.ndim > 1 else t).cpu().contiguous() for key, t in network.state_dict().items()}
    network.load_state_dict(state)
    return state


def _share_weights(fp32: onnx.ModelProto, tensorrt: onnx.ModelProto, path: Path) -> None:
    """TensorRT's graph quantises the FP32 weights as it loads, so both graphs point into one file."""
    data, offsets = bytearray(), {}
    for tensor in (*fp32.graph.initializer, *tensorrt.graph.initializer):
        if len(raw := tensor.raw_data) >= 1024:
            if raw not in offsets:
                offsets[raw] = len(data)
                data += raw + bytes(-len(raw) % 64)
            onnx.external_data_helper.set_external_data(tensor, path.name, offsets[raw], len(raw))
            tensor.ClearField("raw_data")
    write_whole(path, bytes(data))
