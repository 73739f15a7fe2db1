"""Finds the range that each activation is given in INT8."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import onnx

from edge_app.inference.runner import Tensors
from edge_app.training.bundling.probe import activations

Ranges = dict[str, tuple[float, float]]

VALUES_PER_SAMPLE = 1024
LEVELS = 140  # near the 127 that TensorRT has for what is never negative. The CPU gains from the finer steps too


def find_ranges(model: onnx.ModelProto, samples: Iterable[Tensors]) -> Ranges:
    """Returns, for each tensor, the range with the least squared error.

    Min-max would waste most levels on a few outliers.
    """
    rng, seen = np.random.default_rng(0), defaultdict(list)
    for name, values in activations(model, samples):
        seen[name].append(values.ravel()[rng.integers(values.size, size=VALUES_PER_SAMPLE)])
    return {name: _best_range(np.concatenate(parts)) for name, parts in seen.items()}


def _best_range(values: np.ndarray) -> tuple[float, float]:
    least, most = min(float(values.min()), 0.0), max(float(values.max()), 1e-6)

    def error(bounds: tuple[float, float]) -> float:
        low, high = bounds
        return float(np.square(values - values.clip(low, high)).mean()) + ((high - low) / LEVELS) ** 2 / 12

    shares = np.geomspace(0.1, 1, 24).tolist()
    high = min(((least, most * share) for share in shares), key=error)[1]
    return min(((least * share, high) for share in shares), key=error)
