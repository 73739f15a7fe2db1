"""From a torch network to an FP32 ONNX graph."""

import onnx
import torch
from torch import nn

from edge_app.inference.runner import Tensors

OPSET = 18  # TensorRT 10.3 reads it, and it has LayerNormalization


def export(network: nn.Module, example: Tensors, outputs: list[str], any_size: bool = False) -> onnx.ModelProto:
    """Returns a network as ONNX.

    With `any_size`, the one input is an image, channels first, whose sides are any multiples of 16.
    """
    sides = {2: 16 * torch.export.Dim("rows"), 3: 16 * torch.export.Dim("columns")}
    program = torch.onnx.export(
        network.cpu().eval(),
        tuple(map(torch.from_numpy, example.values())),
        input_names=list(example),
        output_names=outputs,
        opset_version=OPSET,
        dynamo=True,
        dynamic_shapes=(sides,) if any_size else None,
        verbose=False,
    )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter notes each node's source line, with the paths of the machine that ran it.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]
    return model
