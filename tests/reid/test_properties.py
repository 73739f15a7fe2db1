"""What holds for any views and any boxes, with the real networks."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge_app.frames.box import Box
from edge_app.frames.host import HostFrame
from edge_app.inference.bundle import SLOTS
from edge_app.procedure.mot import GivenBoxes
from edge_app.reid.matching.encoder import Encoder
from edge_app.reid.matching.view import View, unit
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.scope.scope import Scope, ScopeSettings
from edge_app.reid.tracking.buffer import TrackletBuffer
from edge_app.reid.tracking.detector import Detection
from tests.properties import examples
from tests.support import phantom

FEATURES = np.random.default_rng(0).normal(size=(30, 256))
VIEWS = st.builds(
    lambda like, other, share, sharpness, patch: View(
        0, Box(0, 0, 1, 1), sharpness, unit(like + share * other), mucosa=None if patch is None else unit(patch)
    ),
    *[st.sampled_from(list(FEATURES))] * 2,
    st.floats(0, 0.5),
    st.floats(0, 8) | st.floats(4, 5),
    st.none() | st.sampled_from(list(FEATURES)),
)
CORNERS = st.sampled_from([-9e8, -0.999999, 0, 189.5, 359.999999, 639.999999]) | st.floats(-50, 700)
SIDES = st.sampled_from([1, 9.9e8]) | st.floats(1, 700)


@examples(40)
@given(
    st.lists(VIEWS, min_size=2, max_size=SLOTS).flatmap(lambda views: st.tuples(st.just(views), st.permutations(views)))
)
def test_the_order_of_views_does_not_change_an_embedding(models, orders):
    one, other = (Encoder(models).fuse(views)() for views in orders)
    assert 1 - one @ other < 1e-3  # a sum in another order can tip an INT8 rounding. The margin is 0.044


@examples(25)
@given(st.lists(VIEWS, min_size=20, max_size=40))
def test_a_buffer_is_never_empty_nor_over_its_slots(views):
    buffer = TrackletBuffer()
    for view in views:
        buffer.offer(view)
        assert 1 <= len(buffer.views) <= SLOTS


@examples(30)
@given(st.lists(st.builds(Box.from_size, CORNERS, CORNERS, SIDES, SIDES), min_size=1, max_size=2, unique=True))
def test_any_box_that_a_file_may_give_goes_through_the_core(models, boxes):
    core, given = Pipeline(models, Scope(ScopeSettings())), GivenBoxes({1: [Detection(box, 1.0) for box in boxes]})
    for step in range(3):
        frame = HostFrame([phantom()[60 + step][0]], 0.2 * step)
        shown = core.step(frame, used := given.of(1, frame.size)).shown
        numbers = [box.polyp for box in shown if box.polyp]
        assert (len(shown), len(set(numbers))) == (len(used), len(numbers))
