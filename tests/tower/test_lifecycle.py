"""A clinic's day from a file, unpaced."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from edge_app.frames.host import HostFrame, decode_image, read_image
from edge_app.record.store import read_record
from edge_app.reid.pipeline import SILENCE_SECONDS, Pipeline
from edge_app.reid.scope.absence import Absence
from edge_app.reid.scope.scope import MUCOSA_SECONDS, Scope, ScopeSettings
from tests.support import AGAIN, FIRST, OTHER, WALL, read_video, screens
from tests.tower.rig import BARS, BLACK


def visits(*stretches):
    parts = [part for stretch in stretches for part in (WALL, WALL, WALL, stretch)]
    return [(image, 1 / 10) for part in parts for image in screens(*part)[::3]]


def between(seconds, *images):
    """Without images, nothing but lost signal. With them, as few as do not count as that."""
    step = SILENCE_SECONDS - 1 / 30
    return [(images[n % len(images)], step) for n in range(round(seconds / step))] if images else [(None, seconds)]


def served(tower, tmp_path, shots, **settings):
    with av.open(str(tmp_path / "Jane Doe.mkv"), "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "ultrafast", "crf": "18"})
        stream.codec_context.width, stream.codec_context.height, time = 640, 360, 0.0
        for image, seconds in shots:
            if image is not None:
                frame = av.VideoFrame.from_ndarray(cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420), format="yuv420p")
                frame.pts, frame.time_base = round(30 * time), Fraction(1, 30)
                container.mux(stream.encode(frame))
            time += seconds
        container.mux(stream.encode())
    service = tower(source="Jane Doe.mkv", paced=False, **settings)
    service.output = service.run("serve").stderr
    return service


def counts(records):
    return [{polyp["id"]: len(polyp["sightings"]) for polyp in record["polyps"]} for record in records]


GAPS = {"no frames": (), "black": (BLACK,), "colour bars": (BARS,), "frozen": screens(WALL[0], WALL[0] + 1)}


@pytest.mark.parametrize("gap", GAPS)
def test_two_patients_get_two_records_and_the_first_ones_polyp_is_new(tower, tmp_path, gap):
    shots = visits(FIRST, OTHER, AGAIN) + between(185, *GAPS[gap]) + visits(OTHER, AGAIN)
    records = served(tower, tmp_path, shots).records()
    assert counts(records) == [{1: 2, 2: 1}, {1: 1, 2: 1}]
    assert [(record["record"], record["ending"]) for record in records] == [
        ("R00001", "complete"),
        ("R00002", "complete"),
    ]
    assert records[1]["polyps"][0]["sightings"][0]["start"] < 3


@pytest.mark.parametrize("gap", GAPS)
def test_after_half_a_minute_it_is_never_same(tower, tmp_path, gap):
    service = served(tower, tmp_path, visits(FIRST) + between(35, *GAPS[gap]) + visits(AGAIN, OTHER))
    assert counts(service.records()) == [{1: 1}, {2: 1, 3: 1}]
    assert service.run("records", "list").stdout.count("nobody confirmed") == 2


def test_a_scope_that_is_out_briefly_keeps_its_numbers(tower, tmp_path):
    assert counts(served(tower, tmp_path, visits(FIRST) + between(20, BLACK) + visits(AGAIN)).records()) == [{1: 2}]


def test_no_procedure_starts_outside_the_body(tower, tmp_path):
    assert served(tower, tmp_path, between(5, BARS) + between(5, BLACK)).records() == []


def test_the_room_between_two_patients_parts_them(tower, tmp_path, shared):
    folder = shared / "data/figures/modality"
    rows = [line.split(",") for line in (folder / "labels.csv").read_text().splitlines()]
    room = [cv2.resize(read_image(folder / file), (640, 360)) for file, *kind in rows if kind == ["GNCP", "test"]]
    assert (
        counts(served(tower, tmp_path, visits(FIRST) + between(185, *room) + visits(AGAIN)).records()) == [{1: 1}] * 2
    )


def test_nothing_stored_or_logged_shows_the_panel_or_names_the_file(tower, tmp_path):
    shots = visits((30, 100), AGAIN)
    for image, _ in shots:
        image[:, :190] = (0, 0, 255)
    service = served(tower, tmp_path, shots, display="overlay.mp4")
    service.run("records", "export", "--out", tmp_path / "data/export")
    views = read_record(service.data / "records/R00001.sqlite").views.values()
    pictures = list(map(decode_image, views))
    pictures = list(read_video(tmp_path / "overlay.mp4"))
    assert (len(pictures), bool(pictures)) == (len(shots) + 1, True)
    assert not any(cv2.inRange(image, (0, 0, 151), (39, 39, 255)).any() for image in pictures + pictures)
    assert "Jane" not in service.output
    for path in (service.data, *service.data.rglob("*")):
        assert not path.stat().st_mode & 0o007
        assert path.is_dir() or b"Jane Doe" not in path.read_bytes()


def in_the_window(picture):
    screen = BLACK.copy()
    screen[:, 190:] = np.clip(picture, 0, 255)
    return screen


def no_patient(kind, rng):
    """What the scope shows on its way from one patient to the next. It moves, so it is not taken for frozen."""
    folds = cv2.resize(rng.uniform(0.6, 1.1, (5, 6)), (450, 360), interpolation=cv2.INTER_CUBIC)[..., None]
    down, across = np.indices((360, 450, 1))[:2] + rng.integers(9)
    if kind == "a blurred room":
        return cv2.resize(rng.uniform(0.7, 1.1, (4, 5, 3)) * (190, 160, 130), (450, 360)) * folds
    if kind == "lamp-off noise":
        return rng.normal((30, 22, 20), 9, (360, 450, 3))
    return folds * (
        (70, 130, 200) if kind == "a drape" else (1 - 0.25 * ((down % 9 < 2) | (across % 9 < 2))) * (235, 215, 195)
    )


@pytest.mark.parametrize("kind", ["a drape", "gauze", "a blurred room", "lamp-off noise"])
def test_time_without_mucosa_is_not_time_inside(models, kind):
    core, rng = Pipeline(models, Scope(ScopeSettings()), absence := Absence()), np.random.default_rng(0)
    images = [*screens(*FIRST)[::3], *(in_the_window(no_patient(kind, rng)) for _ in range(100))]
    for number, image in enumerate(images):
        core.step(HostFrame([image], 0.4 * number))
    assert absence.seconds > 40 - MUCOSA_SECONDS - 1
    assert core.gallery.doubts.asking
