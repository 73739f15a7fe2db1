"""How well whole procedures are followed, against MOTChallenge truth."""

import json
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from edge_app.common.errors import InputError
from edge_app.common.files import beside, read_text, write_json, write_whole
from edge_app.common.pages import render
from edge_app.common.tables import number, read_table
from edge_app.inference.backend import Models
from edge_app.procedure.loop import play
from edge_app.procedure.mot import MotRow, given_boxes, read_rows, track_row
from edge_app.qa.identities import Tally, tally
from edge_app.qa.provenance import provenance
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.scope.scope import Scope, ScopeSettings
from edge_app.video.camera import CaptureSettings
from edge_app.video.folder import DEFAULT_RATE
from edge_app.video.source import Recording, open_recording


class Case(NamedTuple):
    truth: Path
    source: Path
    recording: Recording | None  # None where `source` is the tracks of an earlier run


def cases_of(files: list[Path], fps: float | None, capture: CaptureSettings) -> list[Case]:
    """From truths and sources in turn, or from one table with the columns truth, source and perhaps fps."""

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
    out: Path,
    progress: Callable[[int, int | None], None],
) -> dict[str, Any]:
    truths, tallies = [_truth(case.truth) for case in cases], []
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
        if frames is not None and (last := max((row.frame for row in truth), default=0)) > frames:
            raise InputError(
                f"{case.truth} goes on to frame {last}, but {case.source} ends at {frames}. Give its own truth."
            )
        tallies.append(tally(truth, tracks, frames, rate))
    figures = sum(tallies, Tally()).figures()
    rest = {
        "procedures": [{"truth": str(case.truth), **one.figures()} for case, one in zip(cases, tallies, strict=True)],
        "provenance": provenance(models, [path for case in cases for path in case[:2]]),
    }
    write_whole(out / "report.html", render("qa/track.html", figures=figures, **rest))
    write_json(out / "result.json", figures | rest)
    return figures


def _truth(path: Path) -> list[MotRow]:
    rows = read_rows(path)
    if any(row.id < 0 for row in rows):
        raise InputError(f"{path} has boxes without a polyp's number, so it is no truth. Give the truth first.")
    return rows


def _length(tracks: Path) -> tuple[int | None, float]:
    """Frames and their rate, from the summary that `run` wrote beside its tracks."""
    with suppress(InputError, ValueError, LookupError, TypeError, ZeroDivisionError):
        summary = json.loads(read_text(tracks.with_name("summary.json")))
        return summary["frames"], summary["frames"] / summary["seconds"]
    return None, DEFAULT_RATE
