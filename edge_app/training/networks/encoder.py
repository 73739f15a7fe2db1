"""The frame encoder: a CNN trained by SimCLR, then whitened against what differs between views of one polyp."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated
from zlib import crc32

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from edge_app.inference.bundle import SLOTS
from edge_app.training.data.batches import Subject, Subjects, stretches
from edge_app.training.data.views import obscure, views
from edge_app.training.networks.backbone import Backbone
from edge_app.training.networks.loop import Batch, Point, Schedule, Task, device, fit, mixed_precision
from edge_app.training.networks.processes import gathered, own_share
from edge_app.training.networks.simclr import contrastive_loss, set_sizes, validation_figures

FEATURES = 256
STRIDE = 32
SET_SKEW = 2.0  # a view costs a pass through the CNN, so most sets are small
VALIDATION_SUBJECTS = 256
VIEWS_AT_ONCE = 64


class EncoderRecipe(Schedule):
    steps: PositiveInt = 1000
    batch: Annotated[int, Field(ge=2)] = 96
    learning_rate: PositiveFloat = 3e-4
    side: Annotated[int, Field(gt=0, multiple_of=STRIDE)] = 128
    context: PositiveFloat = 1.25  # a view's side, in long sides of the box
    training_context: PositiveFloat = 1.5
    temperature: PositiveFloat = 0.07
    decoys: Annotated[float, Field(ge=0, le=1)] = 0.5  # the chance that a polyp brings one
    handicap: NonNegativeFloat = 0.1  # added to the cosine between two subjects of one procedure
    obscured: Annotated[float, Field(ge=0, le=1)] = 0.0  # the share of the views that are made poor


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


def render(subjects: Sequence[Subject], sizes: np.ndarray, recipe: EncoderRecipe, rng: Generator) -> np.ndarray:
    """Returns two sets of views for each subject, one from each stretch. `sizes` is subjects x 2."""
    return np.stack(
        [
            obscure(view, rng) if rng.random() < recipe.obscured else view
            for subject, counts in zip(subjects, sizes, strict=True)
            for shots, count in zip(stretches(subject, rng), counts, strict=True)
            for view in views(shots, count, recipe.side, recipe.training_context, rng)
        ]
    )


def draw_batch(subjects: Subjects, recipe: EncoderRecipe, rng: Generator) -> Batch:
    own = own_share(subjects.draw(recipe.batch, rng))
    sizes = set_sizes(2 * len(own), SET_SKEW, rng)
    procedures = np.array([crc32(subject.segment.procedure.encode()) for subject in own])
    return render(own, sizes.reshape(-1, 2), recipe, rng), sizes, procedures


def train_encoder(
    network: EncoderNetwork, subjects: Subjects, held: Subjects, recipe: EncoderRecipe, seed: int, checkpoint: Path
) -> list[Point]:
    def loss_of(images: Tensor, sizes: Tensor, procedures: Tensor) -> Tensor:
        with mixed_precision():
            pooled = network.pooled(images)
        sets = network.projection(torch.stack([part.mean(0) for part in pooled.split(sizes.tolist())]))
        procedures = gathered(procedures)
        rivals = procedures[:, None] == procedures
        return contrastive_loss(gathered(sets.unflatten(0, (-1, 2))), recipe.temperature, recipe.handicap * rivals)

    rng = np.random.default_rng(0)
    chosen = held.draw(VALIDATION_SUBJECTS, rng)
    fixed = render(chosen, np.ones((len(chosen), 2), int), recipe, rng)

    def validate() -> Point:
        return validation_figures(network.projection(_pooled(network, fixed)).unflatten(0, (-1, 2)), recipe.temperature)

    return fit(
        network, Task(lambda rng: draw_batch(subjects, recipe, rng), loss_of, validate, seed), recipe, checkpoint
    )


def pooled_sets(network: EncoderNetwork, subjects: list[Subject], recipe: EncoderRecipe, rng: Generator) -> Tensor:
    """Subjects x 2 x SLOTS x features, before whitening."""
    rendered = (render([subject], np.full((1, 2), SLOTS), recipe, rng) for subject in subjects)
    return torch.stack([_pooled(network, images).unflatten(0, (2, SLOTS)) for images in rendered]).cpu()


@torch.no_grad()
def _pooled(network: EncoderNetwork, images: np.ndarray) -> Tensor:
    with mixed_precision():
        return torch.cat([network.pooled(part.to(device())) for part in torch.from_numpy(images).split(VIEWS_AT_ONCE)])


@torch.no_grad()
def fit_whitening(network: EncoderNetwork, pooled: Tensor, shrinkage: float) -> None:
    """Sets the encoder's last layer.

    `pooled` is subjects x views x features. `shrinkage` is added to each variance, in mean variances. Centring would
    draw neighbours together.
    """
    within = (pooled - pooled.mean(1, keepdim=True)).flatten(0, 1)
    variances, axes = torch.linalg.eigh((within.T @ within).double() / len(within))
    sphere = (axes / (variances + shrinkage * variances.mean()).sqrt()).float()
    whitened = pooled.flatten(0, 1) @ sphere
    strongest = torch.linalg.eigh((whitened.T @ whitened).double())[1][:, -FEATURES:].float()
    # Turned at random, the features share one range, which INT8 needs. Cosines do not change.
    turn = torch.linalg.qr(torch.randn(FEATURES, FEATURES, generator=torch.Generator().manual_seed(0)))[0]
    network.whiten.weight.copy_((sphere @ strongest @ turn / (whitened @ strongest).std()).T)
    network.whiten.bias.zero_()
