"""The small-print network: it finds the lettering that is too fine for the tissue network's view of the whole screen.

It looks at each stored image itself, at that image's own size. Text is a local matter, so it learns from small crops.
"""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor, nn

from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.frames.host import decode_image, encode_image
from edge_app.training.networks.backbone import layer
from edge_app.training.networks.loop import Point, Schedule, Task, drawn_batches, fit, on_device
from edge_app.training.tissue import lettering
from edge_app.training.tissue.network import normalised
from edge_app.training.tissue.pictures import close_up
from edge_app.training.tissue.screens import Material

WIDTH, HEIGHT = 128, 80  # of a crop
HEIGHTS = 5.0, 36.0  # of its lines
LEAK_WEIGHT = 3


class SmallPrintNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(layer(3, 16, 3, 2), layer(16, 24, 3, 2), layer(24, 32, 3, 2), layer(32, 32, 3))
        self.coarse = nn.Sequential(layer(32, 48, 3, 2), layer(48, 48, 3), layer(48, 32, 3))
        self.head = nn.Sequential(layer(32, 24, 3), nn.Conv2d(24, 1, 1))

    def forward(self, pixels: Tensor) -> Tensor:
        """Returns the logit that there is no lettering, for every eight pixels each way. Sides are multiples of 16."""
        fine = self.fine(pixels)
        return self.head(fine + F.interpolate(self.coarse(fine), scale_factor=2))


def lettered_crop(material: Material, rng: Generator) -> tuple[Image, Image]:
    """Returns a crop of tissue, with a mask that is true where lettering covers it."""
    image, covered = close_up(material.stills, (WIDTH, HEIGHT), rng), np.zeros((HEIGHT, WIDTH), np.uint8)
    if rng.random() < 0.55:
        lettering.write(image, covered, Box(-20, 0, WIDTH - 25, HEIGHT - 10), material.fonts, rng, HEIGHTS)
    if rng.random() < 0.3:  # a small polyp's view is enlarged
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.1))
    if rng.random() < 0.4:
        image = decode_image(encode_image(image, int(rng.integers(45, 95))))
    return image, covered > 0


def train_small_print(
    network: SmallPrintNetwork, material: Material, schedule: Schedule, seed: int, checkpoint: Path
) -> list[Point]:
    batch_of = drawn_batches(partial(lettered_crop, material), schedule.batch)

    def loss_of(images: Tensor, covered: Tensor) -> Tensor:
        logits = F.interpolate(network(normalised(images)), covered.shape[1:], mode="bilinear")[:, 0]
        return F.binary_cross_entropy_with_logits(logits, (~covered).float(), 1.0 + (LEAK_WEIGHT - 1) * covered)

    fixed = batch_of(np.random.default_rng(0))
    task = Task(batch_of, loss_of, lambda: {"validation_loss": loss_of(*on_device(fixed)).item()}, seed)
    return fit(network, task, schedule, checkpoint)
