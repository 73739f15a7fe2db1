import json
import subprocess
import sys

import motmetrics
import numpy as np
import pytest

from edge_app.common.errors import InputError
from edge_app.frames.box import Box
from edge_app.procedure.mot import MotRow, mot_line, read_rows
from edge_app.qa.identities import tally
from edge_app.qa.limits import TrackingLimits
from edge_app.qa.track import cases_of, check_tracks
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
    polyp_reid("qa", "track", *files, "--out", tmp_path / "out", status=1)
    result = read_json(tmp_path / "out/result.json")
    assert {name: result[name] for name in wanted} == wanted
    assert all(value for name, value in wanted.items() if name != "polyps_unnumbered")
    assert (result["verdict"], "<failure" in (tmp_path / "out/junit.xml").read_text()) == ("not enough data", True)


@pytest.mark.parametrize("seed", range(3))
def test_idf1_and_the_frames_boxed_equal_motmetrics(seed):
    truth, tracks = muddle(seed)
    truth += [row._replace(id=9, box=Box(130, 100, 230, 200)) for row in truth[::3]]  # a neighbour that overlaps it

    def reference(shown, least_iou, metric):
        events = motmetrics.MOTAccumulator(auto_id=True)
        for frame in sorted({row.frame for row in truth}):
            trues, boxes = ([row for row in rows if row.frame == frame] for rows in (truth, shown))
            overlaps = np.array([[row.box.iou(true.box) for row in boxes] for true in trues])
            distances = np.where(overlaps >= least_iou, 1 - overlaps, np.nan)
            events.update([true.id for true in trues], [row.id for row in boxes], distances)
        return motmetrics.metrics.create().compute(events, metrics=[metric])[metric][0]

    figures = tally(truth, tracks, None, 30).figures()
    assert figures["idf1"] == pytest.approx(reference([row for row in tracks if row.id != -1], 0.5, "idf1"), abs=1e-6)
    apart = [row._replace(id=number) for number, row in enumerate(tracks)]
    assert figures["frames_boxed"] == pytest.approx(reference(apart, 0.3, "recall"), abs=1e-3)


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
    polyp_reid("qa", "track", truth, recording, truth, tmp_path / "run", "--out", tmp_path, status=1)
    live, stored = read_json(tmp_path / "result.json")["procedures"]
    assert live == pytest.approx(stored, abs=0.01)
    assert (live["returns_recognised"], live["wrong_joins"], len({row.id for row in read_rows(truth)})) == (1, 0, 2)
    assert "IDF1" in open_page(tmp_path / "report.html").inner_text("body")
    assert (
        "no truth"
        in polyp_reid("qa", "track", tmp_path / "run/tracks.txt", truth, "--out", tmp_path / "b", status=2).stderr
    )


def lines(frames, id, left=50, rest="1,-1,-1,-1"):
    return "".join(f"{frame},{id},{left},40,80,80,{rest}\n" for frame in frames)


FIRST, LATER = range(1, 9), range(101, 109)
AS_NUMPY_WRITES = "".join(
    ",".join(f"{float(n):.18e}" for n in line.split(",")) + "\n"
    for line in (lines(FIRST, 21) + lines(LATER, 23)).split()
)
FROM_OTHER_TOOLS = {
    "column 8 is a class": (lines([*FIRST, *LATER], 1, rest="1,3,0.8"), lines([*FIRST, *LATER], 5), {"visits": 2}),
    "columns 8 to 10 are a place": (
        lines(FIRST, 1, rest="1,2,7,0") + lines(LATER, 1, rest="1,2,9,0"),
        "",
        {"visits": 2},
    ),
    "a row to ignore": (lines(FIRST, 1) + lines(FIRST, 2, 300, "0,1,1"), lines(FIRST, 4), {"idf1": 1, "visits": 1}),
    "one box on two": (lines(FIRST, 1) + lines(FIRST, 2, 70), lines(FIRST, 1), {"frames_boxed": 0.5, "wrong_joins": 0}),
    "one id twice": (lines(FIRST, 1), lines(FIRST, 1) + lines(FIRST, 1, 54), {"idf1": pytest.approx(2 / 3)}),
    "exponents": (lines(FIRST, 1) + lines(LATER, 2), AS_NUMPY_WRITES, {"idf1": 1, "wrong_joins": 0}),
}


def checked(models, folder, truth, tracks):
    files = [folder / "gt.txt", folder / "found.txt"]
    for file, text in zip(files, (truth, tracks), strict=True):
        file.write_text(text)
    return check_tracks(cases_of(files, None, None), False, models, None, TrackingLimits(), folder, print)


@pytest.mark.parametrize("case", FROM_OTHER_TOOLS)
def test_files_from_other_tools(models, tmp_path, case):
    truth, tracks, wanted = FROM_OTHER_TOOLS[case]
    result = checked(models, tmp_path, truth, tracks)
    assert {name: result["figures"][name] for name in wanted} == wanted
    assert ["is empty" in notice for notice in result["notices"]] == [True] * (not tracks)


@pytest.mark.parametrize(
    ("truth", "tracks", "said"),
    [
        (lines(FIRST, 1) + lines([3], 1, 90), "", "twice in frame 3"),
        (lines(FIRST, 1, rest="0"), "", "Every row"),
        (lines(FIRST, 1), lines(FIRST, "polyp"), "an id is a whole number"),
    ],
)
def test_a_file_that_cannot_be_scored_is_refused(models, tmp_path, truth, tracks, said):
    with pytest.raises(InputError, match=said):
        checked(models, tmp_path, truth, tracks)


def test_two_hundred_right_visits_pass(models, tmp_path):
    rows = "".join(lines(range(100 * visit + 1, 100 * visit + 5), 1 + visit % 7) for visit in range(200))
    assert checked(models, tmp_path, rows, rows)["passed"] is True
