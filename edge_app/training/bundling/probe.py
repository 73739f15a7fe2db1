"""Shows what goes on inside a graph."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import onnx
import onnxruntime

from edge_app.inference.cpu import session_options
from edge_app.inference.runner import Tensors


def session_of(model: onnx.ModelProto) -> Any:
    return onnxruntime.InferenceSession(model.SerializeToString(), session_options(), ["CPUExecutionProvider"])


def activations(model: onnx.ModelProto, samples: Iterable[Tensors]) -> Iterator[tuple[str, np.ndarray]]:
    """Returns each float tensor that the graph computes, by name, sample after sample."""
    probed = onnx.shape_inference.infer_shapes(model)
    graph = probed.graph
    made = {name for node in graph.node for name in node.output} - {output.name for output in graph.output}
    graph.output.extend(
        value
        for value in graph.value_info
        if value.name in made and value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT
    )
    session = session_of(probed)
    for sample in samples:
        yield from zip((output.name for output in graph.output), session.run(None, sample), strict=True)
