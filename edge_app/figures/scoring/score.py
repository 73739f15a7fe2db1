"""`figures score`: a run against the truth, which is a table or another file in the run's format."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from edge_app.common.errors import InputError, listed
from edge_app.common.files import beside, files_under
from edge_app.common.tables import find_table, read_table
from edge_app.figures.modalities import CODES
from edge_app.figures.reading import runs, truth
from edge_app.figures.reading.collection import TABLES, in_split
from edge_app.figures.reading.images import SUFFIXES, read_figure
from edge_app.figures.scoring import measures
from edge_app.frames.box import Box
from edge_app.frames.frame import Image


class _Task(NamedTuple):
    read_run: Callable[[Path], dict[str, Any]]
    column: str
    parse: Callable[[str], Any]
    measure: Callable[[Any, Any], measures.Figures]


TASKS = {
    "detect": _Task(
        partial(runs.read_verdicts, codes=[runs.COMPOUND, runs.SINGLE]), "label", truth.kind, measures.accuracy
    ),
    "classify": _Task(partial(runs.read_verdicts, codes=CODES), "class", truth.modality, measures.accuracy),
    "labels": _Task(runs.read_labels, "labels", truth.modalities, measures.multi_label),
    "caption": _Task(runs.read_captions, "caption", str, measures.caption_overlap),
}


def score(task: str, run: Path, answers: Path, split: str | None, images: Path | None) -> measures.Figures:
    if split and answers.suffix.lower() not in TABLES:
        raise InputError(f"--split chooses rows of a table, and {answers} is not one.")
    found: dict[str, Any]
    if task == "split":
        found, (true, image_of) = runs.read_panels(run), _true_panels(answers, split, images)
        measure = partial(measures.separation, image_of=image_of)
    else:
        found, true = TASKS[task].read_run(run), _true_answers(TASKS[task], answers, split)
        measure = partial(TASKS[task].measure)
    if not found.keys() & true.keys():
        raise InputError(f"{run} and {answers} have no figure in common. An id is a file's name without its extension.")
    counts = {"figures": len(true), "missing": len(true.keys() - found), "not_scored": len(found.keys() - true)}
    return {**measure(found, true), **counts}


def _true_answers(task: _Task, answers: Path, split: str | None) -> dict[str, Any]:
    if answers.suffix.lower() not in TABLES:
        return task.read_run(answers)
    if (rows := find_table(answers, ("file", task.column), ("figure", task.column))) is None:
        raise InputError(f"{answers} has no header row with the columns file and {task.column}. Add one.")
    chosen = in_split(rows, split, answers)
    return runs.by_id(
        [(truth.row_id(row), truth.cell(answers, row, task.column, task.parse)) for row in chosen], answers
    )


def _true_panels(
    answers: Path, split: str | None, images: Path | None
) -> tuple[dict[str, list[Box]], Callable[[str], Image]]:
    if answers.suffix.lower() in TABLES:
        true = {id: [panel.box for panel in panels] for id, panels in truth.read_true_panels(answers).items()}
    else:
        true = runs.read_panels(answers)
    folder, listing = images or answers.parent, answers.with_name("figures.csv")
    unreadable: list[str] = []
    found = files_under(folder, unreadable.append)
    files = {runs.scored_id(path.name): path for path in found if path.suffix.lower() in SUFFIXES}
    if split:
        rows = in_split(read_table(listing, ["file"]), split, listing)
        true = {id: true[id] for id in map(truth.row_id, rows) if id in true}
        if not images:  # a namesake elsewhere in the folder may be a thumbnail
            paths = {truth.row_id(row): beside(listing, row.cells["file"]) for row in rows}
            files |= {id: path for id, path in paths.items() if id not in files or path.is_file()}
    if absent := sorted(true.keys() - files):
        raise InputError(
            f"F1 trims each box, so it needs the figures, and {absent[0]} is not in {folder}. Give --images."
            + listed(unreadable)
        )
    return true, lambda id: read_figure(files[id])
