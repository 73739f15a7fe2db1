"""Evens out the channels between convolutions, so that one INT8 range suits them all. The outputs do not change."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import onnx
from onnx import NodeProto, numpy_helper
from scipy.cluster.hierarchy import DisjointSet

from edge_app.inference.runner import Tensors
from edge_app.training.bundling.probe import activations

FLOOR = 0.02  # of the largest channel: one that is silent in calibration may not be so elsewhere
JOINS = ("Relu", "Add")  # scaling a channel of their inputs scales that of their output


class Channels(NamedTuple):
    """Tensors that only convolutions write and read, and that have to be scaled together."""

    writers: list[NodeProto]
    readers: list[NodeProto]


def equalise(model: onnx.ModelProto, samples: Iterable[Tensors]) -> None:
    groups = list(_groups(model))
    peaks: dict[str, np.ndarray] = {reader.input[0]: np.zeros(1) for group in groups for reader in group.readers}
    for name, values in activations(model, samples):
        if name in peaks:
            peaks[name] = np.maximum(peaks[name], np.abs(values).max((0, 2, 3)))
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}

    def rescale(name: str, factors: np.ndarray, axis: int) -> None:
        scaled = (numpy_helper.to_array(tensors[name]).swapaxes(axis, -1) * factors).swapaxes(axis, -1)
        tensors[name].CopyFrom(numpy_helper.from_array(scaled.astype(np.float32), name))

    for writers, readers in groups:
        sizes = _floored(np.max([peaks[reader.input[0]] for reader in readers], axis=0))
        weights = [np.abs(numpy_helper.to_array(tensors[reader.input[1]])) for reader in readers]
        # A depthwise layer has a scale for each channel. Any other has to share the unevenness with its weights.
        if dense := [w / (w.max((1, 2, 3), keepdims=True) + 1e-12) for w in weights if w.shape[1] > 1]:
            sizes = np.sqrt(sizes / _floored(np.max([w.max((0, 2, 3)) for w in dense], axis=0)))
        for name in (name for writer in writers for name in writer.input[1:]):
            rescale(name, 1 / sizes, axis=0)
        for reader, read in zip(readers, weights, strict=True):
            rescale(reader.input[1], sizes, axis=0 if read.shape[1] == 1 else 1)


def _floored(sizes: np.ndarray) -> np.ndarray:
    return np.maximum(sizes / (sizes.max() + 1e-12), FLOOR)


def _groups(model: onnx.ModelProto) -> Iterator[Channels]:
    nodes = list(model.graph.node)
    uses, joined = Counter(name for node in nodes for name in node.input), DisjointSet()
    for node in nodes:
        for name in (*node.output, *(node.input if node.op_type in JOINS else ())):
            joined.add(name)
            joined.merge(name, node.output[0])
    layers = [node for node in nodes if node.op_type not in JOINS]
    for names in joined.subsets():
        writers, readers = ([n for n in layers if names & set(getattr(n, side))] for side in ("output", "input"))
        given = names - {name for node in nodes for name in node.output}
        own = all(n.op_type == "Conv" and all(uses[name] == 1 for name in n.input[1:]) for n in (*writers, *readers))
        if writers and readers and own and not given:
            yield Channels(writers, readers)
