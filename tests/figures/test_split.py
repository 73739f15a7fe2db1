"""The shipped splitter, on figures laid out from real pictures that it never saw."""

import subprocess
import sys

import numpy as np
import pytest

from edge_app.figures.heads import load_head
from edge_app.figures.reading.images import read_figure
from edge_app.figures.reading.runs import read_panels
from edge_app.figures.splitting.splitter import split
from edge_app.frames.box import Box
from tests.figures.articles import grid, save
from tests.support import polyp_reid


@pytest.fixture(scope="module")
def head():
    return load_head(None, "cuts")


@pytest.mark.parametrize("rows", [[[300, 300], [300, 300]], [[200, 200, 200], [330, 270]]], ids=["even", "uneven"])
@pytest.mark.parametrize(("gutter", "paper"), [(8, 255), (1, 255), (0, 0), (10, 0), (10, (30, 60, 140))])
@pytest.mark.parametrize("kind", ["views", "scans"])
def test_each_panel_is_found_in_reading_order(request, head, kind, rows, gutter, paper):
    figure, true = grid(request.getfixturevalue(kind), rows, gutter, paper)
    panels = split(figure, head).panels
    assert len(panels) == len(true)
    for panel, box in zip(panels, true, strict=True):
        assert panel.within(box).area > 0.9 * panel.area  # the official score asks for two thirds
        # Only white gutters give a panel's exact edge. Elsewhere it is the usual overlap for a match.
        assert panel.iou(box) > (0.98 if paper == 255 and gutter > 1 else 0.5)


def test_a_single_picture_stays_whole(head, views, scans):
    assert [len(split(image, head).panels) for image in views + scans] == [1] * len(views + scans)


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (3000, 2), (17, 17), (400, 400)])
@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_or_thin_image_is_one_panel(head, shape, level):
    assert split(np.full((*shape, 3), level, np.uint8), head).panels == [Box(0, 0, *shape[::-1])]


def test_the_command_writes_the_run_the_panels_and_a_preview(tmp_path, views, open_page):
    figure, true = grid(views, [[300, 300]])
    save(tmp_path / "in/<b>é 1.png", figure)
    (tmp_path / "in/broken.jpg").write_text("no image")
    done = polyp_reid("figures", "split", tmp_path / "in", "--out", tmp_path / "new/run.xml")
    assert "broken.jpg" in done.stderr
    assert read_panels(tmp_path / "new/run.xml") == {"<b>é 1": true}
    assert (read_figure(tmp_path / "new/run-panels/<b>é 1-2.png") == figure[true[1].slices()]).all()
    page = open_page(tmp_path / "new/run-panels/preview.html")
    assert page.locator("figcaption").inner_text() == "<b>é 1"
    assert page.locator("rect").count() == 2
    again = polyp_reid("figures", "split", tmp_path / "in", "--out", tmp_path / "new/run.xml", status=2)
    assert "exists already" in again.stderr


def test_a_folder_without_a_figure_leaves_no_run(tmp_path):
    assert "no figure" in polyp_reid("figures", "split", tmp_path, "--out", tmp_path / "run.xml", status=2).stderr
    assert not list(tmp_path.iterdir())


def test_the_tower_loads_none_of_the_toolkit():
    script = "import sys, edge_app.cli.main, edge_app.tower.serve; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"edge_app.figures", "torch", "transformers", "PIL"} & set(loaded)
