"""Pans across stills with two polyps, so that one leaves the picture and the other enters. No pan may join them."""

from collections.abc import Iterator
from typing import Literal

import cv2
import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.frames.host import HostFrame, read_image
from edge_app.inference.backend import Models
from edge_app.qa.pairs.pair_set import PairSet
from edge_app.qa.pairs.segments import GivenView
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.scope.scope import Scope, ScopeSettings
from edge_app.reid.tracking.detector import Detection

SIDE, RATE = 320, 10
HOLD_SECONDS, MOVE_SECONDS = 1.0, 0.6
BOXED = 0.5  # the share of a polyp that has to be in the picture
LEAST_WINDOW = 48  # pixels of the still

Edge = Literal["far", "same"]


def route(first: Box, second: Box, edge: Edge) -> tuple[float, np.ndarray]:
    """The window's side, and the points that its middle goes through. It is too small to hold both polyps."""
    start, end = np.array(first.centre), np.array(second.centre)
    way = end - start
    side = max(0.9 * float(np.abs(way).max()), LEAST_WINDOW)
    if edge == "far":
        return side, np.array([start, end])
    # It draws aside until the first has left, moves along, and comes back by the same edge.
    aside = np.array([-way[1], way[0]]) * 0.8 * side / np.abs(way).max()
    return side, np.array([start, start + aside, end + aside, end])


def pan(image: Image, polyps: tuple[Box, Box], edge: Edge) -> Iterator[tuple[Image, dict[int, Box]]]:
    side, points = route(*polyps, edge)
    times = HOLD_SECONDS + MOVE_SECONDS * np.arange(len(points))
    for time in np.arange(0, times[-1] + HOLD_SECONDS, 1 / RATE):
        x, y = (float(np.interp(time, times, column)) for column in points.T)
        window, zoom = Box.around(x, y, side, side), SIDE / side
        camera = np.array([[zoom, 0, -zoom * window.x0], [0, zoom, -zoom * window.y0]])
        boxes = {
            number: polyp.within(window).carried(window, Box(0, 0, SIDE, SIDE))
            for number, polyp in enumerate(polyps)
            if polyp.within(window).area >= BOXED * min(polyp.area, window.area)
        }
        yield cv2.warpAffine(image, camera, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT), boxes


def joined(frames: Iterator[tuple[Image, dict[int, Box]]], models: Models) -> bool:
    """Whether one number was shown on both polyps."""
    core, numbers = Pipeline(models, Scope(ScopeSettings())), (set[int | None](), set[int | None]())
    for index, (image, boxes) in enumerate(frames):
        result = core.step(HostFrame([image], index / RATE), [Detection(box, 1.0) for box in boxes.values()])
        for polyp, box in boxes.items():
            numbers[polyp].update(shown.polyp for shown in result.shown if shown.box == box)
    return bool(numbers[0] & numbers[1] - {None})


def pan_figures(pair_set: PairSet, models: Models) -> dict[str, int]:
    """Each pair has to be two polyps of one still."""
    views = {source.segment: source for source in pair_set.sources if isinstance(source, GivenView)}
    figures = {"pairs": len(pair_set.pairs)}
    for edge in ("far", "same"):
        pairs = ((views[pair.a], views[pair.b]) for pair in pair_set.pairs)
        figures[f"joined_by_the_{edge}_edge"] = sum(
            joined(pan(read_image(a.path), (a.box, b.box), edge), models) for a, b in pairs
        )
    return figures
