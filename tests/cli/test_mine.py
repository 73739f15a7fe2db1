import json
import shutil

import cv2
import numpy as np
import pytest

from edge_app.frames.box import Box
from tests.support import AGAIN, FIRST, OTHER, WALL, mot_text, phantom, polyp_reid, screens, write_video


def segments(procedure):
    folders = sorted((path.parent for path in procedure.glob("*/segment.json")), key=lambda path: int(path.name))
    return {folder: json.loads((folder / "segment.json").read_text()) for folder in folders}


def procedures(out):
    return sorted((path for path in out.iterdir() if path.is_dir()), key=lambda path: len(segments(path)))


@pytest.fixture(scope="module")
def mined(tmp_path_factory, recording):
    videos = tmp_path_factory.mktemp("videos")
    (videos / "2026 é").mkdir()
    write_video(
        videos / "2026 é/Jane Doe.MP4",
        screens(*FIRST) + screens(*WALL) + screens(*OTHER) + screens(*WALL) + screens(*AGAIN),
    )
    shutil.copy(videos / "2026 é/Jane Doe.MP4", videos / "a copy.mp4")
    write_video(videos / "brief.mkv", screens(*WALL) + screens(60, 70) + screens(*WALL))
    (videos / "junk.avi").write_bytes(b"junk" * 1000)
    (videos / "cut.mp4").write_bytes(recording.read_bytes()[: recording.stat().st_size // 4])
    (videos / "notes.txt").write_text("not a video")
    (videos / "._brief.mkv").write_bytes(b"what macOS leaves")
    out = tmp_path_factory.mktemp("mined")
    return videos, out, polyp_reid("mine", videos, "--out", out)


def test_each_lasting_tracklet_becomes_a_segment_and_damaged_videos_are_named_and_skipped(mined):
    _, out, done = mined
    assert "Procedures: 2. Segments: 3. Skipped: 2." in done.stdout
    assert ["cut.mp4" in line or "junk.avi" in line for line in done.stderr.splitlines()] == [True, True]
    brief, whole = procedures(out)
    assert (segments(brief), [segment["polyp"] for segment in segments(whole).values()]) == ({}, [1, 2, 1])


def test_views_show_the_scope_picture_alone_with_the_box_on_the_polyp(mined):
    folder, segment = next(iter(segments(procedures(mined[1])[-1]).items()))
    assert len(segment["views"]) >= 4
    for place, view in enumerate(segment["views"]):
        rows, columns = cv2.imread(str(folder / f"{place}.jpg")).shape[:2]
        assert columns / rows == pytest.approx(450 / 360, abs=0.03)
        truth = phantom()[FIRST[0] + round(30 * view["time"])][1][1]
        # The usual overlap for a detection to count.
        assert Box(*view["boxes"][0]).iou(truth.carried(Box(190, 0, 640, 360), Box(0, 0, columns, rows))) > 0.5
    assert not any(b"Jane" in str(p).encode() + p.read_bytes() for p in mined[1].rglob("*") if p.is_file())


def test_the_contact_sheet_shows_every_segment(mined, browser):
    page = browser.new_page()
    page.goto((mined[1] / "index.html").as_uri())
    page.get_by_text(procedures(mined[1])[-1].name).click()
    page.wait_for_selector("figure")
    assert page.eval_on_selector_all("img", "images => images.map(i => i.naturalHeight)") == [96] * 3
    page.close()


def test_a_second_run_does_only_what_is_missing_and_keeps_what_was_weeded_out(mined, tmp_path):
    videos, out = mined[0], shutil.copytree(mined[1], tmp_path / "out")
    brief, whole = procedures(out)
    shutil.rmtree(next(iter(segments(whole))))
    brief.rename(brief.with_name(f".{brief.name}"))  # as a kill leaves it
    assert "Procedures: 2. Segments: 2." in polyp_reid("mine", videos, "--out", out, "--jobs", 1).stdout
    assert procedures(out) == [brief, whole]


def test_a_record_gives_its_views_in_order_of_time_and_who_was_seen_together(tmp_path):
    rows = [
        (np.hstack([a, b[:, 190:]]), one[1], other[2])
        for (a, one), (b, other) in zip(phantom()[45:90], phantom()[165:210], strict=True)
    ]
    (tmp_path / "boxes.txt").write_text(mot_text({1: a, 2: Box(*np.add(b, (450, 0, 450, 0)))} for _, a, b in rows))
    (tmp_path / "config.yaml").write_text("scope: {picture: [190, 0, 1090, 360]}")
    video = write_video(
        tmp_path / "two.mp4", [cv2.GaussianBlur(row[0], (0, 0), 3 - n / 16) for n, row in enumerate(rows)]
    )
    polyp_reid(
        "run",
        video,
        "--boxes",
        tmp_path / "boxes.txt",
        "--config",
        tmp_path / "config.yaml",
        "--video",
        "--out",
        tmp_path / "run",
    )
    polyp_reid("mine", tmp_path / "run", "--out", tmp_path / "out")
    (procedure,) = procedures(tmp_path / "out")
    found = segments(procedure).values()
    assert [(segment["polyp"], segment["beside"]) for segment in found] == [(1, [2]), (2, [1])]
    for times in ([view["time"] for view in segment["views"]] for segment in found):
        assert times == sorted(times) and times[-1] - times[0] >= 0.5


@pytest.mark.parametrize(("name", "said"), [("missing", "does not exist"), (".", "no video"), ("junk.mp4", "None of")])
def test_with_nothing_to_mine_the_cause_is_named_and_nothing_is_left(tmp_path, name, said):
    if name == "junk.mp4":
        (tmp_path / name).write_text("junk")
    assert said in polyp_reid("mine", tmp_path / name, "--out", tmp_path / "out", status=2).stderr
    assert not (tmp_path / "out").exists()


def test_copies_of_one_damaged_file_are_nothing_to_mine(tmp_path):
    for name in ("junk.mp4", "copy.mp4"):
        (tmp_path / name).write_text("junk")
    assert "None of" in polyp_reid("mine", tmp_path, "--out", tmp_path / "out", status=2).stderr
