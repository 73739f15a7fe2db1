"""The safety rules, on embeddings that lie on a circle: 26 degrees apart is a distance of 0.1, and 46 is 0.3."""

import math

import numpy as np
import pytest

from edge_app.inference.bundle import Thresholds
from edge_app.reid.gallery.decide import Question, answer
from edge_app.reid.gallery.events import Sighted
from edge_app.reid.gallery.gallery import Gallery

THRESHOLDS = Thresholds(detect=0.5, follow=0.3, same=0.1, new=0.3, margin=0.04, contrast=0.5, cut=0.5)


def at(degrees):
    return np.array([math.cos(math.radians(degrees)), math.sin(math.radians(degrees))], np.float32)


class Procedure:
    def __init__(self):
        self.gallery, self.events = Gallery(), []

    def look(self, sighting, degrees, companions=None, age=0.5, ends=True, contrast=1):
        beside = {other: at(angle) for other, angle in (companions or {}).items()}
        events = answer(Question(sighting, age, at(degrees), contrast, beside), self.gallery, THRESHOLDS, sighting)
        times = {"time": sighting, "start": sighting, "end": sighting}
        sighted = Sighted(
            **times,
            sighting=sighting,
            ended=ends,
            embedding=at(degrees).tolist(),
            contrast=contrast,
            views=(),
            view_times=(),
            companions=beside.keys(),
        )
        for event in [sighted, *events]:
            self.gallery.apply(event)
            self.events.append(event)
        return self.gallery.sightings[sighting].polyp


@pytest.mark.parametrize(
    ("angles", "numbers"),
    [
        pytest.param([0, 90, 10, 100], [1, 2, 1, 2], id="same and new"),
        pytest.param([0, 35], [1, None], id="neither near nor far"),
        pytest.param([0, 48, 23], [1, 2, None], id="two match about equally"),
        pytest.param([0, 24, 48], [1, 1, None], id="a matched sighting does not justify a match alone"),
        pytest.param([0, 24, 40], [1, 1, 1], id="with the first sighting's agreement it does"),
        pytest.param([0, 35, 20], [1, None, None], id="an undecided sighting competes"),
        pytest.param([0, 35, 40, 36], [1, None, 2, 2], id="an undecided sighting that returns gets its own number"),
    ],
)
def test_one_sighting_after_another(angles, numbers):
    procedure = Procedure()
    assert [procedure.look(sighting, angle) for sighting, angle in enumerate(angles)] == numbers


@pytest.mark.parametrize(("contrast", "number"), [(0.2, 1), (0.1, None)])
def test_sightings_that_look_like_plain_mucosa_have_to_be_nearer(contrast, number):
    procedure = Procedure()
    procedure.look(1, 0, contrast=contrast)
    assert procedure.look(2, 20, contrast=contrast) == number


def test_twins_in_view_together_get_two_numbers_and_neither_is_matched_later():
    procedure = Procedure()
    assert procedure.look(1, 0, {2: 2}) == 1
    assert procedure.look(2, 2, {1: 0}) == 2
    assert procedure.look(3, 1) is None


def test_two_in_view_that_both_match_one_polyp_stay_undecided_even_after_one_leaves():
    procedure = Procedure()
    procedure.look(1, 0)
    assert procedure.look(2, 5, {3: -6}) is None
    assert procedure.look(3, -6, {2: 5}) is None


def test_the_clearly_nearer_of_two_in_view_takes_the_number():
    procedure = Procedure()
    procedure.look(1, 0)
    assert procedure.look(3, 24, {2: 2}, ends=False) is None
    assert procedure.look(2, 2, {3: 24}, ends=False) == 1
    assert procedure.look(3, 24, {2: 2}) == 2


def test_a_match_is_held_through_small_doubt_and_withdrawn_on_more():
    procedure = Procedure()
    procedure.look(1, 0)
    assert [procedure.look(2, angle, ends=False) for angle in (20, 35, 60)] == [1, 1, None]
    assert procedure.look(2, 60) == 2
    assert procedure.gallery.sightings[2].corrections == [(2, 1)]
    assert procedure.look(3, 55) == 2


@pytest.mark.parametrize(("age", "number", "polyps"), [(1, 1, [1, 3]), (5, 2, [1, 2, 3])])
def test_a_young_new_number_is_corrected_and_never_used_again(age, number, polyps):
    procedure = Procedure()
    procedure.look(1, 0)
    assert procedure.look(2, 50, ends=False) == 2
    assert procedure.look(2, 10, age=age) == number
    assert procedure.look(3, 180) == 3
    assert list(procedure.gallery.by_polyp()) == polyps


def test_replaying_the_events_restores_the_gallery():
    procedure, rng = Procedure(), np.random.default_rng(0)
    for sighting in range(60):
        procedure.look(sighting, rng.uniform(0, 360), ends=False)
        procedure.look(sighting, rng.uniform(0, 360))
    galleries = procedure.gallery, Gallery(procedure.events)
    live, replayed = ([(c.sighting.id, c.sighting.polyp, c.distance) for c in g.candidates(at(7))] for g in galleries)
    assert live == replayed
    assert {event.kind for event in procedure.events} == {"sighted", "numbered", "matched", "withdrawn"}
