"""Two different polyps that share an instrument, bubbles, blood, water or a light must not pass for one."""

import csv
from collections import defaultdict
from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
import pytest

from edge_app.frames.box import Box
from edge_app.frames.host import HostFrame, read_image
from edge_app.reid.gallery.decide import History, judge
from edge_app.reid.gallery.exemplars import appearance_of
from edge_app.reid.matching.compare import Comparer
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.scope.scope import Scope, ScopeSettings
from edge_app.reid.scope.tissue import find_tissue
from edge_app.reid.tracking.detector import Detection
from tests.support import AGAIN, FIRST, OTHER, phantom


def instrument(colour):
    def draw(image, box):
        tip, width = np.round(box.centre).astype(int).tolist(), max(round(box.long_side / 4), 4)
        image = cv2.line(image.copy(), tip, image.shape[1::-1], colour, width, cv2.LINE_AA)
        return cv2.line(image, tip, image.shape[1::-1], [min(1.3 * level, 255) for level in colour], width // 4)

    return draw


def bubbles(image, box):
    rng, rims = np.random.default_rng(round(box.area)), image.copy()
    for centre in rng.uniform(box[:2], box[2:], (45, 2)).astype(int).tolist():
        radius = max(round(box.long_side * rng.uniform(0.04, 0.13)), 2)
        cv2.circle(rims, centre, radius, (240, 230, 210), max(radius // 8, 1), cv2.LINE_AA)
    return cv2.addWeighted(image, 0.4, rims, 0.6, 0)


def water(image):
    return cv2.addWeighted(cv2.medianBlur(image, 9), 0.7, np.full_like(image, (170, 175, 170)), 0.3, 0)


def narrow_band(image):
    return cv2.transform(image, np.array([[0.1, 0.9, 0], [0, 0.35, 0.75], [0, 0.2, 0.8]]))


CONDITIONS = {
    "steel": instrument((170, 172, 178)),
    "blue sheath": instrument((40, 90, 200)),
    "white sheath": instrument((255, 255, 255)),
    "black sheath": instrument((20, 20, 20)),
    "bubbles": bubbles,
    "narrow band": lambda image, _: narrow_band(image),
    "water": lambda image, _: water(image),
    "red-out": lambda image, _: cv2.multiply(cv2.blur(image, (31, 31)), (1.3, 0.6, 0.5, 0)),
}


class AllMucosa:
    """The matching has to be safe by itself, also on a picture that the tissue network would turn away."""

    def __init__(self, models):
        self._real = models.runners["tissue"]

    def see(self, *asked):
        ordered = self._real.see(*asked)
        return lambda: ordered() | {"verdicts": np.full((1, 2), 9.0)}


def played(models, scenes, seconds):
    """Each scene is an image with one box, or None for a gap. The tissue network is told that all is mucosa."""
    core = Pipeline(replace(models, runners={**models.runners, "tissue": AllMucosa(models)}), Scope(ScopeSettings()))
    results = [
        core.step(HostFrame([scene[0]], seconds * index), [Detection(scene[1], 1.0)])
        if scene
        else core.tick(seconds * index)
        for index, scene in enumerate(scenes)
    ]
    return core.gallery, results


@pytest.fixture(scope="module")
def segments(shared):
    """Two stretches of each real polyp."""
    folder, views = shared / "data/colon/dev/pairs-plain", defaultdict(list)
    for row in csv.DictReader((folder / "segments.csv").read_text().splitlines()):
        if row["segment"].endswith(("-0", "-2")):
            box = Box(*(float(row[side]) for side in ("x0", "y0", "x1", "y1")))
            views[row["segment"]].append((read_image(folder / row["path"]), box))
    return views


def seen_alone(models, views):
    """How the core remembers them as one sighting, whose box stays where it is."""
    size, middle = views[0][0].shape[1::-1], views[0][1]
    moves = [np.column_stack([np.eye(2), np.subtract(middle.centre, box.centre)]) for _, box in views]
    scenes = [
        (cv2.warpAffine(image, move, size), Box.around(*middle.centre, box.width, box.height))
        for (image, box), move in zip(views, moves, strict=True)
    ]
    gallery, _ = played(models, [scenes[0]] * 2 + scenes + [None], 0.25)
    return appearance_of(max(gallery.sightings.values(), key=lambda sighting: len(sighting.latest.wide_views)))


@pytest.mark.parametrize("condition", CONDITIONS)
def test_different_real_polyps_under_one_condition_are_not_the_same(models, segments, condition):
    seen = {
        name: seen_alone(models, [(CONDITIONS[condition](image, box), box) for image, box in views])
        for name, views in segments.items()
    }
    comparer, manifest = Comparer(models.bundle.cohort), models.bundle.manifest
    evidence = [comparer.compare(seen[a], seen[b]) for a, b in combinations(seen, 2) if a[:-2] != b[:-2]]
    assert len(evidence) > 1000  # enough to show a rate of 1%
    # Just after a polyp was lost, it may reach QA's default limit for a false "same". Otherwise, half of that.
    for history, most in ((History(), 0.01), (History(seconds_lost=1), 0.02)):
        assert np.mean([judge(found, history, manifest).answer == "same" for found in evidence]) <= most


def stretch(bounds, look=lambda image, _: image):
    return [(look(screen, *boxes.values()), *boxes.values()) for screen, boxes in phantom()[slice(*bounds)]]


def test_a_polyp_keeps_its_number_and_its_clear_views_while_an_instrument_works_on_it(models):
    working = stretch(FIRST, CONDITIONS["steel"])[::-1]
    scenes = [*stretch(FIRST), *working, None, *stretch(OTHER), None, *stretch(AGAIN)]
    gallery, results = played(models, scenes, 1 / 30)
    assert [[sighting.polyp for sighting in group] for group in gallery.by_polyp().values()] == [[1, 1], [2]]
    assert results[59].shown[0].polyp == 1
    assert max(gallery.firsts[1].latest.view_times) < 1


def against_the_wall(image):
    rows, columns = image.shape[:2]
    wall = cv2.resize(image[rows // 3 : rows // 2, columns // 3 : columns // 2], (columns, rows))
    return CONDITIONS["red-out"](wall, None) * (image.max(2, keepdims=True) > 15)


# A red-out is much like skin out of focus, so it is doubted more often. That only makes it count as an absence.
@pytest.mark.parametrize(("look", "least"), [(water, 0.9), (narrow_band, 0.9), (against_the_wall, 0.7)])
def test_the_colon_stays_inside_under_a_condition(models, shared, look, least):
    images = map(read_image, sorted((shared / "data/colon/dev/images").glob("*/*.jpg"))[::8])
    frames = (HostFrame([look(image)]) for image in images)
    inside = [find_tissue(models.runners["tissue"], frame, Box(0, 0, *frame.size))().inside for frame in frames]
    assert np.mean(inside) >= least
