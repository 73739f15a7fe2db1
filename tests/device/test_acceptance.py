"""An installer's acceptance, with no patient: the kit's target before the scope, a pedal, and the tone."""

import json
import os
import struct
import subprocess
import sys
import tarfile
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge_app.device import picture
from edge_app.device.acceptance import drawn_pairs, site_qa
from edge_app.frames.box import Box
from edge_app.frames.host import HostFrame, decode_image
from edge_app.inference.cpu import CpuRunner
from tests.device.test_doctor import QUICK
from tests.support import FIRST, STANDINS, polyp_reid, read_json, screens, write_video
from tests.tower.rig import Tower

KEYS = {"mark": 48, "undo": 30}


@pytest.fixture(scope="module")
def filmed(tmp_path_factory, browser):
    """The printed page as a scope sees it: askew, under a warm light that fades outwards, beside a black panel."""
    polyp_reid("doctor", "--target", path := tmp_path_factory.mktemp("target") / "target.html")
    with browser.new_page() as page:
        page.goto(path.as_uri())
        printed = cv2.resize(decode_image(page.locator("img").screenshot()), (600, 600))
    square, seen = [(0, 0), (600, 0), (600, 600), (0, 600)], [(590, 110), (1080, 150), (1050, 620), (560, 590)]
    to_screen = cv2.getPerspectiveTransform(np.float32(square), np.float32(seen))
    screen = cv2.warpPerspective(printed, to_screen, (1280, 720), borderValue=(255, 255, 255))
    rows, columns = np.mgrid[:720, :1280]
    light = (0.95 - np.hypot(rows - 360, columns - 820) / 1200)[..., None] * (1, 0.85, 0.7) * (columns > 380)[..., None]
    return cv2.GaussianBlur((screen * light).astype(np.uint8), (0, 0), 1.2)


def chroma_swapped(image):
    return cv2.cvtColor(np.ascontiguousarray(cv2.cvtColor(image, cv2.COLOR_RGB2YUV)[..., [0, 2, 1]]), cv2.COLOR_YUV2RGB)


@pytest.mark.parametrize("subject", ["target", "tissue"])
def test_swapped_colours_fail(models, filmed, subject):
    right = filmed if subject == "target" else screens(*FIRST)[0]
    shown = right, chroma_swapped(right), right[..., ::-1].copy()
    assert [picture.colour(models, HostFrame([image])).status for image in shown] == ["pass", "fail", "fail"]


@pytest.mark.parametrize("subject", ["target", "tissue"])
def test_a_crop_that_misses_most_of_the_picture_fails(models, filmed, subject):
    frame = HostFrame([filmed if subject == "target" else cv2.resize(screens(*FIRST)[0], (1280, 720))])
    crops = None, Box(380, 0, 1280, 720), Box(380, 0, 830, 360)
    assert [picture.framing(models, frame, crop).status for crop in crops] == ["pass", "pass", "fail"]


def test_a_guided_acceptance_gives_a_sheet_with_its_evidence_and_no_picture(filmed, tmp_path, open_page):
    pytest.importorskip("gi")
    (inputs := tmp_path / "input").mkdir()
    os.mkfifo(pedal := inputs / "FootSwitch")
    video = write_video(tmp_path / "a.mp4", [filmed] * 10)
    device = Tower(tmp_path, source=str(video), sound=f"filesink location={tmp_path}/tone", backend="cpu")
    options = "--accept", "--report", tmp_path / "stick", "--support", tmp_path / "stick/support.tgz"
    (tmp_path / "stick").mkdir()
    command = [sys.executable, "-c", QUICK.format(8), "doctor", "--config", device.config, *options]
    env = os.environ | {"PYTHONPATH": str(STANDINS / "pedal"), "STANDIN_INPUT": str(inputs)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=env, text=True, **pipes) as doctor:
        doctor.stdin.write("y\n" * 5)
        doctor.stdin.close()
        presses = iter(["undo", "mark", "undo"])  # the pedal for 'removed' is wired as 'undo'
        for line in doctor.stderr:
            if "Tap it" in line:
                key = KEYS[next(presses)]
                pedal.write_bytes(b"".join(struct.pack("llHHi", 0, 0, 1, key, value) for value in (1, 0)))
    (sheet,) = tmp_path.glob("stick/*/commissioning.json")
    checks = {check["name"]: check for check in read_json(sheet)["checks"]}
    expected = dict.fromkeys(["Engines against FP32", "Pedal for mark", "Pedal for undo", "Tone", "Colour"], "pass")
    expected |= {"Framing": "pass", "Pedal for removed": "fail", "QA verdict": "warn"}
    assert {name: checks[name]["status"] for name in expected} == expected
    assert np.fromfile(tmp_path / "tone", np.int16).any()
    page = open_page(sheet.with_suffix(".html"))
    assert "On 190 drawn pairs: passed" in page.inner_text("body") and not page.locator("img").count()
    with tarfile.open(tmp_path / "stick/support.tgz") as archive:
        assert "numpy" in archive.extractfile("versions.txt").read().decode()
        assert json.load(archive.extractfile("commissioning.json")) == read_json(sheet)


def test_an_engine_that_describes_the_wall_wrongly_fails_on_the_drawn_pairs(models):
    class Scrambled(CpuRunner):
        def order(self, inputs):
            return super().order({name: np.random.default_rng(0).permutation(v, 1) for name, v in inputs.items()})

    check = drawn_pairs(
        replace(models, runners={**models.runners, "patches": Scrambled(models.runners["patches"].source)})
    )
    assert [criterion["passed"] for criterion in check.evidence["criteria"]] == [True, False]


@pytest.mark.parametrize(
    ("verdict", "bundle", "status"),
    [("passed", "ab", "pass"), ("passed", "cd", "fail"), ("failed", "ab", "fail"), ("not enough data", "ab", "warn")],
)
def test_the_sheet_takes_a_sites_verdict_only_on_these_models(tmp_path, verdict, bundle, status):
    verdicts = {"device": {"verdict": "passed"}, "model": {"verdict": verdict}}
    result = {"pairs": 444, "passed": verdict == "passed", "verdicts": verdicts, "provenance": {"bundle": bundle}}
    (tmp_path / "result.json").write_text(json.dumps(result))
    assert site_qa(tmp_path, "ab").status == status
