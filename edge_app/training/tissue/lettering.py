"""Lines of text as towers show them: any font, size and colour, on the panel or over the picture."""

import string
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.training.data import augment
from edge_app.training.data.clutter import TEXT_COLOURS

FONT_SIZE = 32  # every line is drawn at this size, and then scaled, as a tower's screen is for the network
LATIN = string.ascii_uppercase, string.ascii_lowercase, string.digits + string.digits + ":/.-", string.ascii_letters
OTHER_SCRIPTS = "".join(map(chr, range(0x410, 0x450))), "".join(map(chr, range(0x4E00, 0x5200))), "■□▲●○◆#*+<>[]%"
LEAST_CONTRAST = 30  # grey levels, in one channel
MARGIN = 2  # pixels around a line that count as covered

Range = tuple[float, float]
ON_A_SCREEN = 4.0, 32.0  # lines' heights in pixels, on a screen as the tissue network sees it


def write(
    screen: Image, covered: Image, within: Box, fonts: list[Path], rng: Generator, heights: Range = ON_A_SCREEN
) -> None:
    """Draws a few lines that start `within`, and marks their boxes in `covered`."""
    font = fonts[rng.integers(len(fonts))] if rng.random() < 0.8 else None
    height = heights[0] * (heights[1] / heights[0]) ** rng.random()
    stretch, weight = 1.1 * augment.factor(rng, 1.45), int(rng.choice(4, p=(0.55, 0.25, 0.12, 0.08)))
    left, top = int(rng.uniform(within.x0 - 10, within.x1 - 10)), int(rng.uniform(within.y0 - 2, within.y1 - 2))
    left, top, style = max(left, 0), max(top, 0), rng.random()
    colour = _text_colour(screen[min(top, len(screen) - 1), min(left, screen.shape[1] - 1)], rng)
    opacity = 1.0 if rng.random() < 0.8 else rng.uniform(0.5, 1)
    for _ in range(rng.integers(1, 6 if height < 12 else 3)):
        line = _line(_words(rng), font, weight, rng)
        size = max(round(line.shape[1] * stretch * height / len(line)), 1), max(round(height), 2)
        behind = screen[top : top + size[1], left : left + size[0]]
        if not behind.size:
            return
        strokes = cv2.resize(line, size, interpolation=cv2.INTER_AREA)[: behind.shape[0], : behind.shape[1]]
        if style < 0.12:  # on a banner
            _paint(behind, np.full_like(strokes, 255), 255 - colour, opacity)
        elif style < 0.3:  # outlined
            _paint(behind, cv2.dilate(strokes, np.ones((2, 2), np.uint8)), np.zeros(3), opacity)
        _paint(behind, strokes, colour, opacity)
        covered[Box(left - MARGIN, top - MARGIN, left + size[0] + MARGIN, top + size[1] + MARGIN).slices()] = 255
        top += round(size[1] * rng.uniform(1.1, 2))


def _words(rng: Generator) -> str:
    scripts = LATIN if rng.random() < 0.85 else OTHER_SCRIPTS
    alphabets = (scripts[index] for index in rng.integers(len(scripts), size=rng.integers(1, 4)))
    return " ".join("".join(a[i] for i in rng.integers(len(a), size=rng.integers(2, 10))) for a in alphabets)


def _line(text: str, font: Path | None, weight: int, rng: Generator) -> Image:
    """Returns a line of text, white on black, cut to the strokes. Without a `font`, it is one of OpenCV's."""
    line: Image = np.zeros((2 * FONT_SIZE, FONT_SIZE * (len(text) + 1)), np.uint8)
    if font is None:
        cv2.putText(line, text, (8, 44), int(rng.integers(5)), 1, (255,), 1 + 2 * weight, cv2.LINE_AA)
    else:
        ImageDraw.Draw(page := Pillow.fromarray(line)).text((8, 8), text, 255, _loaded(font))
        line = cv2.dilate(np.asarray(page), np.ones((1 + weight, 1 + weight), np.uint8))
    strokes = Box.from_size(*cv2.boundingRect(line))
    return line[strokes.slices()] if strokes.area else _line("0123", None, weight, rng)


@cache
def _loaded(font: Path) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font, FONT_SIZE, layout_engine=ImageFont.Layout.BASIC)


def _text_colour(behind: Image, rng: Generator) -> np.ndarray:
    """Returns a colour that stands out from `behind`.

    Red and dark ones are drawn often, since on tissue they are the hardest to see.
    """
    while True:
        kind = rng.random()
        if kind < 0.45:
            colour = np.array(TEXT_COLOURS[rng.integers(len(TEXT_COLOURS))]) + rng.normal(0, 10, 3)
        elif kind < 0.65:
            colour = rng.uniform((130, 0, 0), (255, 70, 70))
        else:
            colour = rng.uniform(0, 70 if kind < 0.75 else 255, 3)
        if np.abs(colour.clip(0, 255) - behind).max() >= LEAST_CONTRAST:
            return colour.clip(0, 255)


def _paint(behind: Image, strokes: Image, colour: np.ndarray, opacity: float) -> None:
    share = strokes[..., None] * np.float32(opacity / 255)
    behind[:] = behind + share * (colour.astype(np.float32) - behind)
