"""The commands that use the backbone, with the real one."""

import csv
import shutil
import signal
import subprocess
import time
from types import SimpleNamespace

import cv2
import huggingface_hub
import numpy as np
import pytest

from calibration.figures import singles_cut, task_figures
from edge_app.common.errors import InputError
from edge_app.common.tables import read_table, write_table
from edge_app.figures import harvest
from edge_app.figures.heads import Head, load_head
from edge_app.figures.reading.collection import Figure
from edge_app.figures.reading.images import read_figure
from edge_app.figures.recognising.backbone import DEFAULT, Backbone
from edge_app.figures.recognising.recogniser import Recogniser
from edge_app.frames.box import Box
from edge_app.qa.coco import read_coco
from tests.figures.articles import CC_BY, article_xml, figure_xml, grid, save
from tests.support import COMMAND, ROOT, polyp_reid, read_json

RECORDED = read_json(ROOT / "calibration/figures.json")


# Each slack is about three images of its test split, or one of the 29 split figures, which rounding can tip.
@pytest.mark.parametrize(
    ("task", "slacks"),
    [
        ("detect", {"accuracy": 0.025}),
        ("split", {"imageclef_score": 0.035, "f1_at_iou_0.5": 0.035}),
        ("classify", {"accuracy": 0.01}),
        ("labels", {"mean_f": 0.07}),
    ],
)
def test_the_shipped_heads_are_no_worse_than_recorded(data, task, slacks):
    found = task_figures(data, task)
    assert not found["missing"]
    assert all(found[name] >= RECORDED[task][name] - slack for name, slack in slacks.items()), found


def test_captions_beat_the_best_constant_one(data):
    found, constant = task_figures(data, "caption"), RECORDED["caption_baselines"]
    assert (found["missing"], found["bleu"] > constant["constant_bleu"]) == (0, True)
    assert found["rouge_l"] > constant["constant_rouge_l"]


def test_single_figures_are_left_whole(data):
    assert singles_cut(data)["cut"] <= RECORDED["singles"]["cut"] + 1


def test_a_caption_tips_a_doubtful_picture_but_not_a_clear_one(tmp_path, views, scans):
    recogniser = Recogniser(None, None)

    def verdicts(task, images, caption):
        return [verdict[1:] for verdict in task((Figure(tmp_path, "", caption), image) for image in images)]

    assert {code for code, _ in verdicts(recogniser.classify, views, "CT.")} == {"DVEN"}
    blurred = [cv2.GaussianBlur(scan, (0, 0), 3) for scan in scans]
    as_ct, as_mr = ([code for code, _ in verdicts(recogniser.classify, blurred, text)] for text in ("CT.", "MRI."))
    assert as_ct.count("DRCT") > as_mr.count("DRCT")
    plain, lettered = (verdicts(recogniser.detect, scans[:1], text)[0] for text in ("", "(A) One. (B) Two."))
    assert plain[0] == "NOCOMP" and (lettered[0] == "COMP" or lettered[1] < plain[1])
    assert verdicts(recogniser.detect, [grid(scans, [[240, 240]], 0)[0]], "")[0][0] == "COMP"


def test_the_backbone_may_be_a_folder_but_must_be_the_heads_own(tmp_path):
    for name in ("config.json", "model.safetensors"):
        shutil.copy(huggingface_hub.hf_hub_download(DEFAULT, name), tmp_path)
    backbone, head = Backbone(str(tmp_path)), load_head(None, "modality")
    assert backbone.check(head) is head
    with pytest.raises(InputError, match="not trained with"):
        backbone.check(Head(head.layers, head.fingerprint[::-1]))
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="cannot be loaded"):
        Backbone(str(tmp_path))


