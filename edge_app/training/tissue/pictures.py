"""What a scope shows, in a patient and out of one."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edge_app.frames.box import Box
from edge_app.frames.frame import Image, Size
from edge_app.reid.scope.picture import outline
from edge_app.training.data import augment, clutter
from edge_app.training.data.stills import Still

# Narrow-band light has no red: the screen shows the sensor's green as red, and its blue as green and blue.
NARROW_BAND = np.array([[0.25, 0.8, 0.0], [0.1, 0.2, 0.8], [0.05, 0.1, 0.8]])
BARS = np.array([[(1, 1, 1), (1, 1, 0), (0, 1, 1), (0, 1, 0), (1, 0, 1), (1, 0, 0), (0, 0, 1), (0, 0, 0)]], np.uint8)
CLOTHS = (60, 110, 190), (90, 160, 200), (70, 150, 130), (235, 230, 220), (230, 200, 170), (150, 120, 200)
WARM_LIGHT = (1.15, 0.8, 0.6)
CLUTTER = (clutter.stool, 0.1), (clutter.bubbles, 0.1), (clutter.instrument, 0.2)
LETTERED = 0.38  # the share of a still, from its left, in which towers' own lettering and insets may lie
FEATURELESS, DETAILED = 0.0045, 0.009  # of `_detail`. In between, a picture is taught neither way
UNKNOWN = -1.0


class Shown(NamedTuple):
    image: Image
    lit: Image  # 255 but for the black beyond the source's own rim
    unknown: Image  # 255 where the source may have lettering of its own
    inside: float
    mucosa: float  # 0, 1 or UNKNOWN


def close_up(stills: list[Still], size: Size, rng: Generator) -> Image:
    """Returns a small part of a still, as a stored view may show it: from half of the still's scale to three times."""
    source = stills[rng.integers(len(stills))].image
    source = source[:, round(LETTERED * source.shape[1]) :]
    room = np.array(source.shape[1::-1])
    taken = np.minimum(np.array(size) / (1.2 * augment.factor(rng, 2.5)), room)
    left, top = rng.random(2) * (room - taken)
    image = _framed(source[Box.from_size(left, top, *taken).slices()], size, 1, rng)
    clutter.some(image, CLUTTER, rng)
    return _hard_to_recognise(_filmed(image, 0.3, rng), rng)


def in_a_patient(stills: list[Still], size: Size, rng: Generator) -> Shown:
    source = stills[rng.integers(len(stills))].image
    lit, unknown = outline((source[..., 0] > 12).view(np.uint8)), np.zeros(source.shape[:2], np.uint8)
    unknown[:, : round(LETTERED * source.shape[1])] = 255
    unknown[source[..., 2] > source[..., 1] * 2.5 + 60] = 255  # a blue banner
    layers = np.dstack([source, np.full_like(unknown, 255) if lit is None else lit, unknown])
    if rng.random() < 0.5:
        layers = layers[:, round(LETTERED * source.shape[1]) :]
    layers = _framed(layers, size, 0.65, rng)
    image, lit, unknown = np.ascontiguousarray(layers[..., :3]), layers[..., 3], layers[..., 4]
    if rng.random() < 0.08:
        x, y = size * rng.uniform(0.2, 0.8, 2)
        clutter.dye(image, Box.around(x, y, size[1] / 3, size[1] / 3), rng)
    clutter.some(image, CLUTTER, rng)
    image = _hard_to_recognise(_filmed(image, 0.6, rng), rng)
    detail = _detail(image, cv2.erode(cv2.subtract(lit, unknown), np.ones((15, 15), np.uint8)))
    mucosa = UNKNOWN if FEATURELESS <= detail <= DETAILED else float(detail > DETAILED)
    return Shown(image, lit, unknown, 1.0, mucosa)


def out_of_a_patient(photographs: list[Still], size: Size, rng: Generator) -> Shown:
    kind, whole = rng.random(), np.full(size[::-1], 255, np.uint8)
    if kind < 0.04:  # the lamp is off, so nobody can say where the picture is
        grain = augment.smooth_field(rng, whole.shape, int(rng.integers(30, 250)), 3) * rng.uniform(1, 20)
        dark = grain + rng.uniform(0, 45) * rng.uniform(0.5, 1.3, 3)
        return Shown(dark.clip(0, 255).astype(np.uint8), whole, whole, 0.0, 0.0)
    if kind < 0.06:
        image = cv2.resize(BARS * np.uint8(rng.uniform(170, 255)), size, interpolation=cv2.INTER_NEAREST)
    else:
        image = _cloth(size, rng) if kind < 0.2 else photograph(photographs, size, rng)
        if rng.random() < 0.5:
            image = _under_the_lamp(image, rng)
        image = _filmed(image, 0.2, rng)
        if rng.random() < 0.25:
            image = cv2.blur(image, (int(rng.integers(3, 30)),) * 2)
    return Shown(image, whole, ~whole, 0.0, 0.0)


