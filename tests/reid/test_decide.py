"""The rules for the wall, time and joins. Sharing 64, 30, 18 or 8 patches gives a support of 61, 39, 28 or 16."""

import numpy as np
import pytest

from edge_app.frames.box import Box
from edge_app.reid.gallery.events import Doubted, Numbered, Withdrawn
from edge_app.reid.gallery.exemplars import EXEMPLARS, exemplars
from edge_app.reid.matching.compare import Appearance
from edge_app.reid.matching.geometry import align
from edge_app.reid.matching.wide_view import WideView
from tests.reid import walls
from tests.reid.walls import at, wide

# All look alike, which adds 2.4. Walls that share nothing get the 6 of chance, and so score 8.4.
MANIFEST = walls.manifest(same=36, new=9, aligned=20, look=1000, recent=9, margin=0.1)
COHORT = np.stack([at(degrees) for degrees in range(60, 300, 4)])


class Procedure(walls.Procedure):
    def __init__(self):
        super().__init__(MANIFEST, COHORT)

    def see(self, id, *views, beside=(), **more):
        companions = {other: Appearance(at(0), 1, 1, (wide(90 + other),)) for other in beside}
        return self.ask(id, Appearance(at(0), 1, 1, views), companions, **more)


@pytest.fixture
def procedure():
    procedure = Procedure()
    assert procedure.see(1, wide(1)) == 1
    return procedure


@pytest.mark.parametrize(
    ("view", "more", "number", "possibly"),
    [
        pytest.param(wide(1, 30), {}, 1, None, id="the same wall"),
        pytest.param(wide(2), {}, 2, None, id="a look-alike on another wall"),
        pytest.param(wide(1, column=5), {}, 2, None, id="a neighbour on the same wall"),
        pytest.param(wide(1, 18), {}, None, 1, id="too little of the wall"),
        pytest.param(wide(1, 18), {"start": 65}, 1, None, id="which is enough seconds later"),
        pytest.param(wide(1, 18), {"start": 65, "at_spots": {1: False}}, None, 1, id="but not at another spot"),
        pytest.param(wide(2), {"start": 61.1}, None, 1, id="time alone is no match, but holds a new number back"),
        pytest.param(wide(2), {"start": 75}, 2, None, id="for ten seconds"),
        pytest.param(wide(2), {"start": 62, "at_spots": {1: False}}, 2, None, id="unless it is at another spot"),
        pytest.param(wide(1, 8), {"start": 65, "at_spots": {1: True}}, 1, None, id="the same spot"),
        pytest.param(wide(1, column=5), {"at_spots": {1: True}}, 2, None, id="unless the wall disagrees"),
        pytest.param(wide(2), {"well_seen": False}, None, 1, id="a poor view earns no number"),
    ],
)
def test_a_second_sighting(procedure, view, more, number, possibly):
    assert (procedure.see(2, view, **more), procedure.gallery.sightings[2].possibly) == (number, possibly)


def test_a_ribbed_wall_counts_for_less_than_one_that_fits_in_one_way_only():
    rng = np.random.default_rng(0)
    ribs = np.tile(rng.normal(size=(8, 1, 256)), (1, 8, 1)) + 0.3 * rng.normal(size=(8, 8, 256))
    ribbed = WideView.of(Box.from_size(1, 3, 2, 2), np.ones((8, 8), bool), ribs)
    assert align(wide(1), wide(1)).onto == pytest.approx(61, abs=0.5)
    assert align(ribbed, ribbed).onto < 36  # too little for "same", though every patch has its twin under it


def test_a_wall_that_agrees_a_little_everywhere_counts_for_more_than_a_few_patches_that_agree_exactly():
    rng, polyp, whole = np.random.default_rng(0), Box.from_size(1, 3, 2, 2), np.ones((8, 8), bool)
    wall, other = rng.normal(size=(2, 8, 8, 256))
    dim = WideView.of(polyp, whole, wall + 1.7 * other)
    by_chance = WideView.of(polyp, whole, np.where(walls.SCATTERED[..., None] < 20, wall, other))
    original = WideView.of(polyp, whole, wall)
    assert align(original, dim).onto > MANIFEST.scores.aligned > align(original, by_chance).onto > 0


@pytest.mark.parametrize(("clarity", "number"), [(1, None), (0.3, 1)])
def test_something_else_at_its_very_spot_is_not_the_polyp_unless_it_is_obscured(procedure, clarity, number):
    assert procedure.ask(2, Appearance(at(180), 1, clarity, (wide(1),)), at_spots={1: True}) == number


