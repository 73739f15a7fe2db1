"""Where a part of a figure could be cut in two, and the evidence for each place. A small head weighs it."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from edge_app.figures.splitting.sheet import CROSSED, DARK, GREY, PAPER, SEAM, SPREAD, WHITE, Sheet, turn
from edge_app.frames.box import Box

LEAST_SIDE = 16  # of a panel, in working pixels
MOST_GUTTERS, MOST_SEAMS, MOST_VALLEYS = 14, 8, 4
SKETCH = 96, 24  # columns and rows


class Cut(NamedTuple):
    axis: int  # 0 parts left from right, and 1 top from bottom
    at: int
    parts: tuple[Box, Box]
    evidence: np.ndarray


class _Places(NamedTuple):
    """The places where a part could be cut. Each runs from its start up to its end, and a seam has no width."""

    columns: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    kinds: np.ndarray  # a gutter, a seam, or a valley that something crosses

    @property
    def gutters(self) -> np.ndarray:
        return (self.ends - self.starts) * (self.kinds == 0)


def possible_cuts(sheet: Sheet, box: Box) -> list[Cut]:
    upright, level = _places(sheet.columns(box)), _places(sheet.turned.columns(turn(box)))
    cuts = []
    for side, part, places, others in ((sheet, box, upright, level), (sheet.turned, turn(box), level, upright)):
        if len(places.starts):
            evidence = np.column_stack(
                [
                    *_surroundings(side, part, places),
                    *_proportions(side, part, places, others),
                    *_likeness(side.grey[part.slices()], places),
                    np.full(len(places.starts), side is sheet),
                ]
            ).astype(np.float32)
            for at, row in zip((part.x0 + (places.starts + places.ends) // 2).tolist(), evidence, strict=True):
                one, other = part._replace(x1=at), part._replace(x0=at)
                cuts.append(
                    Cut(0, at, (one, other), row) if side is sheet else Cut(1, at, (turn(one), turn(other)), row)
                )
    return cuts


def _places(columns: np.ndarray) -> _Places:
    length, background = len(columns), columns[:, [WHITE, DARK]].max(1)
    plain = (background >= 0.975) | (columns[:, SPREAD] < 0.06)
    gutters = _runs(plain, columns[:, GREY]) | _runs(background >= 0.998, columns[:, GREY])
    inner = sorted((run for run in gutters if run[0] > 0 and run[1] < length), key=lambda run: (run[0] - run[1], run))
    found = [(start, end, 0) for start, end in inner[:MOST_GUTTERS]]
    calm = background - columns[:, CROSSED]
    for kind, heights, least, most, reach in (
        (1, columns[:, SEAM], 0.15, MOST_SEAMS, 3),
        (2, cv2.blur(calm[None], (5, 1))[0], 0.5, MOST_VALLEYS, max(length // 16, 4)),
    ):
        peaks = np.flatnonzero(
            (heights == cv2.dilate(heights[None], np.ones((1, 2 * reach + 1)))[0]) & (heights > least)
        )
        limit = len(found) + most
        for at in peaks[np.argsort(-heights[peaks], kind="stable")].tolist():
            # The edge of a white gutter is no place of its own. In black, it shows where one photograph ends.
            apart = all(
                not start - reach <= at <= end + reach or (kind == 1 and end - start > 6 and columns[start, GREY] < 0.8)
                for start, end, _ in found
            )
            if apart and len(found) < limit and LEAST_SIDE <= at <= length - LEAST_SIDE:
                found.append((at, at, kind))
    found = [place for place in found if LEAST_SIDE <= (place[0] + place[1]) // 2 <= length - LEAST_SIDE]
    return _Places(columns, *np.array(found, int).reshape(-1, 3).T)


def _runs(plain: np.ndarray, grey: np.ndarray) -> set[tuple[int, int]]:
    """Returns the start and end of each run of plain columns in one shade."""
    bounds = [0, *(np.flatnonzero(np.diff(plain) | (np.abs(np.diff(grey)) > 0.12)) + 1).tolist(), len(plain)]
    return {(start, end) for start, end in pairwise(bounds) if plain[start]}


def _surroundings(sheet: Sheet, box: Box, places: _Places) -> list[np.ndarray]:
    """Returns what lies in each place, ever further to its sides, and on the same line through the whole figure."""
    columns, starts, ends, kinds = places
    length, reach = len(columns), max(len(columns) // 10, 8)
    inside = starts, np.maximum(ends, starts + 1)
    spans = [inside, (0 * starts, starts), (ends, 0 * ends + length)]
    for near, far in ((0, 2), (2, 6), (6, 6 + reach)):
        spans += [(starts - far, starts - near), (ends + near, ends + far)]
    edges = np.stack([starts - 1, starts, starts + 1, ends - 1, ends, ends + 1]).clip(0, length - 1)
    return [
        *(_means(columns, *span) for span in spans),
        _means(sheet.overall, inside[0] + int(box.x0), inside[1] + int(box.x0))[:, [WHITE, DARK, SEAM, SPREAD]],
        np.tile(sheet.overall.mean(0), (len(starts), 1)),
        columns[edges, SEAM].max(0),
        columns[edges, SEAM].max(0) - columns[LEAST_SIDE:-2, SEAM].max(),
        np.eye(3)[kinds],
    ]


def _means(columns: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    sums = np.concatenate([0 * columns[:1], columns.cumsum(0)])
    starts, ends = starts.clip(0, len(columns)), ends.clip(0, len(columns))
    return np.sqrt(np.abs(sums[ends] - sums[starts]) / np.maximum(ends - starts, 1)[:, None])


def _proportions(sheet: Sheet, box: Box, places: _Places, others: _Places) -> list[np.ndarray]:
    """Returns the sizes that each cut leaves. Panels are of a like size, and have the widest gutters between them."""
    columns, starts, ends, _ = places
    length, widths, ones = len(columns), places.gutters, np.ones(len(starts))
    middle, side = (starts + ends) / 2 / length, sheet.whole.area**0.5
    sizes = [starts, length - ends, np.minimum(starts, length - ends)]
    for share in (0.0, 0.5, 0.9):  # the blocks beside it, up to the next gutter that is nearly as wide
        rival = (widths[None] > share * widths[:, None]) & (widths[None] > 1)
        before = starts - np.where(rival & (ends[None] < starts[:, None]), ends[None], 0).max(1)
        after = np.where(rival & (starts[None] > ends[:, None]), starts[None], length).min(1) - ends
        sizes += [before, after, np.minimum(before, after)]
    ratios = [
        *(size / box.height for size in sizes),
        *(size / side for size in sizes[:3]),
        *(ones * value for value in (box.width / sheet.whole.width, box.height / sheet.whole.height, side / 500)),
        ones * sheet.whole.width / sheet.whole.height,
        widths / side * 10,
        *(ones * (len(kind.starts) + 1) / 10 for kind in (places, others)),
        ones * others.gutters.max(initial=0) / side * 10,
    ]
    return [
        np.log(np.column_stack(ratios) + 0.03),
        middle,
        np.minimum(starts, length - ends) / length,
        *(np.exp(-np.abs(middle - np.round(middle * parts).clip(1, parts - 1) / parts) * 30) for parts in (2, 3, 4, 5)),
        widths / max(widths.max(), 1),
        (widths[None] > widths[:, None]).sum(1) ** 0.5,
        ones * others.columns[:, SEAM].max(),
    ]


def _likeness(grey: np.ndarray, places: _Places) -> list[np.ndarray]:
    """Returns how alike each cut's two sides are. Panels often repeat one design, and an axis's label does not."""
    count, length = SKETCH[0], grey.shape[1]
    starts, ends = ((edges * count / length).round().astype(int).clip(1, count - 1) for edges in places[1:3])
    shade = cv2.resize(grey, SKETCH, interpolation=cv2.INTER_AREA).astype(np.float32)
    marked = cv2.resize((grey < PAPER).astype(np.float32), SKETCH, interpolation=cv2.INTER_AREA) ** 0.5
    found = []
    for sketch in (shade, marked):
        spectrum = np.fft.rfft(sketch - sketch.mean(1, keepdims=True), 2 * count)
        echo = np.fft.irfft(np.abs(spectrum) ** 2).sum(0)[:count] / np.maximum(count - np.arange(count), 12)
        echo = cv2.dilate((echo / (echo[0] + 1e-6))[None], np.ones((1, 3)))[0]
        period = 14 + int(echo[14 : count * 2 // 3].argmax())
        found += [echo[ends], echo[count - starts], echo[(starts + ends) // 2], np.full(len(ends), echo[period])]
        found += [echo[period] * np.cos(2 * np.pi * place / period) for place in (ends, count - starts)]
    for reach in (8, 24, count):
        before, after = _means(marked.T, starts - reach, starts), _means(marked.T, ends, ends + reach)
        found += [(before > 0.1).mean(1), (after > 0.1).mean(1), np.abs(before - after).mean(1)]
    return found
