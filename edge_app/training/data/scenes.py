"""What the detector learns from: stills, posed anew and then spoilt as video is."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from edge_app.frames.box import Box
from edge_app.frames.frame import Image, Size
from edge_app.training.data import augment, clutter
from edge_app.training.data.stills import Still

ELLIPSE = np.array([(math.cos(turn), math.sin(turn)) for turn in np.linspace(0, 2 * math.pi, 24, endpoint=False)])
CLUTTER = (clutter.stool, 0.2), (clutter.bubbles, 0.1), (clutter.instrument, 0.2), (clutter.lettering, 0.1)
MOST_HIDDEN = 0.75  # of a polyp's box


def video_scene(stills: list[Still], size: Size, rng: Generator) -> tuple[Image, list[Box]]:
    """Returns a `scene` with what stills lack, since people choose them for being clear: dye, clutter, shadow and
    motion.
    """
    image, boxes = scene(stills, size, rng)
    if boxes and rng.random() < 0.08:
        clutter.dye(image, boxes[0], rng)
    hidden = clutter.some(image, CLUTTER, rng)
    if rng.random() < 0.25:
        image = augment.shadow(image, rng)
    if rng.random() < 0.2:
        image = augment.smear(image, rng, 8)
    return image, [box for box in boxes if np.count_nonzero(hidden[box.slices()]) <= MOST_HIDDEN * box.area]


def scene(stills: list[Still], size: Size, rng: Generator, mosaics: float = 0.25) -> tuple[Image, list[Box]]:
    """Returns one posed still with its boxes, or a mosaic of four.

    Stills are close-ups, and in video most polyps are small.
    """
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
    if still.boxes and rng.random() < 0.15:
        # A polyp that slips out of view: its middle goes to one of the picture's edges.
        linear, edge = 1.3 * linear, rng.uniform(0.1, 0.9, 2)  # nearer, or half the picture would be black
        edge[rng.integers(2)] = rng.integers(2) + rng.normal(0, 0.05)
        shift = target * edge - linear @ still.boxes[0].centre
    image = still.image if tile.width > 0.5 * source[0] else cv2.blur(still.image, (2, 2))
    boxes = []
    for box in filter(lambda box: box.area, still.boxes):
        # Polyps are round: turning the box's corners would inflate it.
        points = (box.centre + ELLIPSE * (box.width / 2, box.height / 2)) @ linear.T + shift + tile[:2]
        moved = Box(*points.min(0), *points.max(0))
        if moved.within(tile).area > 0.2 * moved.area:
            boxes.append(moved.within(tile))
    return cv2.warpAffine(image, np.column_stack([linear, shift]), (int(tile.width), int(tile.height))), boxes
