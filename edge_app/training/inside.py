"""Teaches the detector to tell the inside of a body from the room, from the features that it already computes."""

from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field, PositiveFloat, PositiveInt
from sklearn.linear_model import LogisticRegression

from edge_app.common.files import beside
from edge_app.common.settings import Settings
from edge_app.common.tables import read_table
from edge_app.frames.box import Box
from edge_app.frames.frame import Image, Size
from edge_app.frames.host import read_image
from edge_app.training import augment
from edge_app.training.detector import DetectorNetwork
from edge_app.training.loop import device
from edge_app.training.stills import Still, jpeg_of, still_of

BATCH = 25
# Narrow-band light has no red: the screen shows the sensor's green as red, and its blue as green and blue.
NARROW_BAND = np.array([[0.25, 0.8, 0.0], [0.1, 0.2, 0.8], [0.05, 0.1, 0.8]])
BARS = np.array([[(1, 1, 1), (1, 1, 0), (0, 1, 1), (0, 1, 0), (1, 0, 1), (1, 0, 0), (0, 0, 1), (0, 0, 0)]], np.uint8)


class InsideRecipe(Settings):
    # Classes of the labelled photographs, each with how often it is drawn.
    inside: dict[str, PositiveInt] = Field(default={"inside": 1})
    outside: dict[str, PositiveInt] = Field(default={"outside": 1})
    samples: PositiveInt = 6000  # of each kind
    freedom: PositiveFloat = 0.3  # the logistic regression's C


def load_photographs(labels: Path, classes: dict[str, int]) -> list[Still]:
    """Each photograph whole, and cut to whatever would be taken for a scope picture in it."""
    stills = []
    for _, row in read_table(labels, ("file", "class", "split")):
        if row["split"] == "train" and row["class"] in classes:
            image = read_image(beside(labels, row["file"]))
            stills += [Still(jpeg_of(image), []), still_of(image, [])] * classes[row["class"]]
    return stills


@torch.no_grad()
def fit_inside(network: DetectorNetwork, inside: list[Still], outside: list[Still], recipe: InsideRecipe) -> None:
    rng, batches = np.random.default_rng(0), -(-recipe.samples // BATCH)
    bars = [cv2.resize(BARS * np.uint8(level), (320, 240), interpolation=cv2.INTER_NEAREST) for level in (191, 255)]
    outside = outside + [still_of(image, []) for image in bars] * (1 + len(outside) // 100)
    parts = []
    for stills in (inside, outside):
        for _ in range(batches):
            images = [_sample(stills, network.size, stills is inside, rng) for _ in range(BATCH)]
            parts.append(network.overall(network.backbone(torch.from_numpy(np.stack(images)).to(device()))).cpu())
    features = torch.cat(parts).numpy()
    # The floor keeps a nearly dead channel from magnifying INT8's rounding.
    mean, spread = features.mean(0), features.std(0) + 0.3 * features.std(0).mean()
    is_inside = np.arange(len(features)) < len(features) / 2
    model = LogisticRegression(C=recipe.freedom, max_iter=1000).fit((features - mean) / spread, is_inside)
    network.inside.weight.copy_(torch.from_numpy(model.coef_ / spread))
    network.inside.bias.copy_(torch.from_numpy(model.intercept_ - model.coef_ @ (mean / spread)))


def _sample(stills: list[Still], size: Size, inside: bool, rng: Generator) -> Image:
    """Both kinds are framed alike and are as coarse as each other, or that would give the answer away."""
    image = stills[rng.integers(len(stills))].image
    rows, columns = image.shape[:2]
    share = rng.uniform(0.55, 1) if rng.random() < 0.7 else 1.0
    left, top = rng.uniform(0, 1 - share, 2) * (columns, rows)
    part = image[Box.from_size(left, top, share * columns, share * rows).slices()]
    scale = min(1.0, rng.uniform(130, 400) / max(part.shape))
    part = cv2.resize(part, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    image = cv2.resize(np.rot90(part, int(rng.integers(4))), size, interpolation=cv2.INTER_CUBIC)
    if rng.random() < 0.7:
        image = augment.soften(augment.relight(image, rng, tint=0.06, saturation=1.5), rng, 1.6)
    if inside:
        image = _hard_to_recognise(image, rng)
    if rng.random() < 0.6:
        down, across = np.abs(np.indices(size[::-1]).T / size[::-1] - 0.5).T
        image[(across + down > rng.uniform(0.72, 0.92)) if rng.random() < 0.7 else (np.hypot(across, down) > 0.55)] = 0
    return image


def _hard_to_recognise(image: Image, rng: Generator) -> Image:
    kind = rng.random()
    if kind < 0.2:  # each maker mixes it differently
        return cv2.transform(image, (NARROW_BAND + rng.uniform(-0.25, 0.2, (3, 3))).clip(0))
    if kind < 0.28:  # a red-out: the lens against the wall
        return augment.relight(cv2.GaussianBlur(image, (0, 0), rng.uniform(4, 25)), rng, tint=0.1, saturation=1.8)
    if kind < 0.36:  # water on the lens
        places = np.indices(image.shape[1::-1], np.float32).T + 5 * augment.smooth_field(rng, image.shape, 14, 2)
        bent = cv2.remap(image, places, None, cv2.INTER_LINEAR)
        return cv2.convertScaleAbs(cv2.GaussianBlur(bent, (0, 0), rng.uniform(1, 3)), alpha=0.75, beta=40)
    return image
