"""SimCLR's loss, its validation, and the sizes of the sets of views that it is given."""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from edge_app.inference.bundle import SLOTS
from edge_app.qa.metrics import Ranking
from edge_app.training.networks.loop import Point


def set_sizes(count: int, skew: float, rng: Generator) -> np.ndarray:
    """Returns `count` sizes from 1 to SLOTS, a size's share falling as its power `skew`.

    Their sum is fixed, so batches keep one shape.
    """
    shares = np.cumsum(np.arange(1, SLOTS + 1) ** -skew)
    return rng.permutation(1 + np.searchsorted(shares / shares[-1], (np.arange(count) + 0.5) / count))


def contrastive_loss(pairs: Tensor, temperature: float, handicap: Tensor | float = 0.0) -> Tensor:
    """Returns SimCLR's loss.

    `pairs` is subjects x 2 x features. Each vector has to pick out its partner among all the others. `handicap`,
    subjects x subjects, is added to the cosine between two subjects.
    """
    unit, count = F.normalize(pairs.float(), dim=2), len(pairs)
    cosines = torch.einsum("aif,bjf->iajb", unit, unit) + (handicap * (1 - torch.eye(count).to(unit)))[:, None]
    logits = (cosines.reshape(2 * count, -1) / temperature).fill_diagonal_(-torch.inf)
    return F.cross_entropy(logits, torch.arange(2 * count, device=unit.device).roll(count))


def validation_figures(pairs: Tensor, temperature: float) -> Point:
    unit = F.normalize(pairs.float(), dim=2).cpu().numpy()
    ranking = Ranking(1 - (unit[:, 0] @ unit[:, 1].T).ravel(), np.eye(len(unit)).ravel())
    return {
        "validation_loss": contrastive_loss(pairs, temperature).item(),
        "validation_auc": float(ranking.auc(np.ones((1, len(unit) ** 2)))[0]),
    }
