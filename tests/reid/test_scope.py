import cv2
import numpy as np
import pytest

from calibration.privacy import photographs
from edge_app.common.errors import InputError
from edge_app.frames.box import Box
from edge_app.frames.host import HostFrame
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.scope.scope import Scope, ScopeSettings
from tests.support import screens

PICTURE = (190, 0, 640, 360)


@pytest.fixture
def watched(models):
    """The scope after these frames, with the last of them as it would be stored."""

    def watch(images, **settings):
        core = Pipeline(models, scope := Scope(ScopeSettings(**settings)))
        *_, last = (core.step(HostFrame([image], index / 10), []) for index, image in enumerate(images[::3]))
        scope.stored = last.redaction and last.redaction.apply(images[::3][-1], Box(0, 0, 640, 360))
        return scope

    return watch


@pytest.mark.parametrize("panel", [(0, 0, 0), (128, 128, 128), (20, 40, 120), (230, 200, 170), (255, 255, 255)])
def test_a_panel_of_any_colour_is_left_out(watched, panel):
    images = screens(0, 45)
    for image in images:
        image[:, :190] = panel
        cv2.putText(image, "JANE DOE", (10, 60), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (255, 160, 60), 2)
    scope = watched(images)
    assert scope.picture.box == pytest.approx(PICTURE, abs=6)
    assert not scope.stored[:, :186].any()


def test_a_still_inset_in_the_colour_of_tissue_is_left_out(watched):
    images = screens(0, 60)
    inset = images[50][100:250, 300:480].copy()
    for image in images:
        image[100:250, 10:190] = inset
    assert not watched(images).stored[:, :185].any()


def test_smooth_mucosa_under_a_hovering_scope_stays_in_the_picture(watched):
    hovering = screens(290, 320)
    # the octagon's corners may go, but no side
    assert watched((hovering + hovering[::-1]) * 3).picture.box.area > 0.85 * Box(*PICTURE).area


def test_the_picture_is_held_through_dark_frames(watched):
    dark = np.zeros_like(screens(0, 1)[0])
    assert watched(screens(0, 30) + [dark] * 180).picture.box == pytest.approx(PICTURE, abs=6)


def test_a_layout_change_is_followed_at_once(watched):
    scope = watched(screens(0, 30) + [image[:, ::-1].copy() for image in screens(30, 34)])
    assert scope.picture.box == pytest.approx((0, 0, 450, 360), abs=6)


@pytest.mark.parametrize(
    ("colour", "scale", "thickness"), [((255,) * 3, 0.5, 1), ((220, 0, 0), 1.5, 5), ((0, 0, 60), 0.8, 2)]
)
def test_lettering_is_blacked_out_on_the_first_frame_that_shows_it(watched, colour, scale, thickness):
    images, letters = screens(50, 66), np.zeros((360, 640), np.uint8)
    cv2.putText(letters, "DOE 1961", (300, 200), cv2.FONT_HERSHEY_SIMPLEX, scale, 255, thickness)
    images[-1][letters > 127] = colour
    stored = watched(images).stored
    assert stored[letters > 127].any(1).mean() < 0.02  # a few pixels at a stroke's edge spell nothing
    assert stored[20:120, 300:540].any(2).mean() > 0.95


@pytest.mark.parametrize("pinned", [None, PICTURE])
def test_an_inset_over_the_pictures_corner_is_not_stored_even_where_that_is_pinned(watched, shared, pinned):
    images, (face, *_) = screens(50, 66), photographs(shared)
    images[-1][:130, 470:] = cv2.resize(face, (170, 130))
    # a sliver along its edge shows no face
    assert watched(images, picture=pinned).stored[:126, 474:].any(2).mean() < 0.02


def test_a_picture_that_stands_still_is_frozen(watched):
    assert not watched(screens(20, 50)).frozen
    assert watched(screens(20, 50) + screens(50, 51) * 25).frozen


def test_the_config_pins_the_picture(watched):
    assert watched(screens(0, 9), picture=(320, 40, 600, 320)).picture.box == pytest.approx((320, 40, 600, 320), abs=2)
    with pytest.raises(InputError, match="outside the 640x360 frame"):
        watched(screens(0, 1), picture=(550, 0, 1900, 1080))
