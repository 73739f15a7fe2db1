import csv
import datetime
import json
from importlib.util import find_spec
from itertools import product
from xml.etree import ElementTree

import cv2
import numpy as np
import onnx
import openpyxl
import pytest

from edge_app.inference.bundle import GRAPHS, sha256
from tests.support import phantom, polyp_reid, read_json, screens, standin_gpu, write_video

SEGMENTS = {"007": (1, range(50, 80, 6)), "=1+1": (1, range(290, 320, 6)), "<b>": (2, range(170, 200, 6))}
PAIRS = "segment_a,segment_b,label\n<b>,007,0\n007,=1+1,1\n"


def scored(folder, pairs=PAIRS, *options, status=1, out="out", **more):
    (folder / "pairs.csv").write_text(pairs)
    (folder / "limits.yaml").write_text("device: {least_fps: 0.1}")  # speed lives in benchmarks
    arguments = folder / "pairs.csv", "--limits", folder / "limits.yaml", "--out", folder / out, *options
    done = polyp_reid("qa", "pairs", *arguments, status=status, **more)
    if status == 2:
        return done.stderr
    with (folder / out / "scores.csv").open() as file:
        return list(csv.reader(file)), read_json(folder / out / "result.json")


def failed(result):
    return {
        c["name"] for verdict in result["verdicts"].values() for c in verdict["criteria"] if c["verdict"] == "failed"
    }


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
    assert [row[:3] + row[4:5] for row in rows] == [
        ["segment_a", "segment_b", "label", "decision"],
        ["<b>", "007", "0", "different"],
        ["007", "'=1+1", "1", "same"],
    ]
    assert (rows[0][3], rows[0][5:], float(rows[2][3]) < float(rows[1][3])) == ("distance", ["score"], True)
    assert float(rows[2][5]) >= result["thresholds"]["same"] > result["thresholds"]["new"] >= float(rows[1][5])
    assert result["auc"] == 1


def test_one_class_cannot_pass_and_the_page_shows_false_matches_with_their_names_as_text(tmp_path, open_page):
    write_segments(tmp_path)
    result = scored(tmp_path, "segment_a,segment_b,label\n<b>,<b>,0\n")[1]
    assert (result["auc"], result["passed"], failed(result)) == (None, False, {"false_same"})
    assert "no pair uses: 2, such as '007' in row 2" in result["notices"][0]
    cases = ElementTree.parse(tmp_path / "out/junit.xml").findall("testsuite/testcase")
    assert {case.get("name") for case in cases if case.find("failure[@type='failed']") is not None} == failed(result)
    page = open_page(tmp_path / "out/report.html")
    assert page.locator("h1").inner_text().endswith("FAILED")
    assert page.locator(".errors figcaption").inner_text().startswith("<b> and <b>")


def test_the_page_has_the_verdict_first_and_prints(tmp_path, open_page):
    write_segments(tmp_path)
    header = "segment_a,segment_b,label,label_2,procedure,procedure_b\n"
    pairs = header + "<b>,007,no,0,A,B\n007,=1+1,yes,1,A,\n<b>,=1+1,unsure,?,A,\n"
    rows, result = scored(tmp_path, pairs, "--ablate")
    assert (rows[3][2], result["unsure_pairs"], result["kappa"]["rater_1_and_rater_2"]["value"]) == ("unsure", 1, 1)
    assert len(result["comparisons"]) == 7
    page = open_page(tmp_path / "out/report.html")
    assert page.locator("h2").all_inner_texts()[:2] == ["The device: not enough data", "The model: not enough data"]
    assert "it needs about 190 more different pairs" in page.locator(".verdict").last.inner_text()
    signed = page.locator(".signed").inner_text()
    assert ("The model: not enough data" in signed, "bundle that comes with polyp-reid" in signed) == (True, True)
    assert (page.locator("svg polyline").count(), page.locator("svg .threshold").count()) == (4, 2)
    for text in (
        "This set is small",
        "different procedures",
        "labelled unsure",
        result["provenance"]["encoder_engine"],
    ):
        assert text in page.inner_text("body")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 1000})  # A4, less its margins
    assert page.evaluate("document.documentElement.scrollWidth") <= 680
    assert page.pdf().startswith(b"%PDF")


def with_changed_manifest(bundle, change):
    manifest = read_json(bundle / "manifest.json")
    manifest["files"] = {name: sha256(bundle / name) for name in manifest["files"]}
    change(manifest)
    (bundle / "manifest.json").write_text(json.dumps(manifest))


def test_always_undecided_fails_and_against_lists_what_changed(tmp_path, bundle_copy):
    write_segments(tmp_path)
    scored(tmp_path)
    with_changed_manifest(bundle_copy, lambda manifest: manifest["scores"].update(same=999, look=999))
    _, result = scored(tmp_path, PAIRS, "--bundle", bundle_copy, "--against", tmp_path / "out", out="later")
    assert result["comparisons"]["earlier"]["auc_lead"]["value"] == 0
    assert failed(scored(tmp_path, PAIRS + 40 * "007,=1+1,1\n", "--bundle", bundle_copy, out="many")[1]) == {
        "true_same"
    }
    changed = {"segment_a": "007", "segment_b": "=1+1", "label": 1, "earlier": "same", "now": "undecided"}
    assert result["comparisons"]["earlier"]["changed"] == [changed]
    assert "lacks the pair" in scored(
        tmp_path, PAIRS + "<b>,=1+1,0\n", "--against", tmp_path / "out", status=2, out="more"
    )


