"""ImageCLEF's measures. A figure that a run leaves out counts as wrong."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linear_sum_assignment

from edge_app.figures.modalities import CODES
from edge_app.figures.splitting.splitter import trimmed
from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.qa.bootstrap import Bootstrap, exact_interval
from edge_app.qa.metrics import mean

Figures = dict[str, float | str]


def accuracy(run: dict[str, str], truth: dict[str, str]) -> Figures:
    share = float(np.mean([run.get(id) == code for id, code in truth.items()]))
    low, high = exact_interval(share, len(truth))
    return {"accuracy": share, "accuracy_low": low, "accuracy_high": high}


def separation(run: dict[str, list[Box]], truth: dict[str, list[Box]], image_of: Callable[[str], Image]) -> Figures:
    """Scores the panels. The official score would give tiny boxes full marks, so F1 stands beside it."""
    scores, hits, boxes = [], 0, 0
    for id, true in truth.items():
        found, image = run.get(id, []), image_of(id)
        matched = _matches(true, found, lambda panel, box: 3 * box.within(panel).area > 2 * box.area)
        scores.append(matched / max(len(true), len(found), 1))
        tight = ([cut if (cut := trimmed(image, box)).area else box for box in side] for side in (true, found))
        hits += _matches(next(tight), next(tight), lambda panel, box: panel.iou(box) >= 0.5)
        boxes += len(true) + len(found)
    interval = Bootstrap.of_groups(list(truth), "figures").figure(mean(np.array(scores), np.full(len(scores), True)))
    ends = {f"imageclef_score_{end}": interval[end] or 0.0 for end in ("low", "high")}
    return {"imageclef_score": float(np.mean(scores)), **ends, "f1_at_iou_0.5": 2 * hits / max(boxes, 1)}


def _matches(true: list[Box], found: list[Box], fits: Callable[[Box, Box], bool]) -> int:
    table = np.array([[fits(panel, box) for box in found] for panel in true]).reshape(len(true), len(found))
    return int(table[linear_sum_assignment(table, maximize=True)].sum())


def multi_label(run: dict[str, set[str]], truth: dict[str, set[str]]) -> Figures:
    """Scores sets of classes. A class that neither side uses has no F-measure, and is left out of the mean."""
    found, true = (np.array([[code in side.get(id, ()) for code in CODES] for id in truth]) for side in (run, truth))
    used = found.sum(0) + true.sum(0)
    return {
        "hamming_loss": float((found != true).mean()),
        "hamming_loss_of_an_empty_run": float(true.mean()),
        "mean_f": float((2 * (found & true).sum(0)[used > 0] / used[used > 0]).mean()) if used.any() else 1.0,
        "classes_in_the_mean": int((used > 0).sum()),
    }


def caption_overlap(run: dict[str, str], truth: dict[str, str]) -> Figures:
    from rouge_score.rouge_scorer import RougeScorer  # takes a second to import
    from sacrebleu.metrics.bleu import BLEU

    found, bleu, rouge = [run.get(id, "") for id in truth], BLEU(), RougeScorer(["rougeL"])
    pairs = zip(truth.values(), found, strict=True)
    return {
        "bleu": bleu.corpus_score(found, [list(truth.values())]).score,
        "bleu_signature": str(bleu.get_signature()),
        "rouge_l": float(np.mean([rouge.score(true, text)["rougeL"].fmeasure for true, text in pairs])),
    }
