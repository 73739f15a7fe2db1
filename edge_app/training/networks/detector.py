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

from edge_app.common.settings import changed
from edge_app.frames.box import Box
from edge_app.frames.frame import Size
from edge_app.reid.tracking.detector import merge_cells
from edge_app.training.data.scenes import video_scene
from edge_app.training.data.stills import Still, placed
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

STRIDE = 16
WIDTH = 96
VALIDATION_BATCHES = 4
STILLS_AT_ONCE = 32
TEMPTING = 0.25  # the score of a false box that makes its still a hard negative
# Hard negatives are sought after this share of the steps. Later, the detector knows the training stills by heart.
FIRST_ROUND, HARD_REPEATS = 0.15, 2

Side = Annotated[int, Field(gt=0, multiple_of=2 * STRIDE)]


class DetectorRecipe(Schedule):
    steps: PositiveInt = 1000
    batch: PositiveInt = 24
    learning_rate: PositiveFloat = 3e-4
    validation: Annotated[float, Field(ge=0, le=0.5)] = 0.1  # the share of the procedures that is held out
    size: tuple[Side, Side] = (288, 224)  # for a detector that starts from the backbone
    phantom_walls: NonNegativeInt = 0


class DetectorNetwork(nn.Module):
    centres: Tensor

    def __init__(self, backbone: str, size: Size, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = Backbone(backbone, pretrained, stages=4)
        with torch.no_grad():
            *_, fine, coarse = self.backbone.eval()(torch.zeros(1, 64, 64, 3))
        self.size = size
        self.coarse = layer(coarse.shape[1], WIDTH, 3)
        self.fine = layer(fine.shape[1], WIDTH, 1)
        self.head = nn.Sequential(layer(WIDTH, WIDTH, 3), layer(WIDTH, WIDTH, 3))
        self.score = nn.Conv2d(WIDTH, 1, 1)
        self.reach = nn.Conv2d(WIDTH, 4, 1)
        self.score.state_dict()["bias"].fill_(-4.0)  # nearly every cell is plain wall
        x, y = torch.meshgrid(*(torch.arange(STRIDE / 2, side, STRIDE) for side in size), indexing="xy")
        self.register_buffer("centres", torch.stack([x, y], -1).reshape(1, -1, 2), persistent=False)

    def cells(self, maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Returns each cell's logit, and its box in the image's pixels."""
        *_, fine, coarse = maps
        features = self.head(self.fine(fine) + F.interpolate(self.coarse(coarse), scale_factor=2))
        reach = self.reach(features).float().flatten(2).transpose(1, 2).clamp(max=3).exp() * (2 * STRIDE)
        boxes = torch.cat([self.centres - reach[..., :2], self.centres + reach[..., 2:]], -1)
        return self.score(features).float().flatten(1), boxes

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        logits, boxes = self.cells(self.backbone(image))
        return logits.sigmoid(), boxes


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
        scenes = (video_scene(source, network.size, rng) for rng in rngs)
        return stacked((image, *_targets(boxes, centres)) for image, boxes in scenes)

    def loss_of(images: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
        with mixed_precision():
            logits, boxes = network.cells(network.backbone(images))
        return _loss(logits, boxes, truth, weights)

    fixed = [batch_of(held, np.random.default_rng(n).spawn(recipe.batch)) for n in range(VALIDATION_BATCHES) if held]

    def validate() -> Point:
        return {"validation_loss": float(np.mean([loss_of(*on_device(b)).item() for b in fixed]))} if fixed else {}

    def learn(source: list[Still], steps: int, path: Path) -> list[Point]:
        task = Task(lambda rng: batch_of(source, list(own_share(rng.spawn(recipe.batch)))), loss_of, validate, seed)
        return fit(network, task, changed(recipe, steps=steps), path)

    learn(stills, math.ceil(FIRST_ROUND * recipe.steps), checkpoint.with_stem("detector's first round"))
    return learn(stills + HARD_REPEATS * hard_negatives(network, stills), recipe.steps, checkpoint)


@torch.no_grad()
def hard_negatives(network: DetectorNetwork, stills: list[Still]) -> list[Still]:
    """Returns the stills in which the detector boxes something that is no polyp, such as stool, a bubble or a fold."""
    network.to(device()).eval()
    whole, hard = Box(0, 0, *network.size), []
    for start in range(0, len(stills), STILLS_AT_ONCE):
        part = stills[start : start + STILLS_AT_ONCE]
        images = np.stack([cv2.resize(still.image, network.size, interpolation=cv2.INTER_AREA) for still in part])
        scores, boxes = (output.cpu().numpy() for output in network(*on_device([images])))
        for still, own_scores, own_boxes in zip(part, scores, boxes, strict=True):
            polyps = placed(still.boxes, Box(0, 0, *still.image.shape[1::-1]), network.size)
            found = [detection.box.within(whole) for detection in merge_cells(own_boxes, own_scores, TEMPTING)]
            if any(all(box.iou(polyp) < 0.1 for polyp in polyps) for box in found):
                hard.append(still)
    return hard


def _targets(boxes: list[Box], centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns each cell's true box and weight.

    The cells in the middle of a polyp answer for it. Their weights keep large polyps from drowning small ones.
    """
    truth, weights = np.zeros((len(centres), 4), np.float32), np.zeros(len(centres), np.float32)
    for box in sorted(boxes, key=lambda box: -box.area):
        offsets = np.hypot(*((centres - box.centre) / (box.width / 2, box.height / 2)).T)
        chosen = offsets <= max(0.65, offsets.min())
        truth[chosen], weights[chosen] = box, chosen.sum() ** -0.5
    return truth, weights


def _loss(logits: Tensor, boxes: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    """Returns the loss, with generalised IoU for boxes.

    A score learns its box's IoU (quality focal loss), so the best box ranks first.
    """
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
