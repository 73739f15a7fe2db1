"""Two verdicts: whether this device runs the bundle properly, and whether the model is good enough for the site."""

from typing import Any

from edge_app.inference.backend import GOLDEN_TOLERANCE
from edge_app.qa.bootstrap import FEWEST_PROCEDURES, Figure
from edge_app.qa.limits import DeviceLimits, ModelLimits
from edge_app.qa.pairs.analysis import Analysis
from edge_app.qa.verdict import Criterion, measured

EACH_LABEL, FEWEST_PAIRS = "pairs of the rarer label", 10


def device_criteria(result: dict[str, Any], analysis: Analysis, limits: DeviceLimits) -> list[Criterion]:
    fp32, rarer = result["comparisons"]["fp32"], min(analysis.ranking.same, analysis.ranking.different)
    lead = {key: None if end is None else 0.0 - end for key, end in fp32["auc_lead"].items()}
    lost = _resampled(Figure(value=lead["value"], low=lead["high"], high=lead["low"]), analysis, rarer)
    golden, fps = measured(result["golden_error"]), measured(result["speed"]["fps"])
    pairs = int(analysis.scored.sum())
    error, most_error = _resampled(fp32["distance_error"], analysis, pairs), limits.most_distance_error
    swapped, most_swapped = fp32["decisions_reversed"], limits.most_decisions_reversed
    return [
        Criterion("golden_error", "Error on the bundle's golden outputs", golden, "at most", GOLDEN_TOLERANCE),
        Criterion("auc_lost", "AUC lost against FP32", lost, "at most", limits.most_auc_lost, rarer, EACH_LABEL, False),
        Criterion("distance_error", "Mean change of a distance", error, "at most", most_error, pairs, "pairs", False),
        Criterion("decisions_reversed", "Same and different swapped", swapped, "at most", most_swapped, pairs, "pairs"),
        Criterion("fps", "1080p frames a second, with a polyp in view", fps, "at least", limits.least_fps),
    ]


def _resampled(figure: Figure, analysis: Analysis, pairs: int) -> Figure:
    """Returns the figure, without its interval if the set is tiny.

    With very few pairs every resample is much the same, and the interval says nothing.
    """
    enough = analysis.bootstrap.units >= FEWEST_PROCEDURES and pairs >= FEWEST_PAIRS
    return figure if enough else Figure(value=figure["value"], low=None, high=None)


def model_criteria(result: dict[str, Any], analysis: Analysis, limits: ModelLimits) -> list[Criterion]:
    same, different, pairs = analysis.ranking.same, analysis.ranking.different, len(analysis.labels)
    within, most = result["by_kind"]["within"], limits.most_false_same
    auc, scored = result["figures"]["auc"], analysis.bootstrap.share(analysis.scored, analysis.scored | True)
    false, true = (_figure(result["confusion"][f"labelled_{kind}"]["same"]) for kind in ("different", "same"))
    criteria = [
        Criterion("auc", "ROC AUC", auc, "at least", limits.least_auc, min(same, different), EACH_LABEL),
        Criterion("false_same", 'Different pairs decided "same"', false, "at most", most, different, "different pairs"),
        Criterion(
            "true_same", 'Same pairs decided "same"', true, "at least", limits.least_true_same, same, "same pairs"
        ),
        Criterion("scored", "Pairs that could be scored", scored, "at least", limits.least_scored, pairs, "pairs"),
    ]
    # Pairs across procedures are easier, and many of them must not hide a failure within procedures.
    meaning, count = 'Different pairs of one procedure decided "same"', within["different_pairs"]
    hard = Criterion("false_same_within", meaning, within["false_same"], "at most", most, count, "different pairs")
    return [*criteria, hard] if count < different and hard.verdict == "failed" else criteria


def _figure(found: dict[str, Any]) -> Figure:
    return Figure(value=found["value"], low=found["low"], high=found["high"])
