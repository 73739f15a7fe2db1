"""Compound figures made up from single pictures. The labelled ones are few, and nearly all charts on white."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.frames.host import decode_image, encode_image

T = TypeVar("T")
GRIDS = (
    [(1, 2)] * 5
    + [(2, 2)] * 5
    + [(2, 1), (1, 3), (2, 3), (3, 2)] * 2
    + [(3, 1), (1, 4), (3, 3), (2, 4), (4, 2), (3, 4), (4, 4)]
)


class Compound(NamedTuple):
    image: Image
    panels: list[Box]


def compose(pictures: Sequence[Sequence[Image]], rng: Generator) -> Compound:
    """Returns a made-up compound figure. `pictures` are grouped by class, because most figures keep to one."""
    group = _any_of(pictures, rng)
    mixed, repeated = rng.random() < 0.3, rng.random() < 0.3
    first = _any_of(group, rng)
    drawn = (first.min(2) > 230).mean() > 0.5
    cells = _layout(first.shape[1] / first.shape[0], rng)
    size = int(max(cell.x1 for cell in cells)), int(max(cell.y1 for cell in cells))
    gutter = rng.uniform(4, 20) if drawn else rng.choice([0, 0, 0, 0.6, 1, 2, 3, 5, 9, 15])
    paper = 255 if drawn and not mixed else rng.choice([255, 0, -1], p=[0.67, 0.25, 0.08])
    canvas = np.empty((size[1], size[0], 3), np.uint8)
    canvas[:] = paper if paper >= 0 else rng.integers(40, 240, rng.choice([1, 3]))
    lettering, ragged, panels = rng.random(), drawn or rng.random() < 0.15, []
    for number, cell in enumerate(cells):
        source = _any_of(pictures, rng) if mixed and rng.random() < 0.5 else group
        picture = first if repeated and source is group else _any_of(source, rng)
        below = 24 if gutter > 2 and lettering > 0.85 else 0
        room = Box(cell.x0 + gutter, cell.y0 + gutter, cell.x1 - gutter, cell.y1 - gutter - below)
        shrink = rng.uniform(0.85, 1, 2) if ragged and gutter else (1, 1)
        panel = Box(*map(round, Box.around(*room.centre, room.width * shrink[0], room.height * shrink[1])))
        canvas[panel.slices()] = _fitted(picture, int(panel.width), int(panel.height), rng)
        if lettering > 0.2:
            x = panel.centre[0] if below else panel.x0 + 5
            y = panel.y0 + 22 if lettering > 0.45 else panel.y1 - 8
            y = panel.y1 + 19 if below else y
            colour = (0, 0, 0) if canvas[min(int(y) - 6, size[1] - 1), int(x) + 4].mean() > 150 else (255, 255, 255)
            cv2.putText(canvas, chr(ord("A") + number), (int(x), int(y)), cv2.FONT_HERSHEY_SIMPLEX, 0.7, colour, 2)
        panels.append(panel)
    return printed(Compound(canvas, panels), rng)


def printed(figure: Compound, rng: Generator) -> Compound:
    """Returns the figure as another journal would have it: at another size, perhaps with a frame, and compressed."""
    image, panels = figure
    whole = Box(0, 0, image.shape[1], image.shape[0])
    size = np.maximum(rng.uniform(300, 800) / whole.long_side * rng.uniform(0.88, 1.12, 2) * whole[2:], 8).astype(int)
    image = cv2.resize(image, size.tolist(), interpolation=cv2.INTER_AREA if size[0] < whole.width else cv2.INTER_CUBIC)
    margin = int(rng.choice([0, 0, 0, 4, 12]))
    image = np.pad(image, ((margin, margin), (margin, margin), (0, 0)), constant_values=255)
    if rng.random() < 0.07:
        cv2.rectangle(image, (0, 0), (image.shape[1] - 1, image.shape[0] - 1), (0, 0, 0))
    place = Box.from_size(margin, margin, *size.tolist())
    return Compound(
        decode_image(encode_image(image, int(rng.integers(60, 96)))), [p.carried(whole, place) for p in panels]
    )


def _layout(aspect: float, rng: Generator) -> list[Box]:
    rows, columns = _any_of(GRIDS, rng)
    aspect = float(np.clip(aspect * rng.uniform(0.85, 1.18), 0.6, 1.9))
    width, height, kind = 240 * aspect**0.5 * columns, 240 / aspect**0.5 * rows, rng.random()

    def edges(length: float, count: int, uneven: bool) -> list[tuple[int, int]]:
        shares = np.cumsum([0, *(rng.uniform(0.65, 1.35, count) if uneven else np.ones(count))])
        places = (shares / shares[-1] * length).round().astype(int).tolist()
        return list(pairwise(places))

    cells = []
    for top, bottom in edges(height, rows, kind < 0.4):
        count = int(np.clip(columns + rng.integers(-1, 2), 1, 5)) if kind < 0.25 and rows > 1 else columns
        cells += [Box(left, top, right, bottom) for left, right in edges(width, count, kind < 0.4 and kind > 0.1)]
    if kind < 0.25 and rng.random() < 0.4:  # by columns instead
        cells = [Box(cell.y0, cell.x0, cell.y1, cell.x1) for cell in cells]
    return cells[:-1] if kind > 0.94 and min(rows, columns) > 1 else cells


def _fitted(picture: Image, width: int, height: int, rng: Generator) -> Image:
    """Fits a picture to a panel. A photograph is cropped towards the panel's shape, and a drawing only stretched."""
    rows, columns = picture.shape[:2]
    if (picture.min(2) > 230).mean() < 0.5:
        zoom, squeeze = rng.uniform(0.8, 1) if rng.random() < 0.5 else 1, (width / height * rows / columns) ** 0.6
        across, down = columns * zoom * min(squeeze, 1), rows * zoom * min(1 / squeeze, 1)
        left, top = rng.random(2) * (columns - across, rows - down)
        picture = picture[Box.from_size(left, top, max(across, 1), max(down, 1)).slices()]
        picture = picture[:, ::-1] if rng.random() < 0.5 else picture
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_CUBIC)


def _any_of(items: Sequence[T], rng: Generator) -> T:
    return items[int(rng.integers(len(items)))]
