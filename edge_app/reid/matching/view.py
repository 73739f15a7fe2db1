"""One view of a polyp: what a single frame shows of it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.reid.matching.wide_view import WideView

Vector = NDArray[np.float32]  # of length 1, so that 1 - a @ b is the cosine distance


@dataclass(eq=False)
class View:
    time: float
    box: Box
    sharpness: float
    features: Vector
    mucosa: Vector | None = None  # the features of a plain patch in the same frame
    clarity: float = 1.0  # judged once it is kept
    wide: WideView | None = None
    image: Image | None = None  # for the record, where the frame may be stored
    id: int | None = None  # once the record has it


def unit(vector: np.ndarray) -> Vector:
    return np.asarray(vector / np.linalg.norm(vector), np.float32)
