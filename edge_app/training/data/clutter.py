"""What gets between the scope and the wall, drawn over a training image: instruments, lettering, bubbles and stool.

Few training stills show any of it, and video is full of it. Each function paints in place. Those that hide the
tissue return a mask that is 255 where they do.
"""

import math
import string
from collections.abc import Callable, Iterable

import cv2
import numpy as np
from numpy.random import Generator

from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.training.data import augment

SHEATHS = (235, 235, 230), (225, 205, 185), (150, 150, 150), (35, 35, 40), (50, 90, 190), (60, 160, 160), (90, 170, 90)
TEXT_COLOURS = (
    (255, 255, 255),
    (200, 200, 200),
    (60, 230, 60),
    (240, 230, 60),
    (230, 30, 30),
    (60, 200, 240),
    (10, 10, 10),
)
STOOL = (190, 150, 40), (150, 110, 30), (215, 185, 90), (110, 80, 30), (160, 150, 50)
CHARACTERS = list(string.ascii_uppercase + 3 * string.digits + "  :/")


def some(image: Image, kinds: Iterable[tuple[Callable[[Image, Generator], Image], float]], rng: Generator) -> Image:
    """Draws each of `kinds` with its chance."""
    hidden = np.zeros(image.shape[:2], np.uint8)
    for draw, chance in kinds:
        if rng.random() < chance:
            hidden |= draw(image, rng)
    return hidden


def instrument(image: Image, rng: Generator, reach: float = 1) -> Image:
    """Draws a sheath that reaches in from the edge, and narrows as it leaves the lens.

    Half of them have a snare's loop. `reach` enlarges it, for an image that shows only a part of the picture.
    """
    size, side = np.array(image.shape[1::-1]), min(image.shape[:2])
    tip, (along, across) = size * rng.uniform(0.25, 0.75, 2), augment.rotation(rng.uniform(0, 360))
    base, radius = tip - along * side, reach * side * rng.uniform(0.03, 0.09)
    colour = np.array(SHEATHS[rng.integers(len(SHEATHS))]) * rng.uniform(0.6, 1.25) + rng.normal(0, 8, 3)
    paint, hidden = image.copy(), np.zeros(image.shape[:2], np.uint8)
    widening, shine, shading = rng.uniform(1, 3.5), rng.uniform(-0.3, 0.3), rng.uniform(0, 1.3)
    # Ever narrower and brighter strips make it look round.
    for width, light in ((1, 0.6), (0.85, 0.8), (0.6, 1), (0.12, rng.uniform(1, 1.8))):
        near, far = (
            np.outer(shine * (1 - width) + np.array([-width, width]), across * radius * k) for k in (widening, 1)
        )
        corners = np.concatenate([base + near, tip + far[::-1]]).astype(np.int32)
        cv2.fillConvexPoly(paint, corners, (colour * light**shading).clip(0, 255).tolist())
        cv2.fillConvexPoly(hidden, corners, (255,))
    if rng.random() < 0.5:
        length, turn = side * rng.uniform(0.2, 0.6), math.degrees(math.atan2(along[1], along[0]))
        loop = (tip + along * length / 2).tolist(), (length, length * rng.uniform(0.3, 0.8)), turn
        wire, thickness = np.array(SHEATHS[rng.integers(len(SHEATHS))]) * rng.uniform(0.4, 1), int(rng.integers(1, 6))
        cv2.ellipse(paint, loop, wire.tolist(), thickness)
        cv2.ellipse(hidden, loop, (255,), thickness)
    _blend(image, cv2.GaussianBlur(paint, (0, 0), rng.uniform(0.5, 2)), hidden, rng.uniform(0.7, 1.3))
    return hidden


