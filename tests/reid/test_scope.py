import cv2
import numpy as np
import pytest

from edge_app.common.errors import InputError
from edge_app.frames.box import Box
from edge_app.frames.host import HostFrame
from edge_app.reid.scope.scope import Scope, ScopeSettings
from tests.support import screens

PICTURE = (190, 0, 640, 360)


def watched(images, **settings):
    scope = Scope(ScopeSettings(**settings))
    for index, image in enumerate(images):
        scope.watch(HostFrame([image], index / 30))
    return scope


def stored(scope, image):
    scope.redaction.apply(image := image.copy(), Box(0, 0, 640, 360))
    return image


@pytest.mark.parametrize("panel", [(0, 0, 0), (128, 128, 128), (20, 40, 120), (230, 200, 170), (255, 255, 255)])
def test_a_panel_of_any_colour_is_left_out(panel):
    images = screens(0, 45)
    for image in images:
        image[:, :190] = panel
        cv2.putText(image, "JANE DOE", (10, 60), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (255, 160, 60), 2)
    scope = watched(images)
    assert scope.picture.box == pytest.approx(PICTURE, abs=3)
    assert not stored(scope, images[-1])[:, :189].any()


def test_a_still_inset_in_the_colour_of_tissue_is_left_out():
    images = screens(0, 60)
    inset = images[50][100:250, 300:480].copy()
    for image in images:
        image[100:250, 10:190] = inset
    assert not stored(watched(images), images[-1])[:, :185].any()


def test_smooth_mucosa_under_a_hovering_scope_stays_in_the_picture():
    hovering = screens(290, 320)
    assert watched((hovering + hovering[::-1]) * 3).picture.box.area > 0.85 * Box(*PICTURE).area


def test_the_picture_is_held_through_dark_frames():
    dark = np.zeros_like(screens(0, 1)[0])
    assert watched(screens(0, 30) + [dark] * 300).picture.box == pytest.approx(PICTURE, abs=3)


def test_a_layout_change_is_followed_at_once():
    scope = watched(screens(0, 30) + [image[:, ::-1].copy() for image in screens(30, 34)])
    assert scope.picture.box == pytest.approx((0, 0, 450, 360), abs=3)


def test_fixed_text_over_the_picture_is_painted_over():
    images, letters = screens(0, 45), np.zeros((360, 640), np.uint8)
    cv2.putText(letters, "DOE 01.01.1961", (300, 320), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 255, 1)
    for image in images:
        image[letters > 127] = 255
    blue = stored(watched(images), images[-1])[..., 2].astype(float)
    around = cv2.dilate(letters, np.ones((5, 5), np.uint8)) > letters
    assert abs(blue[letters > 127].mean() - blue[around].mean()) < 3


def test_a_picture_that_stands_still_is_frozen():
    assert not watched(screens(20, 50)).frozen
    assert watched(screens(20, 50) + screens(50, 51) * 25).frozen


def test_the_config_pins_the_picture():
    assert watched(screens(0, 9), picture=(320, 40, 600, 320)).picture.box == pytest.approx((320, 40, 600, 320), abs=1)
    with pytest.raises(InputError, match="outside the 640x360 frame"):
        watched(screens(0, 1), picture=(550, 0, 1900, 1080))
