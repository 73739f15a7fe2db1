"""Drawn tower screens: a scope's picture among panels, insets and lettering, with the truth for every pixel."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edge_app.frames.box import Box
from edge_app.frames.frame import Image, Size
from edge_app.frames.host import decode_image, encode_image
from edge_app.inference.tissue import TISSUE_SIZE
from edge_app.reid.scope.picture import DARK
from edge_app.training.data import augment
from edge_app.training.data.stills import Still
from edge_app.training.tissue import lettering
from edge_app.training.tissue.pictures import in_a_patient, out_of_a_patient, photograph

WIDTH, HEIGHT = TISSUE_SIZE
SCREEN = Box(0, 0, WIDTH, HEIGHT)
INSIDE = 0.6  # the share of the screens that show a patient's inside
RIM = np.ones((7, 7), np.uint8)
LEAK_WEIGHT = 5  # of a pixel that could name the patient, against one of tissue


class Material(NamedTuple):
    stills: list[Still]
    photographs: list[Still]  # of anything else
    fonts: list[Path]


class Screen(NamedTuple):
    image: Image
    masks: Image  # 2 x rows x columns, 0 or 1: the scope picture, and what of it nothing covers
    weights: Image  # the same shape: how much each pixel counts, and 0 where its truth is not known
    verdicts: np.ndarray  # inside a body, and mucosa positively seen


def drawn_screen(material: Material, rng: Generator) -> Screen:
    place = _place(rng)
    size = int(place.width), int(place.height)
    inside = rng.random() < INSIDE
    shown = in_a_patient(material.stills, size, rng) if inside else out_of_a_patient(material.photographs, size, rng)
    image = _panels(material, inside, rng)
    picture, unknown, covered = (np.zeros((HEIGHT, WIDTH), np.uint8) for _ in range(3))
    window = _window(size, rng)
    share = cv2.blur(cv2.bitwise_and(window, shown.lit), (int(rng.choice([1, 1, 2, 3, 5])),) * 2) / np.float32(255)
    if rng.random() < 0.6:  # the corners beside the picture are black, whatever colour the panel has
        image[place.slices()] = 0
    image[place.slices()] = cv2.blendLinear(shown.image, image[place.slices()].copy(), share, 1 - share)
    picture[place.slices()], unknown[place.slices()] = share > 0.5, shown.unknown & window

    for _ in range(rng.choice(3, p=(0.55, 0.37, 0.08))):
        _inset(image, covered, _over_an_edge(place, rng), material, rng)
    for _ in range(rng.choice(4, p=(0.35, 0.35, 0.2, 0.1))):
        lettering.write(image, covered, place, material.fonts, rng)
    if rng.random() < 0.3:
        image = decode_image(encode_image(image, int(rng.integers(45, 95))))

    # Black that borders the picture gives nothing away, so the mask may err on that side.
    brightest = cv2.max(image[..., 0], cv2.max(image[..., 1], image[..., 2]))
    clear = (picture | (cv2.dilate(picture, RIM) & (brightest <= DARK))) & (covered == 0)
    known = (unknown == 0).view(np.uint8)
    telling = (covered > 0) | ((picture == 0) & (brightest > DARK))
    weights = known, np.maximum(telling * np.uint8(LEAK_WEIGHT), known) * inside  # outside, nothing is stored anyway
    return Screen(image, np.stack([picture, clear]), np.stack(weights), np.float32([shown.inside, shown.mucosa]))


def _place(rng: Generator) -> Box:
    if rng.random() < 0.2:
        return SCREEN
    height = HEIGHT if rng.random() < 0.4 else round(HEIGHT * rng.triangular(0.45, 0.97, 1))
    width = min(round(height * rng.uniform(1, 1.9)), WIDTH)
    left = (WIDTH - width) * rng.choice([0, 0.5, 1, rng.random(), rng.random()])
    return Box.from_size(round(left), int(rng.integers(HEIGHT - height + 1)), width, height)


def _window(size: Size, rng: Generator) -> Image:
    """Returns the scope's field of view: a rectangle, an octagon or a cut circle."""
    across, down = np.abs(np.linspace(-1, 1, size[0]))[None], np.abs(np.linspace(-1, 1, size[1]))[:, None]
    kind = rng.random()
    if kind < 0.45:
        window = across + down < rng.uniform(1.45, 1.9)
    else:
        window = (across / rng.uniform(1, 1.2)) ** 2 + (down / rng.uniform(1, 1.4)) ** 2 < (1 if kind < 0.7 else 9)
    return window.view(np.uint8) * np.uint8(255)


def _panels(material: Material, inside: bool, rng: Generator) -> Image:
    """Draws all that lies behind and beside the picture."""
    image, kind = np.zeros((HEIGHT, WIDTH, 3), np.uint8), rng.random()
    if kind >= 0.4:  # the others stay black
        image[:] = rng.integers(30) if kind < 0.6 else _colour(rng)
    unseen = np.zeros((HEIGHT, WIDTH), np.uint8)
    if inside and kind > 0.93:
        image = photograph(material.photographs, TISSUE_SIZE, rng)
    for _ in range(rng.integers(4)):
        size, (x, y) = (rng.uniform(25, 150), rng.uniform(20, 100)), rng.random(2) * TISSUE_SIZE
        _inset(image, unseen, Box.around(x, y, *size), material, rng)
    for _ in range(rng.integers(5)):
        lettering.write(image, unseen, SCREEN, material.fonts, rng)
    return image


def _colour(rng: Generator) -> np.ndarray:
    """Returns a random colour. A third of them could be tissue's."""
    return rng.uniform((150, 60, 50), (240, 160, 140)) if rng.random() < 0.3 else rng.uniform(0, 255, 3)


def _over_an_edge(picture: Box, rng: Generator) -> Box:
    height = picture.height * rng.uniform(0.12, 0.48)
    size = np.array([height * 1.2 * augment.factor(rng, 1.6), height])
    corner = rng.integers(2, size=2)
    where = corner if rng.random() < 0.65 else rng.random(2)
    centre = picture[:2] + where * (picture.width, picture.height) + (0.5 - where) * size * rng.uniform(0, 1.3, 2)
    return Box.around(*centre, *size)


def _inset(image: Image, covered: Image, box: Box, material: Material, rng: Generator) -> None:
    """Draws a second camera, a scope's guide, a kept still or a plain box."""
    box = Box(*map(round, box.within(SCREEN)))
    if min(box.width, box.height) < 6:
        return
    size, kind, part = (int(box.width), int(box.height)), rng.random(), image[box.slices()]
    if kind < 0.6:
        source = photograph(material.photographs, (2 * size[0], 2 * size[1]), rng)
        part[:] = augment.relight(cv2.resize(source, size), rng, tint=0.1, saturation=1.3)
    elif kind < 0.72:
        part[:] = cv2.resize(material.stills[rng.integers(len(material.stills))].image, size)
    else:
        part[:] = _colour(rng) if kind < 0.92 else 0
        if rng.random() < 0.6:
            lettering.write(part, np.zeros(size[::-1], np.uint8), Box(0, 0, *size), material.fonts, rng)
    if rng.random() < 0.3:
        cv2.rectangle(part, (0, 0), (size[0] - 1, size[1] - 1), _colour(rng).tolist())
    covered[Box(box.x0 - 1, box.y0 - 1, box.x1 + 1, box.y1 + 1).slices()] = 255
