"""The real rules and the real gallery, on sightings whose evidence can be worked out by hand."""

import math
from functools import cache

import numpy as np

from edge_app.frames.box import Box
from edge_app.inference.bundle import Scores, open_bundle
from edge_app.reid.gallery.candidates import CandidateSearch, Subject
from edge_app.reid.gallery.decide import Question, decide
from edge_app.reid.gallery.events import Noted, Sighted
from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.gallery.outcome import events_of
from edge_app.reid.matching.compare import Appearance, Comparer
from edge_app.reid.matching.wide_view import WideView

SCATTERED = np.random.default_rng(0).permutation(64).reshape(8, 8)


def at(degrees):
    return np.array([math.cos(math.radians(degrees)), math.sin(math.radians(degrees))], np.float32)


def wide(wall, patches=64, column=1):
    """So many patches of a wall, with a polyp at that column. Two views that share all 64 have a support of 61."""
    descriptors = np.random.default_rng(wall).normal(size=(8, 8, 256))
    return WideView.of(Box.from_size(column, 3, 2, 2), patches > SCATTERED, descriptors)


@cache
def manifest(**scores):
    shipped = open_bundle().manifest
    thresholds = shipped.thresholds.model_copy(update={"same": 0.1, "contrast": 0.5})
    return shipped.model_copy(update={"thresholds": thresholds, "scores": Scores(**scores)})


class Procedure:
    """Sightings are a minute apart, unless they say when they start. Each lasts a second."""

    def __init__(self, manifest, cohort=None):
        self.gallery, self.events, self.manifest = Gallery(), [], manifest
        self.search = CandidateSearch(self.gallery, Comparer(cohort))

    def ask(self, id, appearance, companions=None, age=0.5, ends=True, start=None, at_spots=None, well_seen=True):
        """Its number, once it has been asked about until the answer stands."""
        start, companions = 60 * id if start is None else start, companions or {}
        times = {"time": start, "start": start, "end": start + 1, "views": (), "view_times": ()}
        looks = appearance._asdict() | {"embedding": appearance.embedding.tolist()}
        sighted = Sighted(sighting=id, ended=False, companions=companions.keys(), **times, **looks)
        events = [sighted]
        while events:
            self.change(*events)
            own, candidates = self.gallery.sightings[id], None
            while candidates is None:
                self.search.allow(1)
                candidates = self.search.candidates(Subject(id, start, appearance, companions, at_spots or {}))
            self.decision = decide(Question(own, candidates, age, well_seen), self.gallery, self.manifest)
            events = events_of(self.decision, own, self.gallery, start)
        self.change(sighted.model_copy(update={"ended": ends}))
        return own.polyp

    def look(self, id, degrees, companions=None, contrast=1, clarity=1, **more):
        beside = {other: Appearance(at(angle), 1) for other, angle in (companions or {}).items()}
        return self.ask(id, Appearance(at(degrees), contrast, clarity), beside, **more)

    def note(self, sighting, note):
        self.change(Noted(time=0, sighting=sighting, note=note))

    def change(self, *events):
        self.events += self.gallery.change(*events).events

    def numbers(self):
        return [sighting.polyp for sighting in self.gallery.sightings.values()]
