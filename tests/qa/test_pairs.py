import csv

import cv2
import numpy as np
import pytest

from tests.support import phantom, polyp_reid, read_json, screens, write_video

SEGMENTS = {"007": (1, range(50, 80, 6)), "=1+1": (1, range(290, 320, 6)), "<b>": (2, range(170, 200, 6))}
PAIRS = "segment_a,segment_b,label\n<b>,007,0\n007,=1+1,1\n"


def scored(folder, pairs=PAIRS, status=0):
    (folder / "pairs.csv").write_text(pairs)
    done = polyp_reid("qa", "pairs", folder / "pairs.csv", "--out", folder / "out", status=status)
    if status:
        return done.stderr
    with (folder / "out/scores.csv").open() as file:
        return list(csv.reader(file)), read_json(folder / "out/result.json")


def write_segments(folder, video=None):
    lines = ["segment,path,frame,x0,y0,x1,y1"]
    for name, (polyp, indices) in SEGMENTS.items():
        for index in indices:
            screen, boxes = phantom()[index]
            cv2.imwrite(str(folder / f"{index}.png"), screen[..., ::-1])
            lines.append(
                ",".join(map(str, [name, *((video, index + 1) if video else (f"{index}.png", "")), *boxes[polyp]]))
            )
    (folder / "segments.csv").write_text("\n".join(lines))


@pytest.mark.parametrize("in_video", [False, True])
def test_scores_follow_the_pairs_and_names_stay_text(tmp_path, recording, in_video):
    write_segments(tmp_path, recording if in_video else None)
    rows, result = scored(tmp_path)
    assert [row[:3] + row[4:] for row in rows] == [
        ["segment_a", "segment_b", "label", "decision"],
        ["<b>", "007", "0", "different"],
        ["007", "'=1+1", "1", "same"],
    ]
    assert float(rows[2][3]) <= result["thresholds"]["same"] < result["thresholds"]["new"] <= float(rows[1][3])
    assert result["auc"] == 1


def test_one_class_has_no_auc_and_the_page_lists_false_matches_as_text(tmp_path, open_page):
    write_segments(tmp_path)
    assert scored(tmp_path, "segment_a,segment_b,label\n<b>,<b>,0\n")[1]["auc"] is None
    assert open_page(tmp_path / "out/report.html").locator("table").last.locator("td").all_inner_texts() == [
        "<b>",
        "<b>",
        "0.000",
    ]


def test_without_a_table_the_detector_searches_clips_and_folders_and_never_guesses(tmp_path):
    write_video(tmp_path / "first.mp4", screens(50, 80))
    write_video(tmp_path / "other.mp4", screens(170, 200))
    write_video(tmp_path / "wall.mp4", screens(120, 135))
    write_video(tmp_path / "both.mp4", [np.hstack([phantom()[70][0][:, 270:560], phantom()[185][0][:, 270:560]])] * 5)
    (tmp_path / "again").mkdir()
    for index in range(290, 320, 6):
        cv2.imwrite(str(tmp_path / f"again/{index}.jpg"), phantom()[index][0][..., ::-1])
    pairs = "segment_a,segment_b,label\nfirst.mp4,again,1\nother,again,0\nwall.mp4,again,0\nboth.mp4,again,0\n"
    rows, result = scored(tmp_path, pairs)
    assert [row[4] for row in rows[1:]] == ["same", "different", "undecided", "undecided"]
    assert (rows[3][3], result["unscored_pairs"], result["auc"]) == ("", 2, 1)
    assert [why.split("found ")[1] for why in result["unusable_segments"].values()] == ["several polyps", "no polyp"]


def test_all_problems_in_the_tables_come_at_once_with_their_rows(tmp_path):
    write_segments(tmp_path)
    (tmp_path / "56.png").unlink()
    message = scored(tmp_path, PAIRS + "007,nobody,1\n007,007,maybe\n007,<b>,1\n", status=2)
    for problem in (
        "segments.csv, row 3:",
        "row 4: segment 'nobody'",
        "row 5: the label 'maybe'",
        "row 6: row 2 labels",
    ):
        assert problem in message
    assert not (tmp_path / "out").exists()


def test_problems_in_the_pictures_come_with_their_rows(tmp_path, recording):
    (tmp_path / "junk.png").write_text("junk")
    rows = ["007,junk.png,,0,0,9,9", f"=1+1,{recording},2,900,0,990,90", f"<b>,{recording},9999,0,0,9,9"]
    (tmp_path / "segments.csv").write_text("\n".join(["segment,path,frame,x0,y0,x1,y1", *rows]))
    message = scored(tmp_path, status=2)
    for problem in ("junk.png is damaged", "row 3: the box lies outside", "no readable frame 9999"):
        assert problem in message