def test_a_result_without_the_score_column_is_compared_by_its_distances(tmp_path):
    write_segments(tmp_path)
    (earlier := tmp_path / "earlier.csv").write_text(
        "segment_a,segment_b,label,distance,decision\n<b>,007,0,0.2,same\n007,=1+1,1,0.7,different\n"
    )
    assert scored(tmp_path, PAIRS, "--against", earlier)[1]["comparisons"]["earlier"]["auc"]["value"] == 0


@pytest.mark.parametrize("graphs", [["cpu"], GRAPHS])
def test_scrambled_weights_fail_both_verdicts(tmp_path, bundle_copy, graphs):
    write_segments(tmp_path)
    for network, graph in product(("encoder", "patches"), graphs):
        model = onnx.load(path := bundle_copy / f"{network}.{graph}.onnx")
        for tensor in model.graph.initializer:
            if len(tensor.dims) == 4:
                weights = onnx.numpy_helper.to_array(tensor)
                tensor.CopyFrom(onnx.numpy_helper.from_array(np.random.default_rng(0).permuted(weights), tensor.name))
        onnx.save(model, path)
    with_changed_manifest(bundle_copy, len)
    many = PAIRS + 40 * PAIRS.partition("\n")[2]
    verdicts = scored(tmp_path, many, "--bundle", bundle_copy)[1]["verdicts"]
    assert [verdict["verdict"] for verdict in verdicts.values()] == ["failed", "failed"]


@pytest.mark.skipif(not find_spec("tensorrt_rtx"), reason="needs tensorrt-rtx, which is for x86-64 only")
def test_on_the_gpu_back_end_the_result_names_its_plans(tmp_path):
    write_segments(tmp_path)
    result = scored(tmp_path, env=standin_gpu(tmp_path / "cache"))[1]
    assert result["provenance"]["encoder_engine"] == sha256(next(tmp_path.glob("cache/**/encoder.plan")))


def test_a_workbook_of_stretches_in_frames_and_times(tmp_path, recording):
    book = openpyxl.Workbook()
    for row in (
        ["March"],
        [],
        ["Label", "Segment A", "Segment B"],
        [True, 7, "b"],
        ["No", "b", "é"],
        ["no", "b", "two"],
    ):
        book.active.append(row)
    book.active["B4"].number_format = "000"
    sheet = book.create_sheet()
    for row in (
        ["Segment", "Video", "Start", "End"],
        ["007", str(recording), 50, 80.0],
        ["b", str(recording), datetime.time(0, 0, 10), datetime.timedelta(seconds=11)],
        ["é", str(recording), "0:05,7", "00:00:06:20"],
        ["two", str(recording), 60, 200],
    ):
        sheet.append(row)
    book.save(tmp_path / "pairs.xlsx")
    polyp_reid("qa", "pairs", tmp_path / "pairs.xlsx", "--out", tmp_path, status=1)
    rows = list(csv.reader((tmp_path / "scores.csv").read_text().splitlines()))[1:]
    assert [row[:3] + row[4:5] for row in rows] == [
        ["007", "b", "1", "same"],
        ["b", "é", "0", "different"],
        ["b", "two", "0", "undecided"],
    ]
    assert read_json(tmp_path / "result.json")["unusable_segments"] == {"two": "the detector found several polyps"}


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
    assert [why.split("found ")[1] for why in result["unusable_segments"].values()] == ["no polyp", "several polyps"]


def test_all_problems_in_tables_and_pictures_come_at_once_with_their_rows(tmp_path, recording):
    (tmp_path / "junk.png").write_text("junk")
    rows = [
        "007,junk.png,,0,0,9,9",
        f"=1+1,{recording},2,900,0,990,90",
        f"<b>,{recording},9999,0,0,9,9",
        "007,gone.png,,0,0,9,9",
    ]
    (tmp_path / "segments.csv").write_text("\n".join(["segment,path,frame,x0,y0,x1,y1", *rows]))
    more = f'007,nobody,1\n007,007,maybe\n007,<b>,1\n007,"{recording},0:20,0:30",1\n'
    message = scored(tmp_path, PAIRS + more, status=2)
    for problem in (
        "junk.png is damaged",
        "segments.csv, row 3: the box lies outside",
        "no readable frame 9999",
        "gone.png is missing",
        "pairs.csv, row 4: segment 'nobody'",
        "row 5: the label 'maybe'",
        "row 6: row 2 labels",
        "row 7: the segment lies past the end",
    ):
        assert problem in message
    assert not (tmp_path / "out").exists()


def many_procedures(rows):
    """The same few pairs, as if each came from ten procedures."""
    lines = (
        f"{a},{b},{label},P{n % 10},P{(n + apart) % 10},{kind}\n"
        for a, b, label, apart, kind, count in rows
        for n in range(count)
    )
    return "segment_a,segment_b,label,procedure,procedure_b,kind\n" + "".join(lines)


def test_a_set_of_the_published_size_can_pass_and_staffs_pairs_are_kept_apart(tmp_path):
    write_segments(tmp_path)
    pairs = many_procedures(
        [("007", "=1+1", 1, 0, "", 198), ("<b>", "007", 0, 0, "", 246), ("<b>", "<b>", 0, 0, "staff", 20)]
    )
    rows, result = scored(tmp_path, pairs, status=0)
    assert (result["passed"], result["auc"], len(rows)) == (True, 1, 465)
    assert (result["by_kind"]["staff"]["false_same"]["value"], result["by_kind"]["within"]["different_pairs"]) == (
        1,
        246,
    )


def test_easy_pairs_across_procedures_do_not_hide_false_matches_within_them(tmp_path):
    write_segments(tmp_path)
    pairs = many_procedures(
        [("007", "=1+1", 1, 0, "", 20), ("<b>", "007", 0, 1, "", 3000), ("<b>", "<b>", 0, 0, "", 10)]
    )
    assert failed(scored(tmp_path, pairs)[1]) == {"false_same_within"}
