"""The measures, against answers worked out by hand."""

import numpy as np
import pytest

from edge_app.common.errors import InputError
from edge_app.figures.reading import runs
from edge_app.figures.scoring.score import score
from edge_app.frames.box import Box
from tests.figures.articles import save


@pytest.fixture
def scored(tmp_path):
    def scored(task, run, truth, split=None, name="truth.csv"):
        (tmp_path / "run").write_text(run)
        (tmp_path / name).write_text(truth)
        return score(task, tmp_path / "run", tmp_path / name, split, None)

    return scored


def test_accuracy_counts_a_missing_figure_as_wrong(scored):
    truth = "file,label,split\na.jpg,compound,test\nx/b 2.jpg,single,test\nc.jpg,single,test\n"
    truth += "d.jpg,single,test\ne.jpg,single,train"
    found = scored("detect", "\ufeffa COMP 0.97\r\nb 2\tnocomp\r\n\r\nc COMP 0.6\r\ne NOCOMP 1\r\n", truth, "test")
    interval = [found.pop(end) for end in ("accuracy_low", "accuracy_high")]
    assert interval == pytest.approx([0.0676, 0.9324], abs=1e-4)  # from the tables, for 2 of 4
    assert found == {"accuracy": 0.5, "figures": 4, "missing": 1, "not_scored": 1}
    assert scored("classify", "a.1 DVEN 0.9\nb DRCT 0.9", "a.1 DVEN\nb DRMR", name="truth.txt")["accuracy"] == 0.5


def test_a_converted_file_with_two_extensions_is_scored(scored):
    assert scored("classify", "g1.tif DVEN 0.9", "file,class\ng1.tif.jpg,DVEN")["accuracy"] == 1


def test_labels(scored):
    found = scored("labels", "a,DRCT,DVEN\nb,1,DRCT,\nc", 'figure,labels\na,DRCT DRMR\n"b,1",DRCT\nc,DRCT')
    assert found["hamming_loss"] == pytest.approx(3 / 90)
    assert found["hamming_loss_of_an_empty_run"] == pytest.approx(4 / 90)
    assert found["mean_f"] == pytest.approx((0.8 + 0 + 0) / 3)


def test_captions(scored):
    found = scored(
        "caption", "a\tone two three four five\nb\t\n", "file,caption\na.png,one two three four five\nb.png,six"
    )
    assert found["rouge_l"] == 0.5
    assert found["bleu"] == pytest.approx(100 * np.exp(1 - 6 / 5))
    assert "tok:13a" in found["bleu_signature"]


@pytest.mark.parametrize(
    ("boxes", "official", "f1"),
    [
        ([(30, 30, 70, 70), (130, 30, 170, 70)], 1, 1),  # tight, where the truth has its margins
        ([(0, 0, 200, 100)], 0, 0),
        ([(40, 40, 45, 45), (140, 40, 145, 45)], 1, 0),
        ([(30, 30, 70, 70), (30, 30, 70, 70), (32, 32, 70, 70)], 1 / 3, 0.4),
        ([(40, 0, 130, 100)], 0, 2 / 3),  # exactly two thirds inside
        ([], 0, 0),
    ],
)
def test_separation(tmp_path, boxes, official, f1):
    image = np.full((100, 200, 3), 255, np.uint8)
    image[30:70, 30:70] = image[30:70, 130:170] = np.random.default_rng(0).integers(0, 200, (40, 40, 3))
    save(tmp_path / "images/a&b.png", image)
    (truth := tmp_path / "panels.csv").write_text("figure,x0,y0,x1,y1\na&b,0,0,100,100\na&b,100,0,200,100")
    runs.write_panels(tmp_path / "run.xml", {"a&b": [Box(*box) for box in boxes]})
    found = score("split", tmp_path / "run.xml", truth, None, None)
    assert (found["imageclef_score"], found["f1_at_iou_0.5"]) == pytest.approx((official, f1))


@pytest.mark.parametrize(
    ("task", "run", "truth", "message"),
    [
        ("classify", "a DVEN 1\nb DXYZ 1", "file,class\na,DVEN", "line 2: b DXYZ 1"),
        ("classify", "a DVEN 1\na DRCT 1", "file,class\na,DVEN", "'a' twice"),
        ("classify", "a DVEN 1", "file,class\na,polyp", "row 2, column class"),
        ("classify", "b DVEN 1", "file,class\na,DVEN", "no figure in common"),
        ("labels", "a,DRCX", "figure,labels\na,DRCT", "line 1"),
        ("labels", "a,DRCT\nb,DRCT DRMR", "figure,labels\na,DRCT", "line 2"),
        ("detect", "", "file,label\na,single", "lists no figure"),
        ("detect", "a COMP", "file,class\na,DVEN", "columns file and label"),
        ("split", "a COMP", "", "not well-formed"),
    ],
)
def test_a_fault_is_named(scored, task, run, truth, message):
    with pytest.raises(InputError, match=message):
        scored(task, run, truth)


def test_separation_trims_by_the_listed_image_and_not_a_namesake(tmp_path):
    image = np.full((100, 100, 3), 255, np.uint8)
    image[30:70, 30:70] = 0
    save(tmp_path / "images/a.png", image)
    save(tmp_path / "thumbnails/a.png", image[::10, ::10])
    (tmp_path / "figures.csv").write_text("file,split\nimages/a.png,test")
    (truth := tmp_path / "panels.csv").write_text("figure,x0,y0,x1,y1\na,0,0,100,100")
    runs.write_panels(tmp_path / "run.xml", {"a": [Box(30, 30, 70, 70)]})
    assert score("split", tmp_path / "run.xml", truth, "test", None)["f1_at_iou_0.5"] == 1
