"""The patch network: a descriptor for each patch of a wide view, and whether that patch shows tissue.

A large transformer's features tell walls apart well, but it is thirty times too slow, and loses its way when the
scope rolls. So this small CNN learns to give those features from any angle, and under any light.
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from edge_app.inference.bundle import PATCH_SIDE
from edge_app.training.data.stills import Still
from edge_app.training.data.wide_views import example
from edge_app.training.networks.backbone import Backbone, layer
from edge_app.training.networks.loop import (
    Batch,
    Point,
    Schedule,
    Task,
    device,
    fit,
    mixed_precision,
    on_device,
    stacked,
)
from edge_app.training.networks.processes import own_share
from edge_app.training.networks.teacher import Teacher, whitening

WIDTH, DESCRIPTOR = 128, 128
TISSUE_WEIGHT = 0.2
TEMPERATURE = 0.1
SAME_SPOT, OTHER_SPOT = 0.09, 0.25  # in the teacher's image, which is 2 wide: about 0.7 and 2 patches
WHITENING_BATCHES = 16


class PatchRecipe(Schedule):
    steps: PositiveInt = 400
    batch: PositiveInt = 12  # stretches of wall, with two views at each
    learning_rate: PositiveFloat = 7e-4
    side: Annotated[int, Field(gt=0, multiple_of=2 * PATCH_SIDE)] = 256  # of the tower's wide view
    teacher: str = "vit_small_patch14_dinov2.lvd142m"
    teacher_blocks: PositiveInt = 6
    pairing: NonNegativeFloat = 0.05  # the weight of a patch having to find itself in the other view


class PatchNetwork(nn.Module):
    def __init__(self, backbone: str, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = Backbone(backbone, pretrained, stages=4).requires_grad_(True)
        with torch.no_grad():
            *_, fine, middle, coarse = self.backbone.eval()(torch.zeros(1, 64, 64, 3))
        self.fine = layer(fine.shape[1], WIDTH, 3, stride=2)
        self.middle = layer(middle.shape[1], WIDTH, 1)
        self.coarse = layer(coarse.shape[1], WIDTH, 1)
        self.head = layer(WIDTH, 2 * WIDTH, 3)
        self.describe = nn.Conv2d(2 * WIDTH, DESCRIPTOR, 1)
        self.tissue = nn.Conv2d(2 * WIDTH, 1, 1)

    def forward(self, view: Tensor) -> tuple[Tensor, Tensor]:
        """Descriptors and logits, both views x rows x columns, the first with a last axis of DESCRIPTOR."""
        *_, fine, middle, coarse = self.backbone(view)
        features = self.head(self.fine(fine) + self.middle(middle) + F.interpolate(self.coarse(coarse), scale_factor=2))
        return self.describe(features).float().permute(0, 2, 3, 1), self.tissue(features).float()[:, 0]


def train_patches(
    network: PatchNetwork, stills: list[Still], held: list[Still], recipe: PatchRecipe, seed: int, checkpoint: Path
) -> list[Point]:
    def batch_of(source: list[Still], rngs: list[Generator]) -> Batch:
        examples = (example(source[rng.integers(len(source))], recipe.side, rng) for rng in rngs)
        return stacked(examples)

    def fixed(source: list[Still], number: int) -> list[Tensor]:
        return on_device(batch_of(source, np.random.default_rng(number).spawn(recipe.batch)))

    teacher = Teacher(recipe.teacher, recipe.teacher_blocks).to(device())

    @torch.no_grad()
    def taught(clean: Tensor, places: Tensor) -> Tensor:
        """Returns the teacher's features at each patch of each view."""
        with mixed_precision():
            maps = teacher(clean)
        found = F.grid_sample(maps.float(), places.flatten(1, 2), padding_mode="border", align_corners=False)
        return found.permute(0, 2, 3, 1).unflatten(1, (2, -1))

    def described(views: Tensor) -> list[Tensor]:
        with mixed_precision():
            return [output.unflatten(0, (-1, 2)) for output in network(views.flatten(0, 1))]

    def loss_of(clean: Tensor, views: Tensor, places: Tensor, tissue: Tensor) -> Tensor:
        descriptors, logits = described(views)
        known = tissue & (places.abs() < 1).all(-1)
        unlike = ((1 - F.cosine_similarity(descriptors, taught(clean, places), -1)) * known).sum() / (known.sum() + 1)
        unpaired = _pairing_loss(*(part.flatten(2, 3) for part in (descriptors, places, tissue)))
        mistaken = F.binary_cross_entropy_with_logits(logits, tissue.float())
        return unlike + recipe.pairing * unpaired + TISSUE_WEIGHT * mistaken

    samples, validation = [fixed(stills, number) for number in range(WHITENING_BATCHES)], fixed(held, 0)
    features = torch.cat([taught(clean, places)[tissue] for clean, _, places, tissue in samples])
    teacher.whiten = whitening(features, DESCRIPTOR).to(device())
    task = Task(
        lambda rng: batch_of(stills, list(own_share(rng.spawn(recipe.batch)))),
        loss_of,
        lambda: {"validation_loss": loss_of(*validation).item()},
        seed,
    )
    curves = fit(network, task, recipe, checkpoint)
    with torch.no_grad():
        _whiten(network, torch.cat([described(views)[0][tissue] for _, views, _, tissue in samples]))
    return curves


def _pairing_loss(descriptors: Tensor, places: Tensor, tissue: Tensor) -> Tensor:
    """Each patch of the first view has to pick out its own spot, in the second view and in another stretch's."""
    first, second = F.normalize(descriptors, dim=-1).unbind(1)
    apart = torch.cdist(places[:, 0], places[:, 1]).masked_fill(~tissue[:, 1, None], torch.inf)
    nearest, partner = apart.min(2)
    beside = (apart < OTHER_SPOT) & (apart > nearest[..., None])  # too near the spot to count as wrong
    cosines = torch.cat([(first @ second.mT).masked_fill(beside, -1), first @ second.roll(1, 0).mT], 2)
    paired = tissue[:, 0] & (nearest < SAME_SPOT)
    return (F.cross_entropy(cosines.mT / TEMPERATURE, partner, reduction="none") * paired).sum() / (paired.sum() + 1)


def _whiten(network: PatchNetwork, descriptors: Tensor) -> None:
    """Whitens the descriptors.

    The student gives the teacher's easy axes more strongly than the rest, and look-alikes share those.
    """
    sphere, last = whitening(descriptors, DESCRIPTOR).to(device()), network.describe.state_dict()
    last["bias"].copy_(sphere(last["bias"]))
    last["weight"].copy_((sphere.weight @ last["weight"].flatten(1))[..., None, None])
