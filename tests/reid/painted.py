"""The real core behind toy networks, which are quick and do as they are told: a polyp is its colour."""

from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.host import HostFrame
from edge_app.inference.backend import Models
from edge_app.inference.bundle import SLOTS, Mucosa, open_bundle
from edge_app.reid.gallery.events import Numbered, Sighted
from edge_app.reid.scope.scope import Scope, ScopeSettings
from edge_app.reid.tracking.clarity import Quality
from tests.support import FORMAT_1

SIZE = (96, 32)
PLACES = [Box.from_size(4 + 32 * place, 12, 8, 8) for place in range(3)]
WALLS = np.random.default_rng(0).integers(0, 40, (7, SIZE[1], SIZE[0], 3), np.uint8)


def painted(time, angles):
    """For each place, None or the angle of its polyp's features. By the toys' thresholds, 55 degrees is "same"."""
    image = WALLS[round(10 * time) % len(WALLS)].copy()
    for box, angle in zip(PLACES, angles, strict=False):
        if angle is not None:
            image[box.slices()] = (0, angle % 360 // 2, 255)
    return HostFrame([image], time)


def centre(frame, box):
    return frame.planes[0][int(box.centre[1]), int(box.centre[0])]


class Detector:
    def see(self, frame, box, mask):
        scores = np.array([[float(centre(frame, place)[2] == 255) for place in PLACES]])
        return lambda: {"boxes": np.array([PLACES]), "scores": scores}


class Tissue:
    """All of any frame is mucosa, unless it is black."""

    def see(self, frame, box, mask):
        logit = 5.0 if frame.planes[0].any() else -5.0
        return lambda: {"masks": np.full((1, 2, 4, 4), 5.0), "verdicts": np.full((1, 2), logit)}


class SmallPrint:
    def unlettered(self, image):
        return np.full(image.shape[:2], 255, np.uint8)


class Encoder:
    def see(self, frame, box, mask):
        _, half, blue = centre(frame, box)
        angle = np.radians(2.0 * half)
        return lambda: {"features": np.array([[np.cos(angle), np.sin(angle), 0] if blue == 255 else [0, 0, 1]])}


class Fusion:
    def __init__(self):
        self.shapes = {"slots": (1, SLOTS, 3)}

    def order(self, inputs):
        return lambda: {"embedding": inputs["slots"].sum(1) + np.array([0, 0, 1e-3])}


class Patches:
    """Polyps within the same 30 degrees lie on the same wall."""

    def see(self, frame, box, mask):
        shown = (centre(frame, place) for place in PLACES if place.within(box).area == place.area)
        wall = np.random.default_rng(int(next(shown)[1]) // 15).normal(size=(1, 4, 4, 32))
        return lambda: {"descriptors": wall, "tissue": np.ones((1, 4, 4))}


def toy_models():
    """With a bundle of format 1 the score is the cosine, which the angles give."""
    bundle, changes = open_bundle(FORMAT_1), {"detector_size": SIZE, "mucosa": Mucosa(share=0, typical=[0, 0, 1])}
    runners = {
        "detector": Detector(),
        "encoder": Encoder(),
        "fusion": Fusion(),
        "patches": Patches(),
        "tissue": Tissue(),
    }
    return Models(
        replace(bundle, manifest=bundle.manifest.model_copy(update=changes)), "cpu", runners, small_print=SmallPrint()
    )


@contextmanager
def seen_clearly():
    """A painted square would count as obscured."""
    with patch("edge_app.reid.tracking.collector.quality", lambda *_: Quality(1.0, good=True)):
        yield


def whole_scope():
    return Scope(ScopeSettings(picture=(0, 0, *SIZE)))


def crowd(embedding, polyps, undecided=0):
    """The events of that many earlier sightings."""
    plain = {"time": 0, "start": 0, "end": 0, "contrast": 1, "views": (), "view_times": (), "companions": ()}
    for id in range(1, polyps + undecided + 1):
        yield Sighted(sighting=id, ended=True, embedding=embedding.tolist(), **plain)
        if id <= polyps:
            yield Numbered(time=0, sighting=id, polyp=id)
