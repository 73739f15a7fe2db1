"""The tissue network: where the scope picture is, what of it nothing covers, and whether it shows a body's inside."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edge_app.inference.tissue import MEAN, SPREAD
from edge_app.training.networks.backbone import Backbone, layer
from edge_app.training.networks.loop import (
    Point,
    Schedule,
    Task,
    drawn_batches,
    fit,
    mixed_precision,
    on_device,
)
from edge_app.training.tissue.screens import Material, drawn_screen

WIDTH, FINE_WIDTH = 48, 24
VERDICT_WEIGHT = 0.25
SMOOTHING = 0.004  # it keeps the logits small enough for INT8 to tell them apart near 0


def normalised(images: Tensor) -> Tensor:
    """Scales the pixels by fixed amounts.

    The other networks divide by the mean colour, but a panel would change that, and colour tells a drape.
    """
    return (images.float() * (1 / SPREAD) - MEAN / SPREAD).permute(0, 3, 1, 2)


class TissueNetwork(nn.Module):
    def __init__(self, backbone: str, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = Backbone(backbone, pretrained, stages=4).requires_grad_(True)
        with torch.no_grad():
            finest, fine, middle, coarse = (m.shape[1] for m in self.backbone.eval()(torch.zeros(1, 64, 64, 3)))
        self.coarse = layer(coarse, WIDTH, 3)
        self.sideways = nn.ModuleList([layer(middle, WIDTH, 1), layer(fine, WIDTH, 1), layer(finest, FINE_WIDTH, 1)])
        self.upwards = nn.ModuleList(
            [layer(WIDTH, WIDTH, 3), layer(WIDTH, FINE_WIDTH, 3), layer(FINE_WIDTH, FINE_WIDTH // 2, 3)]
        )
        self.masks = nn.Conv2d(FINE_WIDTH // 2, 2, 1)
        self.verdicts = nn.Sequential(layer(coarse, coarse, 1), nn.Conv2d(coarse, 2, 1))

    def forward(self, screen: Tensor) -> tuple[Tensor, Tensor]:
        """Returns logits, as `Screen` has the truth. The masks have one for every four pixels each way."""
        masks, verdicts = self.maps(screen)
        return masks, _over_the_picture(verdicts, masks[:, :1].sigmoid())

    def maps(self, screen: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the same, but with the verdicts of each cell of 32 pixels."""
        *finer, coarse = self.backbone.maps(normalised(screen))
        features = self.coarse(coarse)
        for stage, sideways, upwards in zip(reversed(finer), self.sideways, self.upwards, strict=True):
            features = upwards(sideways(stage) + F.interpolate(features, scale_factor=2))
        return self.masks(features).float(), self.verdicts(coarse).float()


def _over_the_picture(verdicts: Tensor, picture: Tensor) -> Tensor:
    """Returns the cells' mean verdicts over the scope picture, so that neither a panel nor a second
    camera has a say.
    """
    shares = F.avg_pool2d(picture, picture.shape[2] // verdicts.shape[2]) + 1e-4
    return (verdicts * shares).mean((2, 3)) / shares.mean((2, 3))


def train_tissue(
    network: TissueNetwork, material: Material, schedule: Schedule, seed: int, checkpoint: Path
) -> list[Point]:
    batch_of = drawn_batches(partial(drawn_screen, material), schedule.batch)

    def loss_of(images: Tensor, masks: Tensor, weights: Tensor, verdicts: Tensor) -> Tensor:
        with mixed_precision():
            mask_logits, cells = network.maps(images)
        mask_logits = F.interpolate(mask_logits, masks.shape[2:], mode="bilinear")
        whole = _missed(_over_the_picture(cells, masks[:, :1].float()), verdicts, verdicts >= 0)
        # Every clear cell has to know by itself whether it is inside a body. That is a hundred lessons for each screen.
        clear = F.avg_pool2d(masks[:, 1].float(), 32)
        each = _missed(cells[:, 0], verdicts[:, 0, None, None].expand_as(clear), clear / clear.mean())
        return _missed(mask_logits, masks, weights) + VERDICT_WEIGHT * (whole + each)

    fixed = batch_of(np.random.default_rng(0))
    task = Task(batch_of, loss_of, lambda: {"validation_loss": loss_of(*on_device(fixed)).item()}, seed)
    return fit(network, task, schedule, checkpoint)


def _missed(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    wanted = truth.float().clamp(SMOOTHING, 1 - SMOOTHING)
    return F.binary_cross_entropy_with_logits(logits, wanted, weights.float())
