"""The detector: one score and one box for each 16-pixel cell, and how it is trained."""

import math
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from edge_app.frames.box import Box
from edge_app.frames.frame import Image, Size
from edge_app.training import augment
from edge_app.training.backbone import Backbone
from edge_app.training.loop import Batch, Point, Schedule, Task, fit, mixed_precision, on_device
from edge_app.training.processes import own_share
from edge_app.training.stills import Still

STRIDE = 16
WIDTH = 96
ELLIPSE = np.array([(math.cos(turn), math.sin(turn)) for turn in np.linspace(0, 2 * math.pi, 24, endpoint=False)])
VALIDATION_BATCHES = 4

Side = Annotated[int, Field(gt=0, multiple_of=2 * STRIDE)]


class DetectorRecipe(Schedule):
    steps: PositiveInt = 1000
    batch: PositiveInt = 24
    learning_rate: PositiveFloat = 3e-4
    validation: Annotated[float, Field(ge=0, le=0.5)] = 0.1  # the share of the procedures that is held out
    size: tuple[Side, Side] = (288, 224)  # for a detector that starts from the backbone
    phantom_walls: NonNegativeInt = 0


def _layer(inputs: int, kernel: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, WIDTH, kernel, padding=kernel // 2, bias=False), nn.BatchNorm2d(WIDTH), nn.ReLU()
    )


