"""How well whole procedures are followed, against MOTChallenge truth."""

import json
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_app.common.errors import InputError
from edge_app.common.files import beside, read_text, write_json, write_whole
from edge_app.common.pages import render
from edge_app.common.tables import number, read_table
from edge_app.inference.backend import Models
from edge_app.procedure.loop import play
from edge_app.procedure.mot import MotRow, given_boxes, read_rows, track_row
from edge_app.qa.bootstrap import Bootstrap, Figure
from edge_app.qa.identities import Tally, tally
from edge_app.qa.limits import TrackingLimits
from edge_app.qa.metrics import ratio
from edge_app.qa.provenance import provenance
from edge_app.qa.verdict import Criterion, judged, junit
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.scope.scope import Scope, ScopeSettings
from edge_app.video.capture.camera import CaptureSettings
from edge_app.video.folder import DEFAULT_RATE
from edge_app.video.source import Recording, open_recording


class Case(NamedTuple):
    truth: Path
    source: Path
    recording: Recording | None  # None where `source` is the tracks of an earlier run


def cases_of(files: list[Path], fps: float | None, capture: CaptureSettings) -> list[Case]:
    """Returns the procedures to check, from truths and sources in turn, or from one table with the columns truth,
    source and perhaps fps.
    """

    def case(truth: Path, source: Path, rate: float | None) -> Case:
        source = source / "tracks.txt" if (source / "tracks.txt").is_file() else source
        is_text = source.suffix.lower() in (".txt", ".csv")
        return Case(
            truth, source, None if is_text else open_recording(source, rate if source.is_dir() else None, capture)
        )

    if len(files) % 2 == 0:
        return [case(truth, source, fps) for truth, source in zip(files[::2], files[1::2], strict=True)]
    if len(files) > 1 or files[0].suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"{files[-1]} has no partner. Give each truth, and after it its recording or tracks.")
    cases = []
    for row, cells in read_table(files[0], ("truth", "source")):
        try:
            rate = number(cells["fps"]) if cells.get("fps") else fps
        except ValueError:
            raise InputError(f"{files[0]}, row {row}: fps is not a number. Correct it.") from None
        cases.append(case(beside(files[0], cells["truth"]), beside(files[0], cells["source"]), rate))
    return cases


def check_tracks(
    cases: list[Case],
    true_boxes: bool,
    models: Models,
    scope: ScopeSettings,
    limits: TrackingLimits,
    out: Path,
    progress: Callable[[int, int | None], None],
) -> dict[str, Any]:
    truths, tallies = [_truth(case.truth) for case in cases], []
    notices = [
        f"{case.truth} is empty: no polyp is ever in view."
        for case, rows in zip(cases, truths, strict=True)
        if not rows
    ]
    for case, truth in zip(cases, truths, strict=True):
        if recording := case.recording:
            tracks, boxes = [], given_boxes(truth, case.truth) if true_boxes else None
            with closing(play(recording, Pipeline(models, Scope(scope)), boxes)) as steps:
                for frame, _, result in steps:
                    tracks += [track_row(frame, shown) for shown in result.shown]
                    progress(frame, recording.expected)
            frames: int | None = recording.frames
            rate = recording.rate
        else:
            tracks, (frames, rate) = read_rows(case.source), _length(case.source)
            notices += [] if tracks else [f"{case.source} is empty: no box was ever shown."]
        if frames is not None and (last := max((row.frame for row in truth), default=0)) > frames:
            raise InputError(
                f"{case.truth} goes on to frame {last}, but {case.source} ends at {frames}. Give its own truth."
            )
        tallies.append(tally(truth, tracks, frames, rate))
    figures = sum(tallies, Tally()).figures()
    rest: dict[str, Any] = {
        **judged({"tracking": _criteria(tallies, limits)}, len(cases)),
        "notices": notices,
        "procedures": [{"truth": str(case.truth), **one.figures()} for case, one in zip(cases, tallies, strict=True)],
        "provenance": provenance(models, [path for case in cases for path in case[:2]]),
    }
    write_whole(out / "report.html", render("qa/track.html", figures=figures, **rest))
    write_whole(out / "junit.xml", junit("track", rest["verdicts"]))
    write_json(out / "result.json", figures | rest)
    return {"figures": figures, **rest}


def _criteria(tallies: list[Tally], limits: TrackingLimits) -> list[Criterion]:
    bootstrap, total = Bootstrap.of_groups(range(len(tallies)), "procedures"), sum(tallies, Tally()).counts

    def share(part: str, whole: str, trials: str) -> Figure:
        parts, wholes = (np.array([one.counts[name] for one in tallies]) for name in (part, whole))
        return bootstrap.rate(ratio(parts, wholes), total[trials])

    wrong, recognised = share("wrong_joins", "visits", "visits"), share("recognised", "returns", "returns")
    boxed = share("boxed", "true_boxes", "visits")  # the frames of one visit are nearly one trial
    visits, returns = (total["visits"], "visits"), (total["returns"], "returns")
    return [
        Criterion("wrong_joins", "Visits with another's number", wrong, "at most", limits.most_wrong_joins, *visits),
        Criterion(
            "returns_recognised",
            "Returns recognised",
            recognised,
            "at least",
            limits.least_returns_recognised,
            *returns,
        ),
        Criterion("frames_boxed", "Frames boxed", boxed, "at least", limits.least_frames_boxed, *visits),
    ]


def _truth(path: Path) -> list[MotRow]:
    rows = read_rows(path)
    if any(row.id < 0 for row in rows):
        raise InputError(f"{path} has boxes without a polyp's number, so it is no truth. Give the truth first.")
    counted = [row for row in rows if row.score]  # MOTChallenge marks a row that is to be ignored with 0
    if rows and not counted:
        raise InputError(f"Every row of {path} has 0 in column 7, which says to ignore it. Write 1 there.")
    for (frame, polyp), count in Counter((row.frame, row.id) for row in counted).items():
        if count > 1:
            raise InputError(f"{path} has polyp {polyp} twice in frame {frame}. Keep one of the boxes.")
    return counted


def _length(tracks: Path) -> tuple[int | None, float]:
    """Frames and their rate, from the summary that `run` wrote beside its tracks."""
    with suppress(InputError, ValueError, LookupError, TypeError, ZeroDivisionError):
        summary = json.loads(read_text(tracks.with_name("summary.json")))
        return summary["frames"], summary["frames"] / summary["seconds"]
    return None, DEFAULT_RATE
