"""Evens out the channels between two convolutions, so that one INT8 range suits them all. The outputs do not change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import onnx
from onnx import NodeProto, numpy_helper

from edge_app.inference.runner import Tensors
from edge_app.training.probe import activations

FLOOR = 0.02  # of the largest channel: one that is silent in calibration may not be so elsewhere


def equalise(model: onnx.ModelProto, samples: Iterable[Tensors]) -> None:
    pairs = list(_pairs(model))
    peaks: dict[str, np.ndarray] = {after.input[0]: np.zeros(1) for _, after in pairs}
    for name, values in activations(model, samples):
        if name in peaks:
            peaks[name] = np.maximum(peaks[name], np.abs(values).max((0, 2, 3)))
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}

    def rescale(name: str, factors: np.ndarray, axis: int) -> None:
        scaled = (numpy_helper.to_array(tensors[name]).swapaxes(axis, -1) * factors).swapaxes(axis, -1)
        tensors[name].CopyFrom(numpy_helper.from_array(scaled.astype(np.float32), name))

    for before, after in pairs:
        sizes = _floored(peaks[after.input[0]])
        weights = np.abs(numpy_helper.to_array(tensors[after.input[1]]))
        # A depthwise layer has a scale for each channel. Any other has to share the unevenness with its weights.
        depthwise = weights.shape[1] == 1
        if not depthwise:
            sizes = np.sqrt(
                sizes / _floored((weights / (weights.max((1, 2, 3), keepdims=True) + 1e-12)).max((0, 2, 3)))
            )
        for name in before.input[1:]:
            rescale(name, 1 / sizes, axis=0)
        rescale(after.input[1], sizes, axis=0 if depthwise else 1)


def _floored(sizes: np.ndarray) -> np.ndarray:
    return np.maximum(sizes / (sizes.max() + 1e-12), FLOOR)


def _pairs(model: onnx.ModelProto) -> Iterator[tuple[NodeProto, NodeProto]]:
    """Convolutions whose output goes, straight or through a ReLU, to one other convolution and nowhere else."""
    readers = defaultdict(list)
    for node in model.graph.node:
        for name in node.input:
            readers[name].append(node)
    for node in model.graph.node:
        if node.op_type == "Conv" and all(len(readers[name]) == 1 for name in node.input[1:]):
            following = readers[node.output[0]]
            if [reader.op_type for reader in following] == ["Relu"]:
                following = readers[following[0].output[0]]
            if [reader.op_type for reader in following] == ["Conv"]:
                yield node, following[0]
