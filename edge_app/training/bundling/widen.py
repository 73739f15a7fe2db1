"""Lays a CPU graph's first convolution out so that ONNX Runtime's quick kernel takes it. The outputs do not change.

That kernel wants input channels in fours, and RGB has three. Four pixels side by side make twelve, and give two of
the output's pixels. With the channels last, as ONNX Runtime keeps them, regrouping pixels costs nothing.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def widen_stem(model: onnx.ModelProto, rows: int) -> None:
    """Rewrites the graph's first convolution. `rows` are those of the input image."""
    graph = model.graph
    makers = {name: node for node in graph.node for name in node.output}
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    stem = next(node for node in graph.node if node.op_type == "Conv")
    pixels, weights, bias = (makers[name] for name in stem.input)  # each a DequantizeLinear
    quantised = next(node for node in graph.node if stem.output[0] in node.input).output[0]

    narrow = numpy_helper.to_array(tensors[weights.input[0]])
    wide = np.zeros((2, len(narrow), 3, 8, 3), np.int8)  # output pixel, channel, row, column of two groups, colour
    wide[0, :, :, 3:6] = wide[1, :, :, 5:8] = narrow.transpose(0, 2, 3, 1)
    changed = {name: np.tile(numpy_helper.to_array(tensors[name]), 2) for name in (*weights.input[1:], *bias.input)}
    changed[weights.input[0]] = wide.reshape(-1, 3, 2, 12).transpose(0, 3, 1, 2)
    for name, values in changed.items():
        tensors[name].CopyFrom(numpy_helper.from_array(values, name))
    shaping = {"kernel_shape": (3, 2), "strides": (2, 1), "pads": (1, 1, 1, 0)}
    del stem.attribute[:], graph.value_info[:]
    stem.attribute.extend(helper.make_attribute(*setting) for setting in shaping.items())

    _regroup(graph, pixels.input[0], (1, rows, -1, 12))
    _regroup(graph, quantised, (1, rows // 2, -1, len(narrow)))


def _regroup(graph: onnx.GraphProto, name: str, shape: tuple[int, ...]) -> None:
    """Inserts a reshape, so that from here on the tensor `name` has this shape when its channels are put last."""
    place, maker = next((place, node) for place, node in enumerate(graph.node) if name in node.output)
    maker.output[0] = f"{name}.made"
    graph.initializer.append(numpy_helper.from_array(np.array(shape, np.int64), f"{name}.shape"))
    steps = [
        helper.make_node("Transpose", [f"{name}.made"], [f"{name}.last"], perm=(0, 2, 3, 1)),
        helper.make_node("Reshape", [f"{name}.last", f"{name}.shape"], [f"{name}.regrouped"]),
        helper.make_node("Transpose", [f"{name}.regrouped"], [name], perm=(0, 3, 1, 2)),
    ]
    for step in reversed(steps):
        graph.node.insert(place + 1, step)
