"""The fusion transformer: from the cached features of 1 to 8 views, in any order, to one embedding."""

from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from edge_app.inference.bundle import SLOTS
from edge_app.training.networks.encoder import FEATURES
from edge_app.training.networks.loop import Batch, Point, Schedule, Task, fit, on_device
from edge_app.training.networks.simclr import contrastive_loss, set_sizes, validation_figures

WIDTH, HEADS, DEPTH = 128, 4, 2
MASKED = -1e4  # not infinity, which turns into NaN in half precision


class FusionRecipe(Schedule):
    steps: PositiveInt = 300
    batch: PositiveInt = 192
    learning_rate: PositiveFloat = 5e-4
    temperature: PositiveFloat = 0.07
    # The encoder has met every training polyp, so the transformer would overfit if it could move far from the views.
    restraint: NonNegativeFloat = 1.0
    # The share of poor views in its sets. Weighing those down is what a transformer can do and a mean cannot.
    obscured: Annotated[float, Field(ge=0, le=1)] = 0.35


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        # ONNX Runtime keeps to its integer kernel only if the input is a plain matrix.
        return super().forward(input.flatten(0, -2)).unflatten(0, input.shape[:-1])


class Block(nn.Module):
    """A transformer block.

    It is written out, so that the exported graph holds plain linear layers, which both back ends run in INT8.
    """

    def __init__(self) -> None:
        super().__init__()
        self.ask = nn.Sequential(nn.LayerNorm(WIDTH), Linear(WIDTH, 3 * WIDTH))
        self.mix = Linear(WIDTH, WIDTH)
        self.feed = nn.Sequential(nn.LayerNorm(WIDTH), Linear(WIDTH, 2 * WIDTH), nn.ReLU(), Linear(2 * WIDTH, WIDTH))

    def forward(self, tokens: Tensor, bias: Tensor) -> Tensor:
        query, key, value = (part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in self.ask(tokens).chunk(3, 2))
        attention = (query @ key.mT * (WIDTH // HEADS) ** -0.5 + bias[:, None, None]).softmax(-1)
        tokens = tokens + self.mix((attention @ value).transpose(1, 2).flatten(2))
        return tokens + self.feed(tokens)


class FusionNetwork(nn.Module):
    """The transformer weighs the views against each other, and its CLS token corrects their weighted mean."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = Linear(FEATURES, WIDTH)
        self.cls = nn.Parameter(0.02 * torch.randn(1, 1, WIDTH))
        self.blocks = nn.ModuleList(Block() for _ in range(DEPTH))
        self.norm = nn.LayerNorm(WIDTH)
        self.weigh, self.correct = Linear(WIDTH, 1), Linear(WIDTH, FEATURES)
        for parameter in (*self.weigh.parameters(), *self.correct.parameters()):
            nn.init.zeros_(parameter)  # it starts as the plain mean

    def parts(self, slots: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        bias = (1 - mask) * MASKED
        tokens = torch.cat([self.cls.expand(len(slots), -1, -1), self.embed(slots * FEATURES**0.5)], 1)
        for block in self.blocks:
            tokens = block(tokens, F.pad(bias, (1, 0)))
        tokens = self.norm(tokens)
        weights = (self.weigh(tokens[:, 1:]) + bias[..., None]).softmax(1)
        return F.normalize((weights * slots).sum(1)), self.correct(tokens[:, 0]) / FEATURES**0.5

    def forward(self, slots: Tensor, mask: Tensor) -> Tensor:
        mean, correction = self.parts(slots, mask)
        return mean + correction


def draw_sets(features: Tensor, rng: Generator) -> Batch:
    """Slots and masks for two sets of each subject. `features` is subjects x 2 x SLOTS x FEATURES."""
    slots = features[:, :, rng.permutation(SLOTS).tolist()].flatten(0, 1)
    mask = torch.from_numpy(np.arange(SLOTS) < set_sizes(len(slots), 0.5, rng)[:, None]).to(slots)
    return slots * mask[..., None], mask


def train_fusion(
    network: FusionNetwork, batches: list[Tensor], held: Tensor, recipe: FusionRecipe, seed: int, checkpoint: Path
) -> list[Point]:
    """Trains the transformer on features that the frozen encoder has made.

    It is so small that every process does the whole of it.
    """

    def loss_of(slots: Tensor, mask: Tensor) -> Tensor:
        mean, correction = network.parts(slots, mask)
        fused, moved = mean + correction, correction.square().sum(1).mean()
        # Centred for the loss, or the transformer would learn to centre, which draws a patient's polyps together.
        return (
            contrastive_loss((fused - fused.mean(0)).unflatten(0, (-1, 2)), recipe.temperature)
            + recipe.restraint * moved
        )

    def validate() -> Point:
        fused = network(*on_device(draw_sets(held, np.random.default_rng(0))))
        return validation_figures((fused - fused.mean(0)).unflatten(0, (-1, 2)), recipe.temperature)

    task = Task(lambda rng: draw_sets(batches[rng.integers(len(batches))], rng), loss_of, validate, seed)
    return fit(network, task, recipe, checkpoint)
