"""Inside against outside, on real frames that the detector was not trained on."""

import cv2
import numpy as np
import pytest

from edge_app.frames.host import HostFrame, read_image
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.scope.scope import Scope, ScopeSettings
from tests.support import screens


def share_inside(models, images):
    """Each right after a view of the colon, as when the light is switched or the scope comes out."""
    judged = []
    for image in images:
        core = Pipeline(models, Scope(ScopeSettings(picture=(0, 0, 450, 360))))
        assert core.step(HostFrame([screens(120, 121)[0][:, 190:]])).redaction
        judged.append(core.step(HostFrame([cv2.resize(image, (450, 360))], 0.03)).redaction is not None)
    return np.mean(judged)


def water(image):
    return cv2.addWeighted(cv2.medianBlur(image, 9), 0.7, np.full_like(image, (170, 175, 170)), 0.3, 0)


def red_out(image):
    rows, columns = image.shape[:2]
    wall = cv2.resize(image[rows // 3 : rows // 2, columns // 3 : columns // 2], (columns, rows))
    return cv2.multiply(cv2.blur(wall, (31, 31)), (1.3, 0.6, 0.5, 0))


def narrow_band(image):
    return cv2.transform(image, np.array([[0.1, 0.9, 0], [0, 0.35, 0.75], [0, 0.2, 0.8]]))


@pytest.mark.parametrize("look", [np.copy, water, red_out, narrow_band])
def test_the_colon_is_inside(models, shared, look):
    paths = sorted((shared / "data/colon/dev/images").glob("*/*.jpg"))[::8]
    assert share_inside(models, (look(read_image(path)) for path in paths)) >= 0.9


def test_photographs_are_outside(models, shared):
    folder = shared / "data/figures/modality"
    rows = [line.split(",") for line in (folder / "labels.csv").read_text().splitlines()]
    files = [file for file, kind, split in rows if split == "test" and kind in ("GNCP", "DVDM", "DVOR")]
    assert share_inside(models, (read_image(folder / file) for file in files)) <= 0.05