def test_a_match_says_why(procedure):
    procedure.see(2, wide(1))
    procedure.see(3, wide(1, 8), at_spots={2: True})
    reasons = [procedure.gallery.sightings[id].match.reason for id in (2, 3)]
    assert reasons == ["the vessels beside it match", "it is at the same spot on the wall"]


def test_time_speaks_only_for_the_polyp_that_was_lost_last(procedure):
    procedure.see(2, wide(2), start=62, at_spots={1: False})
    assert procedure.see(3, wide(1, 18), start=65) is None


def test_a_removed_polyp_that_returns_twice_gets_no_second_number(procedure):
    procedure.note(1, "removed")
    assert [procedure.see(2, wide(1, 18), wide(5)), procedure.see(3, wide(1, 18), wide(5))] == [None, None]
    assert (procedure.decision.reason, procedure.gallery.last_number) == (
        "it is most like a polyp that has been removed",
        1,
    )


def test_a_later_view_joins_its_own_number_to_the_earlier_one(procedure):
    assert procedure.see(2, wide(2), ends=False) == 2
    assert procedure.see(2, wide(2), wide(1), age=30) == 1
    assert (procedure.gallery.sightings[2].match.joined, list(procedure.gallery.firsts)) == (2, [1])
    assert procedure.see(3, wide(3)) == 3


def test_a_sighting_that_shows_both_walls_joins_two_numbers_with_all_their_sightings(procedure):
    assert [procedure.see(2, wide(2)), procedure.see(3, wide(2))] == [2, 2]
    procedure.see(4, wide(1), wide(2))
    assert procedure.numbers() == [1, 1, 1, 1]
    assert {sighting.id for sighting in procedure.gallery.resting_on(procedure.gallery.sightings[4])} == {2, 3}


def test_an_undecided_sighting_does_not_compete_with_its_polyp_and_is_joined_to_it(procedure):
    assert procedure.see(2, wide(1, 18), wide(2)) is None
    procedure.see(3, wide(1, 30), wide(2))
    assert procedure.numbers() == [1, 1, 1]


def test_a_join_takes_the_full_evidence(procedure):
    procedure.see(2, wide(2), start=62, at_spots={1: False}, ends=False)
    assert procedure.see(2, wide(2), wide(1, 18), start=62) == 2


BARS = {
    "seen together": lambda procedure: procedure.see(2, wide(2), beside=[1]),
    "removed": lambda procedure: (procedure.see(2, wide(2)), procedure.note(1, "removed")),
    "dismissed": lambda procedure: (procedure.see(2, wide(2)), procedure.note(1, "dismiss")),
    "an absence": lambda procedure: (procedure.change(Doubted(time=99, since=99)), procedure.see(2, wide(2))),
    "staff have marked the later": lambda procedure: (procedure.see(2, wide(2)), procedure.note(2, "mark")),
}


@pytest.mark.parametrize("bar", BARS)
def test_two_numbers_that_may_not_be_joined_stay_two_and_neither_is_claimed(procedure, bar):
    BARS[bar](procedure)
    assert (procedure.see(3, wide(1), wide(2)), procedure.numbers()[:2]) == (None, [1, 2])


def test_where_staff_have_used_the_later_number_the_join_is_only_offered(procedure):
    procedure.see(2, wide(2), ends=False)
    procedure.note(2, "mark")
    assert (procedure.see(2, wide(2), wide(1)), procedure.gallery.sightings[2].possibly) == (2, 1)


def test_a_rejected_match_is_never_joined_again_nor_offered(procedure):
    procedure.see(2, wide(1), ends=False)
    procedure.change(Withdrawn(time=0, sighting=2, rejected=True), Numbered(time=0, sighting=2, polyp=2))
    assert (procedure.see(2, wide(1)), procedure.gallery.sightings[2].possibly) == (2, None)


def test_a_matched_sightings_wall_does_not_justify_a_match_alone(procedure):
    assert procedure.see(2, wide(1), wide(2)) == 1
    assert procedure.see(3, wide(2)) is None
    assert procedure.see(4, wide(2), wide(1, 10)) == 1


def test_a_polyp_keeps_ten_wide_views_and_its_odd_look_among_them(procedure):
    procedure.see(2, wide(1), wide(7))
    for id in range(3, 10):
        procedure.see(id, wide(1, 64 - id), wide(1, 50 - id))
    kept = [view for _, look in exemplars(list(procedure.gallery.sightings.values())) for view in look.wide_views]
    assert (len(kept), wide(7) in kept, kept[0]) == (EXEMPLARS, True, wide(1))
