import numpy as np
import pytest

from edge_app.common.palette import colour_of
from edge_app.frames.box import Box
from edge_app.overlay.memory import Memory
from edge_app.overlay.panel import card_for
from edge_app.overlay.renderer import Renderer
from edge_app.overlay.scene import STAGE, Scene
from edge_app.reid.gallery.events import Matched, Noted, Numbered, Sighted, Suggested
from edge_app.reid.result import FrameResult, Shown
from edge_app.reid.scope.picture import Picture
from edge_app.reid.scope.redaction import Redaction
from edge_app.reid.tracking.finder import Staged

SIZE = int(STAGE.width), int(STAGE.height)
NOTHING_HIDDEN = Redaction(STAGE, Picture.whole(SIZE), np.zeros((64, 64), np.uint8))
MIDDLE = Box(400, 300, 500, 400)


def sighted(id, start=0):
    return Sighted(
        time=start,
        sighting=id,
        start=start,
        end=start + 1,
        ended=False,
        embedding=(1,),
        view_times=(),
        contrast=1,
        views=(id,),
        companions=(),
    )


def result(time, boxes=(), events=()):
    shown = [Shown(id, Box(*box), 1, id) for id, box in enumerate(boxes, 1)]
    views = {event.sighting: np.full((9, 9, 3), 100 + event.sighting, np.uint8) for event in events}
    return FrameResult(time, NOTHING_HIDDEN, shown=shown, events=list(events), views=views)


def numbered(*ids):
    return [event for id in ids for event in (sighted(id), Numbered(time=0, sighting=id, polyp=id))]


def drawn(*results):
    renderer = Renderer()
    for one in results:
        renderer.follow(scene := Scene(one, "live", Staged(np.full((SIZE[1], SIZE[0], 3), 77, np.uint8), STAGE)))
    return renderer.draw(scene)


def pixels(canvas, colour):
    return int((canvas == colour).all(2).sum())


@pytest.mark.parametrize(
    "boxes", [[MIDDLE], [(0, 0, 90, 90)], [(850, 600, 940, 676)], [(300, 0, 600, 676)], [MIDDLE, (420, 220, 520, 298)]]
)
def test_box_and_label_never_cover_a_polyp(boxes):
    canvas = drawn(result(0, boxes, numbered(*range(1, len(boxes) + 1))), result(0.1, boxes))
    assert all((canvas[Box(*box).slices()] == 77).all() for box in boxes)
    assert pixels(canvas[STAGE.slices()], colour_of(1)) > 1200


def test_a_box_neither_flashes_up_nor_blinks():
    assert (drawn(result(0, [MIDDLE]))[STAGE.slices()] == 77).all()
    steady = [result(0, [MIDDLE], numbered(1)), result(0.1, [MIDDLE])]
    assert (drawn(*steady, result(0.2)) == drawn(*steady)).all()
    assert (drawn(*steady, result(0.5))[STAGE.slices()] == 77).all()


@pytest.mark.parametrize(
    ("box", "caption"),
    [
        ((0, 300, 60, 400), "at the left edge"),
        ((400, 600, 500, 676), "at the bottom edge"),
        (MIDDLE, "within the picture"),
    ],
)
def test_a_lost_polyp_shows_where_it_left(box, caption):
    results, memory = [result(0, [box], numbered(1)), result(0.1, [box]), result(1)], Memory()
    for one in results:
        memory.follow(one)
    assert card_for(memory, None)[:3:2] == ("Polyp 1 lost", caption)
    assert (pixels(drawn(*results)[Box(*box).slices()], colour_of(1)) > 400) == (box != MIDDLE)


def test_a_match_shows_the_earlier_view_and_when():
    match = Matched(time=126, sighting=1, polyp=2, earlier=2, distance=0.1)
    results, memory = [result(1, events=numbered(2)), result(126, [MIDDLE], [sighted(1, 125), match])], Memory()
    for one in results:
        memory.follow(one)
    assert card_for(memory, 1)[:3:2] == ("Polyp 2, as seen before", "at 0:00, 2:05 ago")
    assert pixels(drawn(*results), (102, 102, 102)) > 180**2


@pytest.mark.parametrize(
    ("events", "title", "reason"),
    [
        ([Suggested(time=9, sighting=1, polyp=2)], "Possibly polyp 2", ""),
        (
            [
                Numbered(time=9, sighting=1, polyp=3),
                Matched(time=9, sighting=1, polyp=2, earlier=2, distance=0.1, reason="its surface matches", joined=3),
            ],
            "3 is polyp 2: joined",
            "its surface matches",
        ),
    ],
)
def test_a_possible_match_and_a_join_show_the_earlier_polyps_view(events, title, reason):
    results, memory = [result(1, events=numbered(2)), result(9, [MIDDLE], [sighted(1, 8), *events])], Memory()
    for one in results:
        memory.follow(one)
    assert (card_for(memory, 1).title, card_for(memory, 1).reason) == (title, reason)
    assert pixels(drawn(*results), (102, 102, 102)) > 180**2


def test_every_marked_polyp_stays_on_screen_and_a_dismissed_one_is_quiet():
    notes = [Noted(time=0, sighting=id, note="mark" if id > 1 else "dismiss") for id in range(1, 10)]
    canvas = drawn(result(0, [MIDDLE], numbered(*range(1, 21)) + notes), result(0.1, [MIDDLE]))
    assert [pixels(canvas, (100 + id,) * 3) > 600 for id in range(1, 10)] == [False] + [True] * 8
    assert not pixels(canvas[STAGE.slices()], colour_of(1))
