import cv2
import numpy as np
import pytest

from edge_app.common.errors import DeviceError
from edge_app.frames.box import Box
from edge_app.frames.host import HostFrame
from edge_app.overlay.scene import state_of
from edge_app.reid.matching.encoder import Encoder
from edge_app.reid.matching.view import View
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.scope.picture import Picture
from edge_app.reid.scope.scope import Scope, ScopeSettings
from edge_app.reid.tracking.detector import Detection
from tests.support import phantom


def played(models, scenes, given=True):
    """A scene is a screen with its boxes, or None for a missing frame."""
    pipeline = Pipeline(models, Scope(ScopeSettings()))
    return [
        pipeline.step(HostFrame([scene[0]], index / 30), list(map(sure, scene[1].values())) if given else None)
        if scene
        else pipeline.tick(index / 30)
        for index, scene in enumerate(scenes)
    ]


def sure(box):
    return Detection(box, 1.0)


def numbers(results):
    return [[shown.polyp for shown in result.shown] for result in results]


def test_the_same_frames_give_the_same_results(models):
    first, second = ([(r.shown, r.events) for r in played(models, phantom()[:120], given=False)] for _ in range(2))
    assert first == second
    assert any(events for _, events in first)


def test_a_brief_box_gets_no_number_and_leaves_nothing(models):
    results = played(models, [*phantom()[50:60], None])
    assert numbers(results) == [[None]] * 10 + [[]]
    assert not any(result.events or result.views for result in results)


def test_a_missing_frame_cuts_the_tracklet_and_the_gallery_finds_the_polyp_again(models):
    results = played(models, [*phantom()[45:65], None, *phantom()[66:90]])
    assert numbers(results) == [[None]] * 12 + [[1]] * 8 + [[]] + [[1]] * 24  # a plain return need not last first
    assert results[19].shown[0].sighting != results[21].shown[0].sighting


def test_another_polyp_in_the_same_place_never_shows_the_first_ones_number(models):
    (first, boxes), (second, others) = phantom()[70], phantom()[185]
    shift = np.subtract(boxes[1].centre, others[2].centre).round().astype(int)
    second = second.copy()
    second[:, 190:] = np.roll(second[:, 190:], shift[::-1], (0, 1))
    results = played(models, [(first, boxes)] * 20 + [(second, boxes)] * 20)
    assert numbers(results)[19:] == [[1]] + [[None]] * 12 + [[2]] * 8


def test_identical_polyps_in_view_together_get_two_numbers(models):
    screen, boxes = phantom()[70]
    rows, columns = boxes[1].square(1.6).slices()
    twins = np.hstack([screen[rows, columns]] * 2)
    side = twins.shape[1] / 2
    both = {place: Box.around((place + 0.5) * side, side / 2, side / 1.6, side / 1.6) for place in (0, 1)}
    assert numbers(played(models, [(twins, both)] * 20))[-1] == [1, 2]


def test_a_change_of_resolution_cuts_and_goes_on(models):
    doubled = [(s.repeat(2, 0).repeat(2, 1), {1: Box(*np.multiply(b[1], 2))}) for s, b in phantom()[65:85]]
    results = played(models, phantom()[45:65] + doubled)[19:]
    assert numbers(results) == [[1]] * 21
    assert results[0].shown[0].sighting != results[1].shown[0].sighting


def test_the_tissue_network_rests_on_mucosa_but_looks_at_once_when_a_box_comes_up(models, monkeypatch):
    times, see = [], models.runners["tissue"].see
    monkeypatch.setattr(
        models.runners["tissue"], "see", lambda frame, *rest: times.append(frame.time) or see(frame, *rest)
    )
    (wall, _), (polyp, _) = phantom()[127], phantom()[70]
    core = Pipeline(models, Scope(ScopeSettings()))
    for index, screen in enumerate([wall] * 8 + [polyp]):
        core.step(HostFrame([screen], index / 10), [])  # with no tracklet, no view asks for a mask
    assert times == [0, 0.3, 0.6, 0.8]


def test_fusion_ignores_the_order_of_views_and_what_an_earlier_set_left_in_the_slots(models):
    encoder, picture = Encoder(models), Picture.whole((640, 360))
    views = [
        View(0, b[1], 1, encoder.features(HostFrame([screen]), picture, b[1])()) for screen, b in phantom()[45:85:5]
    ]

    three, eight, backwards = (encoder.fuse(chosen)() for chosen in (views[:3], views, views[2::-1]))
    assert np.abs(three - backwards).max() < 1e-5 < np.abs(three - eight).max()


@pytest.mark.parametrize("network", ["detector", "tissue"])
def test_a_network_that_gives_nan_is_a_fault_and_not_the_outside(models, monkeypatch, network):
    order = models.runners[network].order
    spoilt = lambda inputs: lambda: {name: output * np.nan for name, output in order(inputs)().items()}  # noqa: E731
    monkeypatch.setattr(models.runners[network], "order", spoilt)
    with pytest.raises(DeviceError, match="NaN"):
        played(models, phantom()[50:52], given=False)


def test_nothing_is_boxed_while_the_status_says_outside(models):
    dark = [(np.zeros_like(screen), {}) for screen, _ in phantom()[:15]]
    results = played(models, [*phantom()[50:65], *dark, *phantom()[65:80]], given=False)
    assert {state_of(result) for result in results} >= {"live", "outside"}
    assert not any(result.shown for result in results if state_of(result) == "outside")


def test_bold_red_lettering_gets_no_number(models):
    walls = [(screen.copy(), {}) for screen, _ in phantom()[120:135] * 2]
    for screen, _ in walls:
        cv2.putText(screen, "DOE", (330, 210), cv2.FONT_HERSHEY_SIMPLEX, 2.2, (200, 20, 20), 12)
    assert not any(result.events for result in played(models, walls, given=False))
