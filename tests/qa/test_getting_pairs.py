import csv

import cv2
import pytest

from edge_app.frames.box import Box
from edge_app.procedure.mot import read_rows
from tests.support import phantom, polyp_reid, read_json


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def judged(pairs, out):
    polyp_reid("qa", "pairs", pairs, "--out", out, status=1)  # too few to pass
    return read_json(out / "result.json")


@pytest.fixture
def real_colon(tmp_path):
    """Procedure 1 has both polyps twice, and procedure 2 one polyp once."""
    root = tmp_path / "REAL-Colon"
    for name, notes, stamp, scenes in (
        ("001-001", "annotations", "{}", phantom()[::3]),
        ("002-001", "annotation", "{}.0", phantom()[45:90:3]),
    ):
        for kind in ("frames", notes):
            (root / f"{name}_{kind}").mkdir(parents=True)
        for index, (screen, boxes) in enumerate(scenes):
            cv2.imwrite(str(root / f"{name}_frames/{name}_{stamp.format(index)}.jpg"), screen[..., ::-1])
            objects = "".join(
                f"<object><name>lesion</name><unique_id>{name}_{polyp}</unique_id><bndbox><xmin>{box.x0:.0f}</xmin>"
                f"<xmax>{box.x1:.0f}</xmax><ymin>{box.y0:.0f}</ymin><ymax>{box.y1:.0f}</ymax></bndbox></object>"
                for polyp, box in boxes.items()
            )
            (root / f"{name}_{notes}/{name}_{stamp.format(index)}.xml").write_text(
                f"<annotation>{objects}</annotation>"
            )
    (root / "video_info.csv").write_text("unique_video_name,age,fps\n001-001,60,10\n002-001,70,10.0\n")
    return root


def test_real_colon_becomes_pairs_and_truth_that_the_checks_read(real_colon, tmp_path):
    polyp_reid("qa", "import", "real-colon", real_colon, "--out", out := tmp_path / "set")
    pairs = rows_of(out / "pairs.csv")
    assert [(pair["label"], pair["procedure_b"]) for pair in pairs] == [("1", "001-001")] * 2 + [("0", "001-001")] * 4
    truth = read_rows(out / "truth/002-001.txt")
    assert [row.box for row in truth] == [Box(*map(round, boxes[1])) for _, boxes in phantom()[45:90:3]]
    assert judged(out / "pairs.csv", tmp_path / "pairs")["auc"] == 1
    polyp_reid("qa", "track", out / "procedures.csv", "--true-boxes", "--out", tmp_path / "track", status=1)
    result = read_json(tmp_path / "track/result.json")
    assert (result["visits"], result["returns_recognised"], result["frames_boxed"]) == (5, 1, 1)


def test_other_procedures_only_fill_up_the_different_pairs(real_colon, tmp_path):
    for note in (real_colon / "001-001_annotations").iterdir():
        note.write_text(note.read_text().replace("001-001_2", "001-001_1"))
    polyp_reid("qa", "import", "real-colon", real_colon, "--out", tmp_path)
    assert [pair["procedure_b"] for pair in rows_of(tmp_path / "pairs.csv") if pair["label"] == "0"] == ["002-001"] * 4


def test_a_damaged_download_is_reported_in_one_go(real_colon, tmp_path):
    (real_colon / "001-001_annotations/001-001_7.xml").write_text("<annot")
    (real_colon / "002-001_frames/002-001_3.0.jpg").unlink()
    message = polyp_reid("qa", "import", "real-colon", real_colon, "--out", tmp_path / "set", status=2).stderr
    assert ("001-001_7.xml is damaged" in message, "no frame, such as 002-001_3.0.xml" in message) == (True, True)
