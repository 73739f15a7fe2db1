"""Other makers' tower screens give the polyps of the phantom's own."""

import cv2
import numpy as np
import pytest

from edge_app.frames.box import Box
from edge_app.video.source import open_recording
from tests.support import write_video
from tests.video.visits import assert_the_clean_files_polyps, run, visits

RIGHT, LEFT, CENTRE = Box(190, 0, 640, 360), Box(0, 0, 450, 360), Box(120, 20, 520, 340)
SHADED_BEIGE = np.linspace(0.5, 1, 360)[:, None, None] * (230, 190, 150)


def laid_out(image, place=RIGHT, panel=0, round=False, inset=None, corners=None):
    screen = np.empty_like(image)
    screen[:] = panel
    width, height = int(place.width), int(place.height)
    picture = cv2.resize(image[RIGHT.slices()], (width, height))
    shown = picture.any(2).view(np.uint8)
    if round:
        shown &= cv2.circle(np.zeros_like(shown), (width // 2, height // 2), width // 2, 1, -1)
    cv2.copyTo(picture, shown, screen[place.slices()])
    cv2.putText(screen, "JANE DOE", (5 if place.x0 else 470, 40), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 1)
    if inset:
        screen[inset.slices()] = cv2.resize(picture[60:-60, 60:-60], (int(inset.width), int(inset.height)))
    for x in (place.x0 + 5, place.x1 - 130) if corners else ():
        for y in (place.y0 + 25, place.y1 - 12):
            cv2.putText(screen, "DOE 1961", (int(x), int(y)), cv2.FONT_HERSHEY_SIMPLEX, 0.7, corners, 2)
    return screen


@pytest.mark.parametrize(
    "layout",
    [
        {"place": LEFT, "panel": (20, 40, 120)},
        {"place": CENTRE, "round": True, "panel": (130, 30, 40)},
        {"panel": SHADED_BEIGE},
        {"inset": Box(10, 220, 170, 340)},
        {"corners": (255, 220, 0)},
        {"place": LEFT, "corners": (0, 0, 0), "panel": 128},
    ],
    ids=["left", "round", "shaded panel", "inset", "bright text", "dark text"],
)
def test_a_layout_gives_the_clean_files_polyps(models, tmp_path, layout):
    images = (laid_out(screen, **layout) for screen, _ in visits())
    video = write_video(tmp_path / "a.mp4", images, options={"preset": "ultrafast", "crf": "20"})
    truth = [{n: box.carried(RIGHT, layout.get("place", RIGHT)) for n, box in boxes.items()} for _, boxes in visits()]
    assert_the_clean_files_polyps(run(models, open_recording(video), tmp_path / "out"), tmp_path / "out", truth)