def photograph(photographs: list[Still], size: Size, rng: Generator) -> Image:
    return _framed(photographs[rng.integers(len(photographs))].image, size, 0.3, rng)


def _framed(image: Image, size: Size, least: float, rng: Generator) -> Image:
    """Returns a part whose sides are at least `least` of the image's, turned, mirrored and scaled to `size`."""
    rows, columns = image.shape[:2]
    share = rng.uniform(least, 1) if rng.random() < 0.8 else 1.0
    left, top = rng.uniform(0, 1 - share, 2) * (columns, rows)
    part = image[Box.from_size(left, top, share * columns, share * rows).slices()]
    return cv2.resize(np.rot90(part, int(rng.integers(4)))[:: rng.choice([-1, 1])], size)


def _filmed(image: Image, glints: float, rng: Generator) -> Image:
    """Adds a camera's blur, glints, light and noise.

    Pictures from inside and outside get the same, or that would give the answer away.
    """
    if rng.random() < 0.3:
        scale = rng.uniform(0.35, 0.9)
        image = cv2.resize(cv2.resize(image, None, fx=scale, fy=scale), image.shape[1::-1])
    if rng.random() < glints:
        augment.add_glints(image, rng)
    if rng.random() < 0.7:
        image = augment.soften(augment.relight(image, rng, tint=0.06, saturation=1.5), rng, 1.4)
    if rng.random() < 0.15:
        image = augment.shadow(image, rng)
    if rng.random() < 0.15:  # overexposed
        image = cv2.convertScaleAbs(image, alpha=rng.uniform(1.2, 2))
    if rng.random() < 0.3:
        image = cv2.add(image, rng.integers(0, rng.integers(3, 14), image.shape, np.uint8))
    return image


def _hard_to_recognise(image: Image, rng: Generator) -> Image:
    kind = rng.random()
    if kind < 0.14:  # each maker mixes it differently
        return cv2.transform(image, (NARROW_BAND + rng.uniform(-0.25, 0.2, (3, 3))).clip(0))
    if kind < 0.2:  # a red-out: the lens against the wall
        return augment.relight(cv2.blur(image, (int(rng.integers(12, 60)),) * 2), rng, tint=0.1, saturation=1.8)
    if kind < 0.26:  # water on the lens
        places = np.indices(image.shape[1::-1], np.float32).T + 4 * augment.smooth_field(rng, image.shape, 14, 2)
        bent = cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return cv2.convertScaleAbs(cv2.GaussianBlur(bent, (0, 0), rng.uniform(1, 3)), alpha=0.75, beta=40)
    return augment.smear(image, rng, 7) if kind < 0.32 else image


def _under_the_lamp(image: Image, rng: Generator) -> Image:
    """Relights an image as the scope's lamp does: warm, and darker towards the rim.

    That makes skin and rooms the colour of mucosa.
    """
    down, across = np.indices((16, 16)) / 15 - rng.uniform(0.3, 0.7, (2, 1, 1))
    light = (1 - rng.uniform(0, 1.6) * (down**2 + across**2)).clip(0.1)[..., None]
    if rng.random() < 0.5:
        gains = np.array(WARM_LIGHT) ** rng.uniform(0.3, 1.6)
    else:
        gains = (rng.uniform((150, 70, 50), (220, 130, 110)) / (np.array(cv2.mean(image)[:3]) + 10)).clip(0.2, 2)
    lamp = cv2.resize((100 * light * gains).astype(np.uint8), image.shape[1::-1])
    return cv2.multiply(image, lamp, scale=1 / 100)


def _cloth(size: Size, rng: Generator) -> Image:
    """Draws a drape, a glove or gauze: one colour, with folds, and sometimes a weave."""
    shape = size[::-1]
    folds = np.ones(shape, np.float32)
    for cells in rng.integers(2, 40, 2).tolist():
        folds += rng.uniform(0, 0.15) * augment.smooth_field(rng, shape, cells)
    if rng.random() < 0.5:
        places = np.indices(size, np.float32).T + rng.uniform(0, 4) * augment.smooth_field(rng, shape, 6, 2)
        turn = (augment.rotation(rng.uniform(0, 90)) * rng.uniform(0.2, 2)).astype(np.float32)
        folds += rng.uniform(0.02, 0.2) * np.sin(places @ turn).sum(2)
    colour = np.array(CLOTHS[rng.integers(len(CLOTHS))]) * rng.uniform(0.5, 1.1) + rng.normal(0, 12, 3)
    return cv2.merge([cv2.convertScaleAbs(folds, alpha=level) for level in colour.tolist()])


def _detail(image: Image, among: Image) -> float:
    """Returns how much there is to see at the scale of vessels and folds, as a share of the brightness."""
    green = cv2.blur(image[..., 1].astype(np.float32), (3, 3))
    return cv2.mean(np.abs(green - cv2.blur(green, (11, 11))), among)[0] / (cv2.mean(green, among)[0] + 40)
