"""Each pair's distance and decision, by the product's method and by those that it is compared with."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_app.common.errors import InputError
from edge_app.common.tables import number, read_table, write_table
from edge_app.inference.bundle import Thresholds
from edge_app.qa.embed import Embedded, Segment
from edge_app.qa.pair_set import Pair

COLUMNS = ("segment_a", "segment_b", "label", "distance", "decision")
DECISIONS = ("same", "undecided", "different")

Method = Callable[[Segment, Segment], float]  # the cosine between two segments


def _views(a: Segment, b: Segment) -> np.ndarray:
    return a.features.astype(np.float32) @ b.features.astype(np.float32).T


def _mean_vectors(a: Segment, b: Segment) -> float:
    return _views(a, b).mean() / np.sqrt(_views(a, a).mean() * _views(b, b).mean())


METHODS: dict[str, Method] = {
    "fp32": lambda a, b: float(a.fp32 @ b.fp32),
    "colour_histogram": lambda a, b: float(a.histogram @ b.histogram),
}
ABLATIONS: dict[str, Method] = {
    "single_view": lambda a, b: _views(a, b)[0, 0],
    "late_fusion_mean_vector": _mean_vectors,
    "late_fusion_mean_distance": lambda a, b: _views(a, b).mean(),
    "late_fusion_best_distance": lambda a, b: _views(a, b).max(),
}


class Scores(NamedTuple):
    distances: np.ndarray  # NaN where a segment is unusable
    decisions: np.ndarray


def score(pairs: list[Pair], embedded: Embedded, thresholds: Thresholds, method: Method | None = None) -> Scores:
    cosine = method or (lambda a, b: float(a.embedding @ b.embedding))
    both = ((embedded.segments.get(pair.a), embedded.segments.get(pair.b)) for pair in pairs)
    distances = np.array([1 - cosine(a, b) if a and b else np.nan for a, b in both], float).clip(0).round(6)
    decisions = np.select(
        [distances <= thresholds.same, distances >= thresholds.new], ["same", "different"], "undecided"
    )
    return Scores(distances, decisions)


def write_scores(path: Path, pairs: list[Pair], scores: Scores) -> None:
    rows = [
        (
            pair.a,
            pair.b,
            "unsure" if pair.label is None else pair.label,
            None if np.isnan(distance) else distance,
            decision,
        )
        for pair, distance, decision in zip(pairs, scores.distances.tolist(), scores.decisions.tolist(), strict=True)
    ]
    write_table(path, COLUMNS, rows)


def earlier_scores(result: Path, pairs: list[Pair]) -> Scores:
    """From an earlier result's folder or any file in it, in the order of `pairs`."""
    path = result if result.suffix.lower() == ".csv" else (result.parent if result.is_file() else result) / "scores.csv"
    known = {frozenset((row.cells["segment_a"], row.cells["segment_b"])): row for row in read_table(path, COLUMNS)}
    distances, decisions = [], []
    for pair in pairs:
        if (row := known.get(frozenset((pair.a, pair.b)))) is None:
            raise InputError(
                f"{path} lacks the pair '{pair.a}' and '{pair.b}'. Give --against a result of the same pairs."
            )
        try:
            distances.append(number(row.cells["distance"]) if row.cells["distance"] else np.nan)
            decisions.append(DECISIONS[DECISIONS.index(row.cells["decision"])])
        except ValueError:
            raise InputError(
                f"{path}, row {row.number}: it has no distance and decision. Copy the result again."
            ) from None
    return Scores(np.array(distances), np.array(decisions))
