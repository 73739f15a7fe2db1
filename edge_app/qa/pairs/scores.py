"""Each pair's evidence and decision by the tower's own code, and its cosine by the methods it is compared with."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_app.common.errors import InputError
from edge_app.common.tables import number, read_table, write_table
from edge_app.inference.bundle import Bundle, Manifest
from edge_app.qa.pairs.embed import Embedded, Segment
from edge_app.qa.pairs.pair_set import Pair
from edge_app.reid.gallery.decide import History, judge
from edge_app.reid.matching.compare import Comparer, Evidence

COLUMNS = ("segment_a", "segment_b", "label", "distance", "decision", "score")
DECISIONS = ("same", "undecided", "different")

Method = Callable[[Segment, Segment], float]  # the cosine between two segments


def _views(a: Segment, b: Segment) -> np.ndarray:
    return a.features.astype(np.float32) @ b.features.astype(np.float32).T


def _mean_vectors(a: Segment, b: Segment) -> float:
    return _views(a, b).mean() / np.sqrt(_views(a, a).mean() * _views(b, b).mean())


def colour_histogram(a: Segment, b: Segment) -> float:
    return float(a.histogram @ b.histogram)


def early_fusion(a: Segment, b: Segment) -> float:
    return float(a.appearance.embedding @ b.appearance.embedding)


ABLATIONS: dict[str, Method] = {
    "single_view": lambda a, b: _views(a, b)[0, 0],
    "late_fusion_mean_vector": _mean_vectors,
    "late_fusion_mean_distance": lambda a, b: _views(a, b).mean(),
    "late_fusion_best_distance": lambda a, b: _views(a, b).max(),
}


class Scores(NamedTuple):
    distances: np.ndarray  # NaN where a segment is unusable
    decisions: np.ndarray
    scores: np.ndarray  # higher for more alike. NaN likewise

    def only(self, places: list[int]) -> "Scores":
        return Scores(*(column[places] for column in self))


def evidence_for(pairs: list[Pair], embedded: Embedded, bundle: Bundle, fp32: bool = False) -> list[Evidence | None]:
    comparer = Comparer(bundle.cohort)
    appearances = {name: segment.fp32 if fp32 else segment.appearance for name, segment in embedded.segments.items()}
    # A ruined network gives no number, and its pairs count as not scored.
    appearances = {
        name: appearance
        for name, appearance in appearances.items()
        if appearance and np.isfinite(appearance.embedding).all()
    }
    both = ((appearances.get(pair.a), appearances.get(pair.b)) for pair in pairs)
    return [comparer.compare(a, b) if a and b else None for a, b in both]


def decided(evidence: list[Evidence | None], manifest: Manifest) -> Scores:
    """Returns each pair's distance, decision and score.

    A pair has no history: the two segments may lie any time apart.
    """
    verdicts = [found and judge(found, History(), manifest) for found in evidence]
    return Scores(
        np.array([found.distance if found else np.nan for found in evidence]).round(6),
        np.array([verdict.answer if verdict else "undecided" for verdict in verdicts]),
        np.array([verdict.score if verdict else np.nan for verdict in verdicts]).round(6),
    )


def score(pairs: list[Pair], embedded: Embedded, bundle: Bundle, fp32: bool = False) -> Scores:
    return decided(evidence_for(pairs, embedded, bundle, fp32), bundle.manifest)


def score_by(method: Method, pairs: list[Pair], embedded: Embedded) -> Scores:
    """Scores the pairs by a method's cosine. Another method has no thresholds, so it only ranks the pairs."""
    both = ((embedded.segments.get(pair.a), embedded.segments.get(pair.b)) for pair in pairs)
    cosines = np.array([method(a, b) if a and b else np.nan for a, b in both], float).round(6)
    return Scores(1 - cosines, np.full(len(pairs), "undecided"), cosines)


def write_scores(path: Path, pairs: list[Pair], scores: Scores) -> None:
    def cell(value: float) -> float | None:
        return None if np.isnan(value) else value

    rows = [
        (pair.a, pair.b, "unsure" if pair.label is None else pair.label, cell(distance), decision, cell(found))
        for pair, distance, decision, found in zip(pairs, *(column.tolist() for column in scores), strict=True)
    ]
    write_table(path, COLUMNS, rows)


def earlier_scores(result: Path, pairs: list[Pair]) -> Scores:
    """Reads the scores from an earlier result's folder or any file in it, in the order of `pairs`."""
    path = result if result.suffix.lower() == ".csv" else (result.parent if result.is_file() else result) / "scores.csv"
    rows = read_table(path, COLUMNS[:-1])  # results from before there was a score are ranked by their distance
    known = {frozenset((row.cells["segment_a"], row.cells["segment_b"])): row for row in rows}
    distances, decisions, scores = [], [], []
    for pair in pairs:
        if (row := known.get(frozenset((pair.a, pair.b)))) is None:
            raise InputError(
                f"{path} lacks the pair '{pair.a}' and '{pair.b}'. Give --against a result of the same pairs."
            )
        try:
            distances.append(number(row.cells["distance"]) if row.cells["distance"] else np.nan)
            decisions.append(DECISIONS[DECISIONS.index(row.cells["decision"])])
            scores.append(number(row.cells["score"]) if row.cells.get("score") else 1 - distances[-1])
        except ValueError:
            raise InputError(
                f"{path}, row {row.number}: it has no distance and decision. Copy the result again."
            ) from None
    return Scores(np.array(distances), np.array(decisions), np.array(scores))
