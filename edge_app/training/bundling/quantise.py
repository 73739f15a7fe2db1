"""One calibration, two placements of Q/DQ: TensorRT and ONNX Runtime want the nodes in different places."""

from typing import Literal

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationMethod, QDQQuantizer, QuantType
from onnxruntime.quantization.calibrate import TensorsData

from edge_app.inference.runner import Tensors
from edge_app.training.bundling.probe import session_of
from edge_app.training.bundling.ranges import Ranges

LAYERS, BETWEEN_CONVOLUTIONS = ["Conv", "Gemm"], ["Add", "Relu", "Resize"]
LOSS_SAMPLES = 12
# Weights of half the range cannot saturate x86's quick kernels, so ONNX Runtime uses those even without VNNI.
FULL_STEPS, QUICK_STEPS = 127, 64


def quantise(
    model: onnx.ModelProto,
    ranges: Ranges,
    placement: Literal["cpu", "tensorrt"],
    only: str | None = None,
    steps: int = FULL_STEPS,
) -> onnx.ModelProto:
    """Returns the graph in INT8: all of it, or `only` one layer. Its weights take `steps` each side of 0."""
    if placement == "tensorrt":
        # Signed and symmetric, on the inputs of layers only, with float biases: its parser rejects anything else.
        kinds, activations = LAYERS, QuantType.QInt8
        options = {"ActivationSymmetric": True, "QuantizeBias": False, "AddQDQPairToWeight": True}
        float_outputs = kinds
    else:
        # Its integer convolutions need their outputs quantised too, and whatever lies between them.
        kinds, activations = [*LAYERS, *BETWEEN_CONVOLUTIONS], QuantType.QUInt8
        options, float_outputs = {}, ["Gemm"]
    bounds = {name: tuple(np.array(bound, np.float32) for bound in pair) for name, pair in ranges.items()}
    quantiser = QDQQuantizer(
        onnx.shape_inference.infer_shapes(model),
        per_channel=True,
        reduce_range=steps == QUICK_STEPS,
        weight_qType=QuantType.QInt8,
        activation_qType=activations,
        tensors_range=TensorsData(CalibrationMethod.MinMax, bounds),
        nodes_to_quantize=[only] if only else _integer_nodes(model),
        nodes_to_exclude=[],
        op_types_to_quantize=kinds,
        extra_options={**options, "OpTypesToExcludeOutputQuantization": float_outputs},
    )
    return quantiser.quantize_model()


def layer_losses(
    model: onnx.ModelProto, corrected: onnx.ModelProto, ranges: Ranges, samples: list[Tensors]
) -> dict[str, float]:
    """Returns how far the first output moves, as a share of its length, with one layer alone in INT8.

    The worst come first.
    """

    def outputs(graph: onnx.ModelProto) -> np.ndarray:
        session = session_of(graph)
        return np.array([session.run(None, sample)[0] for sample in samples[:LOSS_SAMPLES]])

    exact, losses = outputs(model), {}
    for node in model.graph.node:
        if node.op_type in LAYERS:
            (trial := onnx.ModelProto()).CopyFrom(model)
            for own, other in zip(trial.graph.initializer, corrected.graph.initializer, strict=True):
                if own.name in node.input:
                    own.CopyFrom(other)
            moved = outputs(quantise(trial, ranges, "tensorrt", only=node.name)) - exact
            losses[node.input[1].removesuffix(".weight")] = float(np.linalg.norm(moved) / np.linalg.norm(exact))
    return dict(sorted(losses.items(), key=lambda layer: -layer[1]))


def _integer_nodes(model: onnx.ModelProto) -> list[str]:
    """Layers with weights, and what joins convolutions. Normalisation, attention and box decoding stay float."""
    weights = {tensor.name for tensor in model.graph.initializer}
    names = []
    maps: set[str] = set()
    for node in model.graph.node:
        inputs = set(node.input) - weights - {""}
        if node.op_type == "Conv" or (node.op_type in BETWEEN_CONVOLUTIONS and inputs <= maps):
            names.append(node.name)
            maps.update(node.output)
        elif node.op_type == "Gemm":
            names.append(node.name)
    return names
