"""SimCLR's loss, and the sizes of the sets of views that it is given."""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from edge_app.inference.bundle import SLOTS


def set_sizes(count: int, skew: float, rng: Generator) -> np.ndarray:
    """1 to SLOTS views, a size's share falling as its power `skew`. Their sum is fixed, so batches keep one shape."""
    shares = np.cumsum(np.arange(1, SLOTS + 1) ** -skew)
    return rng.permutation(1 + np.searchsorted(shares / shares[-1], (np.arange(count) + 0.5) / count))


def contrastive_loss(vectors: Tensor, temperature: float) -> Tensor:
    """Each vector of the first half has to pick out its partner in the second, and the other way round."""
    unit = F.normalize(vectors.float())
    logits = (unit @ unit.T / temperature).fill_diagonal_(-torch.inf)
    return F.cross_entropy(logits, torch.arange(len(unit), device=unit.device).roll(len(unit) // 2))
