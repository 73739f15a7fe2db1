"""The rules for the look alone, on embeddings on a circle: 26 degrees apart is a distance of 0.1, 46 is 0.3."""

import numpy as np
import pytest

from edge_app.reid.gallery.gallery import Gallery
from tests.reid import walls
from tests.reid.walls import at


def by_look():
    return walls.Procedure(walls.manifest(same=0.9, new=0.7, aligned=1, look=0.9, recent=0, margin=0.045))


@pytest.mark.parametrize(
    ("angles", "numbers"),
    [
        pytest.param([0, 90, 10, 100], [1, 2, 1, 2], id="same and new"),
        pytest.param([0, 35], [1, None], id="neither near nor far"),
        pytest.param([0, 48, 23], [1, 2, None], id="two match about equally"),
        pytest.param([0, 24, 48], [1, 1, None], id="a matched sighting does not justify a match alone"),
        pytest.param([0, 24, 40], [1, 1, 1], id="with the first sighting's agreement it does"),
        pytest.param([0, 35, 20], [1, None, 1], id="an undecided sighting does not compete"),
        pytest.param([0, 35, 40, 50], [1, None, None, 2], id="an undecided sighting that returns has to earn a number"),
    ],
)
def test_one_sighting_after_another(angles, numbers):
    procedure = by_look()
    assert [procedure.look(sighting, angle) for sighting, angle in enumerate(angles)] == numbers


@pytest.mark.parametrize(("contrast", "number"), [(0.2, 1), (0.1, None)])
def test_sightings_that_look_like_plain_mucosa_have_to_be_nearer(contrast, number):
    procedure = by_look()
    procedure.look(1, 0, contrast=contrast)
    assert procedure.look(2, 20, contrast=contrast) == number


@pytest.mark.parametrize(("clarity", "number"), [(0.5, 1), (0.3, None)])
def test_obscured_sightings_have_to_be_nearer(clarity, number):
    procedure = by_look()
    procedure.look(1, 0, clarity=clarity)
    assert procedure.look(2, 20, clarity=clarity) == number


def test_twins_in_view_together_get_two_numbers_and_neither_is_matched_later():
    procedure = by_look()
    assert procedure.look(1, 0, {2: 2}) == 1
    assert procedure.look(2, 2, {1: 0}) == 2
    assert procedure.look(3, 1) is None


def test_two_in_view_that_both_match_one_polyp_stay_undecided_even_after_one_leaves():
    procedure = by_look()
    procedure.look(1, 0)
    assert procedure.look(2, 5, {3: -6}) is None
    assert procedure.look(3, -6, {2: 5}) is None


def test_the_clearly_nearer_of_two_in_view_takes_the_number():
    procedure = by_look()
    procedure.look(1, 0)
    assert procedure.look(3, 24, {2: 2}, ends=False) is None
    assert procedure.look(2, 2, {3: 24}, ends=False) == 1
    assert procedure.look(3, 24, {2: 2}) == 2


def test_a_match_is_held_through_small_doubt_and_withdrawn_on_more():
    procedure = by_look()
    procedure.look(1, 0)
    assert [procedure.look(2, angle, ends=False) for angle in (20, 35)] == [1, 1]
    assert procedure.look(2, 60, ends=False, well_seen=False) == 1
    assert procedure.look(2, 60) == 2
    assert procedure.gallery.sightings[2].corrections == [(120, 1)]
    assert procedure.look(3, 55) == 2


@pytest.mark.parametrize(("age", "number", "polyps"), [(1, 1, [1, 3]), (5, 2, [1, 2, 3])])
def test_a_young_new_number_is_corrected_and_never_used_again(age, number, polyps):
    procedure = by_look()
    procedure.look(1, 0)
    assert procedure.look(2, 50, ends=False) == 2
    assert procedure.look(2, 10, age=age) == number
    assert procedure.look(3, 180) == 3
    assert list(procedure.gallery.by_polyp()) == polyps


def test_replaying_the_events_restores_the_gallery():
    procedure, rng = by_look(), np.random.default_rng(0)
    for sighting in range(60):
        procedure.look(sighting, rng.uniform(0, 360), ends=False)
        procedure.look(sighting, rng.uniform(0, 360))
    galleries = procedure.gallery, Gallery(procedure.events)
    live, replayed = ([[(s.id, s.polyp) for s in group] for group in g.nearest(at(7))] for g in galleries)
    assert live == replayed
    assert {event.kind for event in procedure.events} == {"sighted", "numbered", "matched", "suggested", "withdrawn"}
