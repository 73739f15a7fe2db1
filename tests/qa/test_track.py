import json
import subprocess
import sys

import motmetrics
import numpy as np
import pytest

from edge_app.frames.box import Box
from edge_app.procedure.mot import MotRow, mot_line, read_rows
from edge_app.qa.identities import tally
from tests.support import polyp_reid, read_json


def muddle(seed):
    """Visits to three polyps, by a system that misses, strays, hesitates and joins wrongly."""
    rng, truth, tracks = np.random.default_rng(seed), [], []
    for visit in range(1, 13):
        polyp = int(rng.integers(1, 4))
        number, wait = int(rng.choice([polyp, polyp, polyp, rng.integers(1, 7)])), rng.integers(25)
        for step, frame in enumerate(range(100 * visit, 100 * visit + 30)):
            truth.append(MotRow(frame, polyp, Box(100, 100, 200, 200), 1, visit))
            box = Box.from_size(100 + int(rng.integers(70)), 100, 100, 100)
            tracks += [MotRow(frame, number if step >= wait else -1, box, 1)] * (rng.random() < 0.9)
            tracks += [MotRow(frame, int(rng.choice([-1, 20 + visit])), Box(400, 0, 450, 50), 1)] * (
                rng.random() < 0.03
            )
    return truth, tracks


def test_the_figures_equal_the_reference_tools(shared, tmp_path):
    files = []
    for seed in range(4):
        for name, rows in zip(("truth", "tracks"), muddle(seed), strict=True):
            files.append(tmp_path / f"{name}{seed}.txt")
            files[-1].write_text("".join(map(mot_line, rows)))
    wanted = json.loads(subprocess.check_output([sys.executable, shared / "tools/score_identity.py", "--all", *files]))
    polyp_reid("qa", "track", *files, "--out", tmp_path / "out")
    result = read_json(tmp_path / "out/result.json")
    assert {name: result[name] for name in wanted} == wanted
    assert all(value for name, value in wanted.items() if name != "polyps_unnumbered")


@pytest.mark.parametrize("seed", range(3))
def test_idf1_equals_motmetrics(seed):
    truth, tracks = muddle(seed)
    reference = motmetrics.MOTAccumulator(auto_id=True)
    for true in truth:
        shown = [row for row in tracks if row.frame == true.frame and row.id != -1]
        distances = [0 if row.box.iou(true.box) >= 0.5 else np.nan for row in shown]
        reference.update([true.id], [row.id for row in shown], [distances])
    wanted = motmetrics.metrics.create().compute(reference, metrics=["idf1"])["idf1"][0]
    assert tally(truth, tracks, None, 30).figures()["idf1"] == pytest.approx(wanted, abs=1e-6)


def test_a_polyp_that_only_ever_shows_anothers_number_counts_as_unnumbered():
    box = Box(0, 0, 9, 9)
    truth = [MotRow(frame, 1 + frame // 100, box, 1) for frame in (1, 2, 3, 100)]
    tracks = [MotRow(frame, id, box, 1) for frame, id in ((1, -1), (2, 7), (3, 7), (100, 7))]
    figures = tally(truth, tracks, None, 30).figures()
    assert (figures["frames_numbered"], figures["polyps_unnumbered"]) == (0.5, 0.5)


def test_false_numbers_are_counted_against_the_minutes_without_a_polyp():
    box = Box(0, 0, 9, 9)
    truth, tracks = (
        [MotRow(frame, 1, box, 1) for frame in (1, 2, 500)],
        [MotRow(900, id, box, 1) for id in (-1, 4, 5, 6)],
    )
    figures = tally(truth, tracks, frames=3003, rate=25).figures()
    assert (figures["false_numbers_per_polyp_free_minute"], figures["visits"]) == (1.5, 2)


def test_a_recording_and_its_run_score_alike(recording, tmp_path, open_page):
    truth = recording.with_name("boxes.txt")
    polyp_reid("run", recording, "--out", tmp_path / "run")
    polyp_reid("qa", "track", truth, recording, truth, tmp_path / "run", "--out", tmp_path)
    live, stored = read_json(tmp_path / "result.json")["procedures"]
    assert live == pytest.approx(stored, abs=0.01)
    assert (live["returns_recognised"], live["wrong_joins"], len({row.id for row in read_rows(truth)})) == (1, 0, 2)
    assert "IDF1" in open_page(tmp_path / "report.html").inner_text("body")
    assert (
        "no truth"
        in polyp_reid("qa", "track", tmp_path / "run/tracks.txt", truth, "--out", tmp_path / "b", status=2).stderr
    )
