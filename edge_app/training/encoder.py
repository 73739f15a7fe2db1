"""The frame encoder: a CNN trained by SimCLR, then whitened against what differs between views of one polyp."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from edge_app.training.backbone import Backbone
from edge_app.training.loop import DEVICE, Schedule, fit, mixed_precision
from edge_app.training.simclr import contrastive_loss, set_sizes
from edge_app.training.views import Subject, Subjects, halves, view

FEATURES = 256
SET_SKEW = 2.0  # a view costs a pass through the CNN, so most sets are small


class EncoderRecipe(Schedule):
    side: PositiveInt = 128
    context: PositiveFloat = 1.5
    temperature: PositiveFloat = 0.07
    decoys: NonNegativeFloat = 0.5


class EncoderNetwork(nn.Module):
    def __init__(self, backbone: str, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = Backbone(backbone, pretrained, stages=5)
        with torch.no_grad():
            width = self.eval().pooled(torch.zeros(1, 64, 64, 3)).shape[1]
        self.projection = nn.Sequential(nn.BatchNorm1d(width), nn.Linear(width, FEATURES))  # for the loss alone
        self.whiten = nn.Linear(width, FEATURES).requires_grad_(False)

    def pooled(self, views: Tensor) -> Tensor:
        return self.backbone(views)[-1].float().mean((2, 3))

    def forward(self, view: Tensor) -> Tensor:
        return self.whiten(self.pooled(view))


def train_encoder(network: EncoderNetwork, subjects: Subjects, recipe: EncoderRecipe, checkpoint: Path) -> None:
    def loss_of(rng: Generator) -> Tensor:
        drawn = halves(subjects.draw(recipe.batch, rng), rng)
        sizes = set_sizes(len(drawn), SET_SKEW, rng)
        views = [
            view(part, recipe.side, recipe.context, rng)
            for part, size in zip(drawn, sizes, strict=True)
            for _ in range(size)
        ]
        with mixed_precision():
            pooled = network.pooled(torch.from_numpy(np.stack(views)).to(DEVICE))
        sets = torch.stack([part.mean(0) for part in pooled.split(sizes.tolist())])
        return contrastive_loss(network.projection(sets), recipe.temperature)

    fit(network, loss_of, recipe, checkpoint)


@torch.no_grad()
def pooled_views(network: EncoderNetwork, subjects: list[Subject], recipe: EncoderRecipe, count: int) -> Tensor:
    """Subjects x views x features, before whitening."""
    rng = np.random.default_rng(recipe.seed)
    parts = []
    for start in range(0, len(subjects), 16):
        views = [view(s, recipe.side, recipe.context, rng) for s in subjects[start : start + 16] for _ in range(count)]
        with mixed_precision():
            parts.append(network.pooled(torch.from_numpy(np.stack(views)).to(DEVICE)))
    return torch.cat(parts).unflatten(0, (len(subjects), count))


@torch.no_grad()
def fit_whitening(network: EncoderNetwork, pooled: Tensor, shrinkage: float) -> None:
    """`shrinkage` is added to each variance, in mean variances. Centring would draw neighbours together."""
    within = (pooled - pooled.mean(1, keepdim=True)).flatten(0, 1).double()
    variances, axes = torch.linalg.eigh(within.T @ within / len(within))
    sphere = axes / (variances + shrinkage * variances.mean()).sqrt()
    whitened = pooled.flatten(0, 1).double() @ sphere
    strongest = torch.linalg.eigh(whitened.T @ whitened)[1][:, -FEATURES:]
    # Turned at random, the features share one range, which INT8 needs. Cosines do not change.
    turn = torch.linalg.qr(torch.randn(FEATURES, FEATURES, generator=torch.Generator().manual_seed(0)))[0]
    weight = sphere @ strongest @ turn.to(sphere) / (whitened @ strongest).std()
    network.whiten.weight.copy_(weight.T)
    network.whiten.bias.zero_()
