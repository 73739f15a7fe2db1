"""Rounding a layer's weights shifts its outputs, most where its inputs are far from 0. Its bias can take that back."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import onnx
from onnx import numpy_helper

from edge_app.inference.runner import Tensors
from edge_app.training.bundling.probe import activations


def corrected_biases(model: onnx.ModelProto, samples: Sequence[Tensors], steps: int) -> onnx.ModelProto:
    """Returns a copy with corrected biases. It is only right once its weights take `steps` each side of 0."""
    (corrected := onnx.ModelProto()).CopyFrom(model)
    tensors = {tensor.name: tensor for tensor in corrected.graph.initializer}
    layers = [node for node in corrected.graph.node if node.op_type == "Conv" and len(node.input) == 3]
    wanted, means = {layer.input[0] for layer in layers}, defaultdict[str, np.ndarray](lambda: np.zeros(1))
    for name, values in activations(model, samples):
        if name in wanted:
            means[name] = means[name] + values.mean((0, 2, 3)) / len(samples)
    for layer in layers:
        weights, bias = (numpy_helper.to_array(tensors[name]) for name in layer.input[1:])
        step = np.abs(weights).max((1, 2, 3), keepdims=True) / steps + 1e-30
        lost, mean = (weights - step * np.round(weights / step)).sum((2, 3)), means[layer.input[0]]
        shift = lost[:, 0] * mean if weights.shape[1] == 1 else lost @ mean
        tensors[layer.input[2]].CopyFrom(numpy_helper.from_array((bias + shift).astype(np.float32), layer.input[2]))
    return corrected
