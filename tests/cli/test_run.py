import resource
import signal
import subprocess
import time
from collections import defaultdict

import cv2
import pytest

from edge_app.frames.box import Box
from edge_app.record.store import read_record
from edge_app.video.phantom import Phantom
from tests.support import COMMAND, phantom, polyp_reid, read_json, read_tracks, read_video, screens, write_video


def sightings(out):
    return {polyp["id"]: len(polyp["sightings"]) for polyp in read_json(out / "summary.json")["polyps"]}


def test_the_demo_finds_both_polyps_again_with_the_real_models(demo):
    truth = [boxes for _, boxes in Phantom().frames()]
    shown = defaultdict(set)
    for frame, id, left, top, width, height, *_ in read_tracks(demo):
        box = Box.from_size(left, top, width, height)
        shown[next((polyp for polyp, true in truth[int(frame) - 1].items() if true.iou(box) > 0.3), None)].add(id)
    assert (shown[1], shown[2]) == ({-1, 1}, {-1, 2})
    assert sightings(demo) == {1: 2, 2: 2}
    assert (
        read_json(demo / "summary.json")["frames"] == len(truth) == sum(1 for _ in read_video(demo / "annotated.mp4"))
    )


def test_given_boxes_come_back_with_our_numbers_and_not_their_own(recording, tmp_path):
    given = [line.split(",") for line in recording.with_name("boxes.txt").read_text().splitlines()]
    (tmp_path / "boxes.txt").write_text("".join(",".join([row[0], "9", *row[2:]]) + "\n" for row in given))
    polyp_reid("run", recording, "--boxes", tmp_path / "boxes.txt", "--out", tmp_path)
    tracks = read_tracks(tmp_path)
    assert len(tracks) == len(given)
    for ours, theirs in zip(tracks, given, strict=True):
        assert ours[1] in (-1, int(theirs[1]))
        assert [ours[0], *ours[2:]] == pytest.approx([float(cell) for cell in (theirs[0], *theirs[2:])], abs=0.11)
    assert sightings(tmp_path) == {1: 2, 2: 2}
    assert not (tmp_path / "annotated.mp4").exists()


def test_a_folder_with_a_damaged_frame(tmp_path):
    for number, (screen, _) in enumerate(phantom()[40:90]):
        cv2.imwrite(str(tmp_path / f"{number}.jpg"), screen[..., ::-1])
    (tmp_path / "25.jpg").write_bytes(b"")
    done = polyp_reid("run", tmp_path, "--video", "--out", out := tmp_path / "out")
    assert "Damaged frames skipped: 1 of 50" in done.stderr
    assert sightings(out) == {1: 2}
    assert 26 not in {row[0] for row in read_tracks(out)}
    assert sum(1 for _ in read_video(out / "annotated.mp4")) == 50


def test_a_recording_that_breaks_keeps_its_results_and_says_so(recording, tmp_path):
    (cut := tmp_path / "cut.mp4").write_bytes(recording.read_bytes()[: recording.stat().st_size // 2])
    done = polyp_reid("run", cut, "--out", tmp_path)
    summary = read_json(tmp_path / "summary.json")
    assert (summary["ending"], sightings(tmp_path)) == ("broken", {1: 1, 2: 1})
    assert "breaks off" in done.stderr
    assert "breaks off" in (tmp_path / "report.html").read_text()


def test_ctrl_c_keeps_the_results_so_far(tmp_path):
    video = write_video(tmp_path / "long.ts", screens(45, 90))
    video.write_bytes(video.read_bytes() * 200)
    with subprocess.Popen([COMMAND, "run", video, "--out", tmp_path]) as process:
        while not ((tmp_path / "record.sqlite").exists() and read_record(tmp_path / "record.sqlite").events):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert read_json(tmp_path / "summary.json")["ending"] == "interrupted"
    assert 1 in sightings(tmp_path)


@pytest.mark.parametrize("video", [[], ["--video"]])
def test_a_disk_that_takes_no_more_is_a_device_fault(recording, tmp_path, video):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    done = polyp_reid("run", recording, *video, "--out", tmp_path, status=3, preexec_fn=small_disk)
    assert done.stderr.count("Error") == 1


@pytest.mark.parametrize("name", ["tracks.txt", "summary.json", "report.html", "record.sqlite", "result.json"])
def test_an_earlier_result_is_left_alone(recording, tmp_path, name):
    (tmp_path / name).write_text("earlier")
    assert "already holds a result" in polyp_reid("run", recording, "--out", tmp_path, status=2).stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "earlier")]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("scop: {}", "scop"),
        ("scope: {picture: [0, 0, 1920, 1080]}", "outside the 640x360 frame"),
        ("scope: {picture: [300, 0, 100, 100]}", "scope.picture"),
        ("bundle: nowhere", "nowhere is not a bundle"),
        ("backend: [", "not valid YAML"),
    ],
)
def test_a_bad_config_is_one_message_and_leaves_nothing(recording, tmp_path, config, cause):
    (tmp_path / "config.yaml").write_text(config)
    done = polyp_reid("run", recording, "--config", tmp_path / "config.yaml", "--out", tmp_path / "out", status=2)
    assert cause in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_missing_source_is_one_line(tmp_path):
    done = polyp_reid("run", tmp_path / "[b]gone.mp4", "--out", tmp_path / "out", status=2)
    assert done.stderr.count("\n") == 1
    assert "[b]gone.mp4 does not exist" in done.stderr