class DetectorNetwork(nn.Module):
    centres: Tensor

    def __init__(self, backbone: str, size: Size, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = Backbone(backbone, pretrained, stages=4)
        with torch.no_grad():
            *_, fine, coarse = maps = self.backbone.eval()(torch.zeros(1, 64, 64, 3))
        self.size = size
        self.coarse = _layer(coarse.shape[1], 3)
        self.fine = _layer(fine.shape[1], 1)
        self.head = nn.Sequential(_layer(WIDTH, 3), _layer(WIDTH, 3))
        self.score = nn.Conv2d(WIDTH, 1, 1)
        self.reach = nn.Conv2d(WIDTH, 4, 1)
        self.inside = nn.Linear(self.overall(maps).shape[1], 1).requires_grad_(False)  # fitted afterwards
        self.score.state_dict()["bias"].fill_(-4.0)  # nearly every cell is plain wall
        x, y = torch.meshgrid(*(torch.arange(STRIDE / 2, side, STRIDE) for side in size), indexing="xy")
        self.register_buffer("centres", torch.stack([x, y], -1).reshape(1, -1, 2), persistent=False)

    def cells(self, maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Each cell's logit, and its box in the image's pixels."""
        *_, fine, coarse = maps
        features = self.head(self.fine(fine) + F.interpolate(self.coarse(coarse), scale_factor=2))
        reach = self.reach(features).float().flatten(2).transpose(1, 2).clamp(max=3).exp() * (2 * STRIDE)
        boxes = torch.cat([self.centres - reach[..., :2], self.centres + reach[..., 2:]], -1)
        return self.score(features).float().flatten(1), boxes

    def overall(self, maps: list[Tensor]) -> Tensor:
        """What the picture as a whole looks like."""
        return torch.cat([stage.mean((2, 3)) for stage in maps], 1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        maps = self.backbone(image)
        logits, boxes = self.cells(maps)
        # Not as a linear layer, which would be quantised: the stages' means have very different ranges.
        inside = (self.overall(maps) * self.inside.weight).sum(1) + self.inside.bias
        return logits.sigmoid(), boxes, inside.sigmoid()


def train_detector(
    network: DetectorNetwork,
    stills: list[Still],
    held: list[Still],
    recipe: DetectorRecipe,
    seed: int,
    checkpoint: Path,
) -> list[Point]:
    centres = network.centres[0].cpu().numpy()

    def batch_of(source: list[Still], rngs: list[Generator]) -> Batch:
        scenes = (scene(source, network.size, rng) for rng in rngs)
        return [
            np.stack(part)
            for part in zip(*((image, *_targets(boxes, centres)) for image, boxes in scenes), strict=True)
        ]

    def loss_of(images: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
        with mixed_precision():
            logits, boxes = network.cells(network.backbone(images))
        return _loss(logits, boxes, truth, weights)

    fixed = [batch_of(held, np.random.default_rng(n).spawn(recipe.batch)) for n in range(VALIDATION_BATCHES) if held]

    def validate() -> Point:
        return {"validation_loss": float(np.mean([loss_of(*on_device(b)).item() for b in fixed]))} if fixed else {}

    task = Task(lambda rng: batch_of(stills, list(own_share(rng.spawn(recipe.batch)))), loss_of, validate, seed)
    return fit(network, task, recipe, checkpoint)


def scene(stills: list[Still], size: Size, rng: Generator, mosaics: float = 0.25) -> tuple[Image, list[Box]]:
    """One still, or four in a mosaic: stills are close-ups, and in video most polyps are small."""
    whole = Box(0, 0, *size)
    tiles = [whole]
    if rng.random() < mosaics:
        x, y = (round(side * rng.uniform(0.35, 0.65)) for side in size)
        tiles = [Box(0, 0, x, y), Box(x, 0, size[0], y), Box(0, y, x, size[1]), Box(x, y, *size)]
    image, boxes = np.empty((size[1], size[0], 3), np.uint8), []
    for tile in tiles:
        image[tile.slices()], found = _posed(stills[rng.integers(len(stills))], tile, rng)
        boxes += found
    augment.add_glints(image, rng)
    return augment.soften(augment.relight(image, rng, tint=0.06, saturation=1.5), rng, 1.6), boxes


def _posed(still: Still, tile: Box, rng: Generator) -> tuple[Image, list[Box]]:
    source, target = np.array(still.image.shape[1::-1]), np.array([tile.width, tile.height])
    turn = 90 * rng.integers(4) + (rng.uniform(-45, 45) if rng.random() < 0.3 else 0)
    mirror = np.diag([rng.choice([-1, 1]), 1])
    pose = augment.rotation(turn) @ mirror @ augment.slant(rng, 1.25) * 1.1 * augment.factor(rng, 1.45)
    linear = np.diag(target) @ pose @ np.diag(1 / source)
    shift = target * (0.5 + rng.uniform(-0.15, 0.15, 2)) - linear @ source / 2
    image = still.image if tile.width > 0.5 * source[0] else cv2.blur(still.image, (2, 2))
    boxes = []
    for box in filter(lambda box: box.area, still.boxes):
        # Polyps are round: turning the box's corners would inflate it.
        points = (box.centre + ELLIPSE * (box.width / 2, box.height / 2)) @ linear.T + shift + tile[:2]
        moved = Box(*points.min(0), *points.max(0))
        if moved.within(tile).area > 0.2 * moved.area:
            boxes.append(moved.within(tile))
    return cv2.warpAffine(image, np.column_stack([linear, shift]), (int(tile.width), int(tile.height))), boxes


def _targets(boxes: list[Box], centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells in the middle of a polyp answer for it. Their weights keep large polyps from drowning small ones."""
    truth, weights = np.zeros((len(centres), 4), np.float32), np.zeros(len(centres), np.float32)
    for box in sorted(boxes, key=lambda box: -box.area):
        offsets = np.hypot(*((centres - box.centre) / (box.width / 2, box.height / 2)).T)
        chosen = offsets <= max(0.65, offsets.min())
        truth[chosen], weights[chosen] = box, chosen.sum() ** -0.5
    return truth, weights


def _loss(logits: Tensor, boxes: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    """Generalised IoU for boxes. A score learns its box's IoU (quality focal loss), so the best box ranks first."""
    on_polyp = weights > 0
    found, wanted, weight = boxes[on_polyp], truth[on_polyp], weights[on_polyp]

    def area(low: Tensor, high: Tensor) -> Tensor:
        return (high[:, 2:] - low[:, :2]).clamp(min=0).prod(1)

    shared = area(torch.maximum(found, wanted), torch.minimum(found, wanted))
    union = area(found, found) + area(wanted, wanted) - shared
    hull = area(torch.minimum(found, wanted), torch.maximum(found, wanted))
    box_loss = (weight * (2 - shared / union - union / hull)).sum()
    quality = torch.zeros_like(logits).masked_scatter(on_polyp, (shared / union).detach())
    missed = F.binary_cross_entropy_with_logits(logits, quality, reduction="none") * (logits.sigmoid() - quality) ** 2
    score_loss = (missed * torch.where(on_polyp, 3 * weights, 1.0)).sum()
    return (score_loss + 3 * box_loss) / weight.sum().clamp(min=1)
