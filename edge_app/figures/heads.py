"""The small networks that ship with the toolkit, and the folder that holds them. Using one needs only numpy."""

import io
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edge_app.common.errors import InputError
from edge_app.common.files import write_whole

SHIPPED = Path(__file__).with_name("shipped")
FORMAT = 1


@dataclass(frozen=True)
class Head:
    """Linear layers with a ReLU between them. Each matrix has its biases as a last row."""

    layers: list[np.ndarray]
    fingerprint: np.ndarray | None = None  # what its backbone makes of a test pattern

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """Returns the logits for each row of `inputs`."""
        for depth, layer in enumerate(self.layers):
            inputs = (np.maximum(inputs, 0) if depth else inputs) @ layer[:-1] + layer[-1]
        return inputs

    def standardising(self, mean: np.ndarray, spread: np.ndarray) -> "Head":
        """Returns a head for raw inputs, where this one takes them less `mean` and over `spread`."""
        weights = self.layers[0][:-1] / spread[:, None]
        return replace(self, layers=[np.vstack([weights, self.layers[0][-1] - mean @ weights]), *self.layers[1:]])

    def save(self, folder: Path, name: str) -> None:
        arrays = {f"layer{depth}": layer.astype(np.float32) for depth, layer in enumerate(self.layers)}
        if self.fingerprint is not None:
            arrays["witness"] = self.fingerprint
        np.savez_compressed(content := io.BytesIO(), allow_pickle=False, format=FORMAT, **arrays)
        write_whole(folder / f"{name}.npz", content.getvalue())


def load_head(folder: Path | None, name: str) -> Head:
    path = (folder or SHIPPED) / f"{name}.npz"
    try:
        with np.load(path) as arrays:
            if arrays["format"] != FORMAT:
                raise InputError(f"{path} is from another version. Make it again with 'polyp-reid figures train'.")
            depths = range(sum(key.startswith("layer") for key in arrays))
            return Head([arrays[f"layer{depth}"] for depth in depths], arrays.get("witness"))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is missing or damaged. Give a folder that 'figures train' wrote.") from error
