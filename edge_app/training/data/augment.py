"""What differs between two looks at one place: the scope's pose, its light, focus and video processor."""

import math

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_app.frames.frame import Image

Matrix = NDArray[np.float64]
LEVELS = np.linspace(0, 1, 256)[:, None]


def factor(rng: Generator, most: float) -> float:
    """Returns a random factor between 1 / most and most, as often above 1 as below."""
    return float(most ** rng.uniform(-1, 1))


def rotation(degrees: float) -> Matrix:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def slant(rng: Generator, most: float) -> Matrix:
    """Returns a stretch along any direction, as a wall seen at an angle."""
    axis, stretch = rotation(rng.uniform(0, 180)), math.sqrt(factor(rng, most))
    return axis @ np.diag([stretch, 1 / stretch]) @ axis.T


def smooth_field(rng: Generator, image_shape: tuple[int, ...], cells: int, channels: int = 1) -> NDArray[np.float32]:
    coarse = rng.standard_normal((cells, cells, channels), np.float32)
    return np.asarray(cv2.resize(coarse, (image_shape[1], image_shape[0]), interpolation=cv2.INTER_CUBIC), np.float32)


def relight(image: Image, rng: Generator, tint: float, saturation: float) -> Image:
    """Returns the image with uneven light, exposure, gamma, white balance and saturation."""
    grey = np.full((3, 3), 1 / 3)
    colours = (grey + factor(rng, saturation) * (np.eye(3) - grey)) * (1 + rng.normal(0, tint, (3, 1)))
    light = (smooth_field(rng, image.shape, 3) * (128 * rng.uniform(0, 0.25)) + 128).clip(40, 255).astype(np.uint8)
    lit = cv2.multiply(cv2.transform(image, colours), cv2.merge([light] * 3), scale=rng.uniform(0.6, 1.15) / 128)
    return cv2.LUT(lit, (255 * LEVELS ** factor(rng, 1.35)).astype(np.uint8))


def add_glints(image: Image, rng: Generator) -> None:
    for _ in range(rng.integers(0, 3)):
        patch = rng.uniform(0.1, 0.9, 2) * image.shape[1::-1]
        for x, y in rng.normal(patch, 7, (rng.integers(1, 5), 2)):
            axes = rng.uniform(1, 4), rng.uniform(1, 9)
            cv2.ellipse(image, ((x, y), axes, rng.uniform(0, 180)), (245, 240, 235), -1, cv2.LINE_AA)


def soften(image: Image, rng: Generator, most: float) -> Image:
    """Returns the image out of focus, smeared by motion, or edge-enhanced by the processor."""
    kind = rng.random()
    if kind < 0.4:
        return cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, most))
    if kind < 0.55:
        return smear(image, rng, 3)
    if kind < 0.65:
        return cv2.addWeighted(image, 1.7, cv2.GaussianBlur(image, (0, 0), 1.5), -0.7, 0)
    return image


def smear(image: Image, rng: Generator, most: int) -> Image:
    """Blurs the image as if the scope had moved during the exposure, by up to `most` pixels each way."""
    path = np.zeros((2 * most + 1, 2 * most + 1), np.float32)
    x, y = rng.integers(-most, most + 1, 2).tolist()
    cv2.line(path, (most - x, most - y), (most + x, most + y), (1,))
    return cv2.filter2D(image, -1, path / path.sum())


def shadow(image: Image, rng: Generator) -> Image:
    """Relights the image as when a near fold takes the light, and the exposure follows it: that part glares, and the
    rest goes dark.
    """
    light = np.exp(rng.uniform(0.3, 0.8) * smooth_field(rng, image.shape, 3) - 0.35).clip(0.15, 1.6)
    return cv2.multiply(image, cv2.merge([(128 * light).astype(np.uint8)] * 3), scale=1 / 128)