def test_a_caption_names_its_image_and_is_never_a_test_rows(tmp_path, views, scans):
    rows = [
        ("view.png", "=A polyp,\tin two\nlines.", ""),
        ("scan.png", "A scan.", "train"),
        ("own.png", "Leak.", "test"),
    ]
    for (name, *_), image in zip(rows, (views[0], scans[0], views[1]), strict=True):
        save(tmp_path / name, image)
    with (table := tmp_path / "known.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("file", "caption", "split"), *rows, ("gone.png", "Lost.", "")])
    arguments = "figures", "caption", tmp_path / "own.png", tmp_path / "scan.png", "--collection", table, "--out"
    for run in ("first", "cached"):
        done = polyp_reid(*arguments, tmp_path / f"{run}.txt")
        assert "gone.png" in done.stderr
        assert (tmp_path / f"{run}.txt").read_text() == "own\t=A polyp, in two lines.\nscan\tA scan.\n"
    assert "'=A polyp" in (sources := tmp_path / "cached-sources.csv").read_text()
    assert [row.cells["taken_from"] for row in read_table(sources, ["id"])] == ["view.png", "scan.png"]


def test_harvest(tmp_path, views, scans, open_page):
    package, out = tmp_path / "in/PMC123", tmp_path / "out"
    save(package / "g1.jpg", grid([views[0], scans[0], views[1], views[2]], [[320, 320], [320, 320]])[0], quality=90)
    save(package / "g2.jpg", scans[1])
    body = figure_xml("g1", "<p>&lt;script&gt;Polyps (A, C, D) and CT (B).</p>") + figure_xml("g2", "<p>A scan.</p>")
    (package / "article.nxml").write_text(article_xml(body))
    reprint = cv2.putText(cv2.resize(views[0][6:-4, 8:], (200, 150)), "b", (15, 30), 0, 0.8, (255, 255, 255), 2)
    save(tmp_path / "in/reprint.jpg", reprint, quality=50)
    save(tmp_path / "in/small.png", cv2.resize(views[3], (160, 120)))
    save(tmp_path / "in/whole.png", views[3][:, ::-1])
    (tmp_path / "in/broken.tif").write_text("no image")

    done = polyp_reid("figures", "harvest", tmp_path / "in", "--out", out)
    assert "Figures: 5. Endoscopy panels: 4. Near-duplicates dropped: 2." in done.stdout and "broken.tif" in done.stderr
    rows = [row.cells for row in read_table(out / "panels.csv", ["file"])]
    assert [row["licence"] for row in rows] == [CC_BY] * 3 + ["not stated"]
    assert "PMC123" in rows[0]["source"] and rows[0]["also_in"].endswith("reprint.jpg")
    assert rows[3]["source"].endswith("whole.png") and rows[3]["also_in"].endswith("small.png")
    coco, images = read_json(out / "boxes.json"), read_coco(out / "boxes.json")
    assert "model-labelled" in coco["info"]["description"]
    assert {annotation["labelled_by"] for annotation in coco["annotations"]} == {"model"}
    assert sum(bool(image.annotations) for image in images) >= 3
    assert [read_figure(image.path).shape[1] for image in images] == [image["width"] for image in coco["images"]]
    page = open_page(out / "gallery.html")
    assert page.locator(".caption").first.inner_text() == "<script>Polyps (A, C, D) and CT (B)."
    assert page.locator("rect").count() == len(coco["annotations"])
    assert "model-labelled" in page.locator(".notice").inner_text()


def test_a_panel_too_large_for_the_detector_is_scaled_down(tmp_path, views, monkeypatch):
    monkeypatch.setattr(harvest, "MOST_PIXELS", 100 * 100)
    image = cv2.resize(views[0], (200, 160))
    sure = SimpleNamespace(panels=lambda *_: [Box(0, 0, 200, 160)], panel_chances=lambda *_: np.ones((1, 30)))
    (panel,), _ = harvest._gather([(Figure(tmp_path, ""), image)], sure, tmp_path)
    assert panel.size == read_figure(tmp_path / panel.file).shape[1::-1] == (100, 80)


def test_ctrl_c_keeps_a_harvest_with_its_credits(tmp_path, views):
    for number in range(500):
        save(tmp_path / f"in/{number}.jpg", views[number % len(views)])
    harvesting = subprocess.Popen([COMMAND, "figures", "harvest", tmp_path / "in", "--out", tmp_path / "out"])
    while harvesting.poll() is None and not list(tmp_path.glob("out/images/*")):
        time.sleep(0.05)
    harvesting.send_signal(signal.SIGINT)
    assert harvesting.wait() == 130
    assert len(read_table(tmp_path / "out/panels.csv", ["licence"])) == len(list(tmp_path.glob("out/images/*")))


def test_train_learns_from_training_rows_alone(data, tmp_path):
    listed = [row.cells for row in read_table(data / "modality/labels.csv", ["file"])]
    swapped = {"DVEN": "GMAT", "DRCT": "GTAB", "GFIG": "DVEN"}  # which the shipped heads would never say

    def rows(split, most):
        chosen = [[row for row in listed if (row["class"], row["split"]) == (code, split)][:most] for code in swapped]
        return [(data / "modality" / row["file"], swapped[row["class"]], split) for group in chosen for row in group]

    (tmp_path / "modality").mkdir()
    unseen = [(tmp_path / "absent.jpg", "no class", "test"), *rows("test", 4)]
    write_table(tmp_path / "modality/labels.csv", ("file", "class", "split"), [*rows("train", 10), *unseen])
    assert "absent" not in polyp_reid("figures", "train", tmp_path, "--out", tmp_path / "heads").stderr
    pictures = ((Figure(path, ""), read_figure(path)) for path, *_ in unseen[1:])
    verdicts = Recogniser(tmp_path / "heads", None).classify(pictures)
    # At most one of the twelve may be wrong. The shipped heads would get none right.
    assert np.mean([code == true for (_, code, _), (_, true, _) in zip(verdicts, unseen[1:], strict=True)]) > 0.9


def test_a_folder_is_refused_as_a_run_file(tmp_path):
    done = polyp_reid("figures", "caption", tmp_path, "--collection", tmp_path / "known.csv", "--out", ".", status=2)
    assert "exists already" in done.stderr
