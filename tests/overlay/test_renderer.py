import cv2
import numpy as np
import pytest

from edge_app.common.palette import colour_of
from edge_app.frames.box import Box
from edge_app.overlay.card import card_for
from edge_app.overlay.memory import Memory
from edge_app.overlay.renderer import Renderer
from edge_app.overlay.scene import LARGE, STANDARD, Handover, Scene
from edge_app.reid.gallery.events import Matched, Noted, Numbered, Sighted, Suggested
from edge_app.reid.result import FrameResult, Shown
from edge_app.reid.tracking.finder import ViewportImage
from tests.support import read_lettering

STAGE = STANDARD.picture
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


def result(time, boxes=(), events=(), **more):
    shown = [Shown(id, Box(*box), 1, id) for id, box in enumerate(boxes, 1)]
    views = {event.sighting: np.full((9, 9, 3), 100 + event.sighting, np.uint8) for event in events}
    return FrameResult(time, STAGE, shown=shown, events=list(events), views=views, **more)


def numbered(*ids):
    return [event for id in ids for event in (sighted(id), Numbered(time=0, sighting=id, polyp=id))]


def drawn(*results, layout=STANDARD, state="live", **more):
    renderer, picture = Renderer(layout), np.full((*layout.viewport().size[::-1], 3), 77, np.uint8)
    for one in results:
        renderer.follow(scene := Scene(one, state, ViewportImage(picture, STAGE) if state == "live" else None, **more))
    return renderer.draw(scene)


def pixels(canvas, colour):
    return int((canvas == colour).all(2).sum())


@pytest.mark.parametrize(
    "boxes", [[MIDDLE], [(0, 0, 90, 90)], [(710, 556, 800, 632)], [(300, 0, 600, 632)], [MIDDLE, (420, 220, 520, 298)]]
)
def test_box_and_label_never_cover_a_polyp(boxes):
    canvas = drawn(result(0, boxes, numbered(*range(1, len(boxes) + 1))), result(0.1, boxes))
    assert all((canvas[Box(*box).slices()] == 77).all() for box in boxes)
    # more than a box's outline alone, so the label is there too
    assert pixels(canvas[STAGE.slices()], colour_of(1)) > 1200


def test_a_box_neither_flashes_up_nor_blinks():
    assert (drawn(result(0, [MIDDLE]))[STAGE.slices()] == 77).all()
    steady = [result(0, [MIDDLE], numbered(1)), result(0.1, [MIDDLE])]
    assert (drawn(*steady, result(0.2)) == drawn(*steady)).all()
    assert (drawn(*steady, result(0.5))[STAGE.slices()] == 77).all()


@pytest.mark.parametrize(
    ("box", "caption"),
    [
        ((0, 300, 60, 400), "At the left edge"),
        ((400, 556, 500, 632), "At the bottom edge"),
        (MIDDLE, "Within the picture"),
    ],
)
def test_a_lost_polyp_shows_where_it_left(box, caption):
    results, memory = [result(0, [box], numbered(1)), result(0.1, [box]), result(1, highlighted=1)], Memory()
    for one in results:
        memory.follow(one)
    assert card_for(memory, results[-1])[:3:2] == ("Polyp 1 lost", caption)
    # the arrow is a triangle of 720 pixels
    assert (pixels(drawn(*results)[Box(*box).slices()], colour_of(1)) > 400) == (box != MIDDLE)


@pytest.mark.parametrize("layout", [STANDARD, LARGE])
def test_a_match_shows_the_first_sighting_large_and_not_the_nearest(layout):
    matches = [
        Matched(time=126, sighting=id, polyp=2, earlier=earlier, distance=0.1) for id, earlier in ((3, 2), (1, 3))
    ]
    earlier = result(1, events=[*numbered(2), sighted(3, 60), matches[0]])
    results, memory = [earlier, result(126, [MIDDLE], [sighted(1, 125), matches[1]])], Memory()
    for one in results:
        memory.follow(one)
    assert card_for(memory, results[-1])[2:] == ("It looks the same", "First seen at 0:00")
    canvas = drawn(*results, layout=layout)
    assert pixels(canvas, (102,) * 3) > 360**2 > 100**2 > pixels(canvas, (103,) * 3)


@pytest.mark.parametrize(
    ("events", "title", "reason"),
    [
        ([Suggested(time=9, sighting=1, polyp=2)], "Possibly polyp 2", "If it is, press 'same'"),
        (
            [
                Numbered(time=9, sighting=1, polyp=3),
                Matched(time=9, sighting=1, polyp=2, earlier=2, distance=0.1, reason="its surface matches", joined=3),
            ],
            "3 is polyp 2: joined",
            "Its surface matches",
        ),
    ],
)
def test_a_possible_match_and_a_join_show_the_earlier_polyps_view(events, title, reason):
    results, memory = [result(1, events=numbered(2)), result(9, [MIDDLE], [sighted(1, 8), *events])], Memory()
    for one in results:
        memory.follow(one)
    assert card_for(memory, results[-1])[:3:2] == (title, reason)
    assert pixels(drawn(*results), (102, 102, 102)) > 400**2


def test_every_marked_polyp_stays_on_screen_and_a_dismissed_one_is_quiet():
    notes = [Noted(time=0, sighting=id, note="mark" if id > 1 else "dismiss") for id in range(1, 10)]
    canvas = drawn(result(0, [MIDDLE], numbered(*range(1, 21)) + notes), result(0.1, [MIDDLE]))
    # a tile of 25 pixels square is the least that shows a polyp
    assert [pixels(canvas, (100 + id,) * 3) > 600 for id in range(1, 10)] == [False] + [True] * 8
    assert not pixels(canvas[STAGE.slices()], colour_of(1))


MARKED = result(0, events=[*numbered(1, 2), Noted(time=0, sighting=2, note="mark")])


def test_the_warning_comes_as_soon_as_the_scope_is_out():
    assert "FIND AGAIN: 2" in read_lettering(drawn(MARKED)[STANDARD.banner.slices()])
    assert "Still marked: 2" in read_lettering(drawn(MARKED, state="outside")[STAGE.slices()])


def test_the_chosen_polyp_is_shown_large():
    assert pixels(drawn(MARKED, result(1, highlighted=2, chosen=True)), (102,) * 3) > 400**2


def test_large_type_can_be_read_at_a_quarter_of_the_size():
    possibly = result(9, [MIDDLE], [sighted(3, 8), Suggested(time=9, sighting=3, polyp=2)])
    possibly.shown[0] = Shown(3, MIDDLE, 1, None)
    small = cv2.resize(drawn(MARKED, possibly, layout=LARGE), (320, 180), interpolation=cv2.INTER_AREA)
    assert "Possibly polyp 2" in read_lettering(cv2.resize(small, (1280, 720))[LARGE.panel.slices()][:90])


@pytest.mark.parametrize("layout", [STANDARD, LARGE])
def test_the_summary_pages_through_every_polyp(layout):
    twenty, shown = result(0, events=numbered(*range(1, 21))), set()
    for page in range(10):
        canvas = drawn(twenty, result(6 * page), layout=layout, state="waiting", ended=True)
        shown |= {id for id in range(1, 21) if (canvas[..., 0] == 100 + id).sum() > 80**2}
    assert shown == set(range(1, 21))


def test_the_last_patients_outcome_shows_beside_the_next_procedure():
    said = read_lettering(drawn(result(0), handover=Handover("R00012", 3, 2, (2,)))[STANDARD.panel.slices()])
    assert "00012" in said.replace("O", "0")  # in OpenCV 4's font, OCR cannot tell the two apart
    assert "Marked, and not cleared" in said
