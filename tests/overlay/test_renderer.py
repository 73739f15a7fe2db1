import numpy as np
import pytest

from edge_app.common.palette import colour_of
from edge_app.frames.box import Box
from edge_app.overlay.renderer import STAGE, Renderer, Staged
from edge_app.reid.events import Numbered, Sighted
from edge_app.reid.pipeline import FrameResult, Shown


@pytest.mark.parametrize(
    "box", [(400, 300, 500, 400), (0, 0, 90, 90), (900, 650, 980, 720), (300, 0, 600, 720), (700, 0, 980, 720)]
)
def test_box_and_label_never_cover_the_polyp(box):
    sighted = Sighted(
        time=1, sighting=1, start=0, end=1, ended=False, embedding=(1,), contrast=1, views=(), companions=frozenset()
    )
    result = FrameResult(1, shown=[Shown(1, Box(*box), 1, 1)], events=[sighted, Numbered(time=1, sighting=1, polyp=1)])
    canvas = Renderer().draw(Staged(np.full((720, 980, 3), 77, np.uint8), STAGE), result, "")
    assert (canvas[Box(*box).slices()] == 77).all()
    assert (canvas[STAGE.slices()] == colour_of(1)).all(2).sum() > 1500