def lettering(image: Image, rng: Generator) -> Image:
    hidden, scale = np.zeros(image.shape[:2], np.uint8), rng.uniform(0.3, 1.1)
    left, top = (image.shape[1::-1] * rng.uniform(0, 0.8, 2)).astype(int).tolist()
    font, thickness = int(rng.integers(5)), int(rng.integers(1, int(2 + 3 * scale)))
    for line in range(rng.integers(1, 4)):
        text = "".join(rng.choice(CHARACTERS, rng.integers(3, 12)))
        cv2.putText(hidden, text, (left, top + round(32 * scale * line)), font, scale, (255,), thickness)
    image[hidden > 127] = TEXT_COLOURS[rng.integers(len(TEXT_COLOURS))]
    return hidden


def bubbles(image: Image, rng: Generator) -> Image:
    """Draws a cluster of bubbles. Each has a pale rim and a glint, and shows the wall through it."""
    paint = cv2.convertScaleAbs(image, alpha=rng.uniform(0.8, 1.1), beta=10)
    hidden = np.zeros(image.shape[:2], np.uint8)
    side, cluster = min(image.shape[:2]), image.shape[1::-1] * rng.uniform(0.1, 0.9, 2)
    for centre in rng.normal(cluster, 0.08 * side, (rng.integers(1, 14), 2)):
        radius = round(0.03 * side * augment.factor(rng, 3))
        cv2.circle(hidden, centre.astype(int).tolist(), radius + 1, (255,), -1)
        cv2.circle(paint, centre.astype(int).tolist(), radius, (235, 215, 190), 1, cv2.LINE_AA)
        glint = centre + rng.normal(0, 0.3 * radius, 2)
        cv2.circle(paint, glint.astype(int).tolist(), max(radius // 5, 1), (255, 255, 255), -1, cv2.LINE_AA)
    _blend(image, paint, hidden, rng.uniform(0.6, 1))
    return hidden


def stool(image: Image, rng: Generator) -> Image:
    """Draws a ragged, mottled, yellow or brown lump, lit like the wall under it."""
    centre = image.shape[1::-1] * rng.uniform(0.1, 0.9, 2)
    radius = 0.08 * min(image.shape[:2]) * augment.factor(rng, 2.2)
    turns = np.linspace(0, 2 * math.pi, 14, endpoint=False)
    outline = np.column_stack([np.cos(turns), np.sin(turns)]) * radius * rng.uniform(0.7, 1.2, (len(turns), 1))
    hidden = np.zeros(image.shape[:2], np.uint8)
    cv2.fillPoly(hidden, [(outline @ augment.slant(rng, 2.5) + centre).astype(np.int32)], (255,))
    light = (
        cv2.blur(image[..., 0], (15, 15)) / np.float32(190) * (1 + 0.12 * augment.smooth_field(rng, image.shape, 30))
    )
    colour = np.array(STOOL[rng.integers(len(STOOL))]) + rng.normal(0, 8, 3)
    paint = cv2.merge([cv2.convertScaleAbs(light, alpha=level) for level in colour.tolist()])
    _blend(image, paint, hidden, rng.uniform(0.7, 1.2))
    return hidden


def dye(image: Image, polyp: Box, rng: Generator) -> None:
    """Draws a blue cushion, injected under a polyp to lift it. It hides nothing."""
    centre = polyp.centre + rng.normal(0, 0.4 * polyp.long_side, 2)
    axes = polyp.long_side * rng.uniform(0.8, 2, 2)
    cushion = np.zeros(image.shape[:2], np.uint8)
    cv2.ellipse(cushion, (centre.tolist(), axes.tolist(), rng.uniform(0, 180)), (255,), -1)
    blue = np.outer(np.array((0.75, 1, 1)) + rng.normal(0, 0.08, 3), (0.35, 0.4, 0.25))
    _blend(image, cv2.transform(image, blue), cv2.blur(cushion, (25, 25)), rng.uniform(0.6, 1))


def _blend(image: Image, paint: Image, hidden: Image, opacity: float) -> None:
    share = cv2.blur(hidden, (3, 3)) * np.float32(min(opacity, 1) / 255)
    image[:] = cv2.blendLinear(paint, image, share, 1 - share)
