"""How well a bundle tells the same polyp from a different one."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from sklearn.metrics import roc_auc_score

from edge_app.common.files import write_json, write_whole
from edge_app.common.pages import render
from edge_app.common.tables import write_table
from edge_app.inference.backend import Models
from edge_app.inference.bundle import Thresholds
from edge_app.qa.embed import Embedded, Progress, embed_segments
from edge_app.qa.pair_set import PairSet

DECISIONS = ("same", "undecided", "different")


class Score(NamedTuple):
    segment_a: str
    segment_b: str
    label: int
    distance: float | None  # None where a segment is unusable
    decision: str


def score_pairs(pair_set: PairSet, embedded: Embedded, thresholds: Thresholds) -> list[Score]:
    scores = []
    for pair in pair_set.pairs:
        a, b = embedded.embeddings.get(pair.a), embedded.embeddings.get(pair.b)
        distance = None if a is None or b is None else round(max(1 - float(a @ b), 0.0), 6)
        scores.append(Score(*pair, distance, _decision(distance, thresholds)))
    return scores


def _decision(distance: float | None, thresholds: Thresholds) -> str:
    if distance is None or thresholds.same < distance < thresholds.new:
        return "undecided"
    return "same" if distance <= thresholds.same else "different"


def auc(scores: list[Score]) -> float | None:
    scored = [(score.label, -score.distance) for score in scores if score.distance is not None]
    return float(roc_auc_score(*zip(*scored, strict=True))) if len({label for label, _ in scored}) == 2 else None


def check_pairs(pair_set: PairSet, models: Models, out: Path, progress: Progress) -> dict[str, Any]:
    embedded = embed_segments(pair_set, models, progress)
    thresholds = models.bundle.manifest.thresholds
    scores = score_pairs(pair_set, embedded, thresholds)
    counts = Counter((score.label, score.decision) for score in scores)
    result = {
        "auc": auc(scores),
        "pairs": len(scores),
        "unscored_pairs": sum(score.distance is None for score in scores),
        "unusable_segments": embedded.unusable,
        "decisions": {
            name: {decision: counts[label, decision] for decision in DECISIONS}
            for name, label in (("labelled_same", 1), ("labelled_different", 0))
        },
        "thresholds": {"same": thresholds.same, "new": thresholds.new},
        "bundle": models.bundle.hash,
        "backend": models.backend,
    }
    write_table(out / "scores.csv", Score._fields, scores)
    write_json(out / "result.json", result)
    wrong = sorted((s for s in scores if s.decision == "same" and not s.label), key=lambda score: score.distance or 0)
    write_whole(out / "report.html", render("qa/pairs.html", **result, false_same=wrong))
    return result
