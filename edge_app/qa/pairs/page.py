"""The pair check's report: its curves, histograms and worst errors."""

from typing import Any

import numpy as np

from edge_app.common.pages import render
from edge_app.qa.metrics import Ranking
from edge_app.qa.pairs.embed import Embedded
from edge_app.qa.pairs.pair_set import Pair
from edge_app.qa.pairs.scores import Scores

WORST = 8
BINS = 40


def pairs_page(result: dict[str, Any], pairs: list[Pair], embedded: Embedded, scores: Scores, floor: Scores) -> str:
    labels, thresholds = np.array([pair.label for pair in pairs], float), result["thresholds"]
    # A close match scores many times the threshold, and would squeeze all that matters into one corner.
    reach = 2 * max(thresholds["same"], 0.5)
    edges, shown = np.linspace(0, reach, BINS + 1), scores.scores.clip(0, reach)
    counts = {name: np.histogram(shown[labels == label], edges)[0] for name, label in (("same", 1), ("different", 0))}
    shares = {name: found / max(found.sum(), 1) for name, found in counts.items()}
    tallest = max(float(np.max(list(shares.values()))), 0.01)
    order = [index for index in np.argsort(-scores.scores).tolist() if np.isfinite(shown[index])]

    def worst(indices: list[int], label: int, right: str) -> list[dict[str, Any]]:
        wrong = [index for index in indices if labels[index] == label and scores.decisions[index] != right][:WORST]
        return [{"pair": pairs[i], "score": scores.scores[i], "decision": scores.decisions[i]} for i in wrong]

    return render(
        "qa/pairs/page.html",
        **result,
        curves={"This device": _roc(scores, labels), "Colour histogram": _roc(floor, labels)},
        reach=reach,
        tallest=tallest,
        # As outlines in the unit square.
        histograms={
            name: np.column_stack([edges.repeat(2) / reach, [0, *found.repeat(2) / tallest, 0]])
            for name, found in shares.items()
        },
        errors={
            "Different polyps that came closest": worst(order, 0, "different"),
            "Same polyps that were furthest apart": worst(order[::-1], 1, "same"),
        },
        segments=embedded.segments,
    )


def _roc(scores: Scores, labels: np.ndarray) -> np.ndarray:
    points = np.concatenate(Ranking(-scores.scores, labels).roc(np.ones((1, len(labels))))).T
    return np.unique(points[np.isfinite(points).all(1)].round(3), axis=0)
