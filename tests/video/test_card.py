"""The real FFmpeg, and the kernel's own structures, on a stand-in card."""

import json
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest

from tests.support import ROOT, STANDINS

SMALL, LARGE = (64, 48), (128, 96)
SENT = [0, 1, 3, 4, 5, 6, 7]  # the third frame is damaged


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder, cases = tmp_path_factory.mktemp("cards"), {}
    subprocess.run(["gcc", "-shared", "-fPIC", STANDINS / "card/card.c", "-o", folder / "card.so"], check=True)
    cv2.imwrite(str(folder / "sent.jpg"), np.full((96, 128, 3), (50, 90, 200), np.uint8))
    for end in ("unplugged", "silent", "dark", "bt709"):
        (card := folder / f"dev/{end}/video0").parent.mkdir(parents=True)
        card.touch()
        cases |= {f"{end}, raw": (str(card), SMALL), f"{end}, compressed": (str(card), LARGE)}
    env = {"LD_PRELOAD": folder / "card.so", "STANDIN_CARDS": folder / "dev", "STANDIN_JPEG": folder / "sent.jpg"}
    command = [sys.executable, "-m", "tests.video.on_card", json.dumps(cases)]
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=os.environ | env, timeout=120))


def test_a_cards_modes(read):
    assert read["dark, raw"]["modes"] == [
        "64x48 MJPG 60 Hz",
        "128x96 MJPG 60 Hz",
        "64x48 YUYV 30 Hz",
        "128x96 YUYV 5 Hz",
        "64x48 YU12 59.94 Hz",
        "128x96 YU12 5 Hz",
    ]


def test_raw_frames_outlive_a_card_that_is_unplugged(read):
    found = read["unplugged, raw"]
    assert (found["error"], found["driver"]) == ("No such device", "ffmpeg")
    assert found["times"] == pytest.approx([number / 59.94 for number in SENT], abs=1e-5)
    levels = [100 + 10 * number for number in SENT]  # of all three planes
    reds = [1.164 * (level - 16) + 1.596 * (level - 128) for level in levels]
    assert [colour[0] for colour in found["colours"]] == pytest.approx(reds, abs=1)


def test_a_compressed_format_is_taken_where_the_raw_ones_are_slow(read):
    found = read["unplugged, compressed"]
    assert found["times"] == pytest.approx([number / 60 for number in SENT], abs=1e-5)
    assert found["colours"][0] == pytest.approx([200, 90, 50], abs=2)


@pytest.mark.parametrize("kind", ["raw", "compressed"])
def test_a_silent_card_is_let_go(read, kind):
    found = [read[f"{end}, {kind}"] for end in ("silent", "dark")]
    assert [(len(one["times"]), one["error"]) for one in found] == [(len(SENT), None), (0, None)]


def test_the_drivers_matrix_goes_before_the_guess_from_the_size(read):
    reds = [1.164 * (level - 16) + 1.793 * (level - 128) for level in (100 + 10 * number for number in SENT)]
    assert [colour[0] for colour in read["bt709, raw"]["colours"]] == pytest.approx(reds, abs=1)
    assert read["bt709, compressed"]["colours"][0] == pytest.approx([200, 90, 50], abs=2)  # JPEG has its own
