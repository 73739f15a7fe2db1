"""The figures of a pair check, each with its interval, and what a reader must know about them."""

from typing import Any, get_args

import numpy as np

from edge_app.qa.bootstrap import Bootstrap, Figure
from edge_app.qa.metrics import Ranking, kappa, mean
from edge_app.qa.pairs.embed import Embedded
from edge_app.qa.pairs.pair_set import Kind, Pair
from edge_app.qa.pairs.scores import DECISIONS, Scores

VIEW_BANDS = {"1": (1, 2), "2 to 3": (2, 4), "4 to 5": (4, 6), "6 to 8": (6, 9)}
SIZE_BANDS = {"under 15%": (0, 0.15), "15% to 30%": (0.15, 0.3), "30% and over": (0.3, np.inf)}
SMALL_CLASS, SMALL_UNITS = 100, 20


class Analysis:
    def __init__(self, pairs: list[Pair], scores: Scores) -> None:
        self._pairs, self._scores, self.bootstrap = pairs, scores, Bootstrap.of_pairs(pairs)
        self.labels = np.array([pair.label for pair in pairs], float)
        self.scored = np.isfinite(scores.distances)
        self.ranking = Ranking(-scores.scores, self.labels)

    def auc(self, ranking: Ranking) -> Figure:
        return self.bootstrap.figure(ranking.auc, min(ranking.same, ranking.different))

    def ranking_figures(self) -> dict[str, Figure]:
        ranking, figure = self.ranking, self.bootstrap.figure
        return {
            "auc": self.auc(ranking),
            "average_precision": figure(ranking.average_precision, min(ranking.same, ranking.different)),
            "sensitivity_at_1_percent": figure(ranking.sensitivity(0.01), ranking.same),
            "sensitivity_at_5_percent": figure(ranking.sensitivity(0.05), ranking.same),
        }

    def confusion(self) -> dict[str, dict[str, dict[str, Any]]]:
        kinds = {"same": self.labels == 1, "different": self.labels == 0, "unsure": np.isnan(self.labels)}
        decided = {decision: self._scores.decisions == decision for decision in DECISIONS}
        return {
            f"labelled_{kind}": {
                decision: {
                    "pairs": int((hits & among & self.scored).sum()),
                    **self.bootstrap.share(hits, among & self.scored),
                }
                for decision, hits in decided.items()
            }
            for kind, among in kinds.items()
        }

    def bands(self, embedded: Embedded) -> dict[str, Any]:
        """Returns the figures in bands, by the pair's poorer segment: the one with fewer views, or
        the smaller polyp.
        """
        both = [[embedded.segments.get(name) for name in (pair.a, pair.b)] for pair in self._pairs]
        views = np.array([min(len(a.features), len(b.features)) if a and b else np.nan for a, b in both])
        sizes = np.array([min(a.size, b.size) if a and b else np.nan for a, b in both])
        return {
            name: {band: self._band((values >= low) & (values < high)) for band, (low, high) in bands.items()}
            for name, values, bands in (("by_views", views, VIEW_BANDS), ("by_size", sizes, SIZE_BANDS))
        }

    def kinds(self) -> dict[str, Any]:
        return {kind: self._band(np.array([pair.kind == kind for pair in self._pairs])) for kind in get_args(Kind)}

    def _band(self, among: np.ndarray) -> dict[str, Any]:
        ranking = Ranking(np.where(among, -self._scores.scores, np.nan), self.labels)
        same = self._scores.decisions == "same"
        return {
            "same_pairs": ranking.same,
            "different_pairs": ranking.different,
            "auc": self.auc(ranking),
            "true_same": self.bootstrap.share(same, among & (self.labels == 1)),
            "false_same": self.bootstrap.share(same, among & (self.labels == 0)),
        }

    def agreement(self) -> dict[str, Any]:
        """Returns the kappa between each two judges. For the model, anything but "same" counts as different."""
        model = np.where(self.scored, self._scores.decisions == "same", np.nan)
        second = np.array([pair.label_2 for pair in self._pairs], float)
        judges = {"model_and_rater_1": (model, self.labels)}
        if any(pair.label_2 is not None or pair.unsure_2 for pair in self._pairs):
            judges |= {"model_and_rater_2": (model, second), "rater_1_and_rater_2": (self.labels, second)}
        return {
            name: {"pairs": int(np.isfinite(one + other).sum()), **self.bootstrap.figure(kappa(one, other))}
            for name, (one, other) in judges.items()
        }

    def compared_with(self, other: Scores) -> dict[str, Figure]:
        """Compares the AUC with another method's, on the pairs that both have scored, and with the same resamples for
        both.
        """
        both = self.scored & np.isfinite(other.distances)
        ours, theirs = (
            Ranking(np.where(both, -scores.scores, np.nan), self.labels) for scores in (self._scores, other)
        )
        return {"auc": self.auc(theirs), "auc_lead": self.bootstrap.figure(lambda w: ours.auc(w) - theirs.auc(w))}

    def against_fp32(self, fp32: Scores) -> dict[str, Figure]:
        ours = self._scores
        opposed = (ours.decisions != fp32.decisions) & (ours.decisions != "undecided") & (fp32.decisions != "undecided")
        return {
            "distance_error": self.bootstrap.figure(mean(np.abs(ours.distances - fp32.distances), self.scored)),
            "decisions_reversed": self.bootstrap.share(opposed, self.scored),
        }

    def notices(self) -> list[str]:
        same, different = self.ranking.same, self.ranking.different
        units, unit = self.bootstrap.units, self.bootstrap.unit
        across = sum(pair.label == 0 and pair.procedure_a != pair.procedure_b for pair in self._pairs)
        unsure, unsure_2 = int(np.isnan(self.labels).sum()), sum(pair.unsure_2 for pair in self._pairs)
        small = min(same, different) < SMALL_CLASS or units < SMALL_UNITS
        said = {
            f"This set is small: {same} same and {different} different pairs, from {units} {unit}. "
            "Go by the intervals, not the values.": small,
            f'{across} of the "different" pairs come from different procedures. '
            "They are much easier than the clinic's, so the figures flatter the model.": across > 0,
            "Too few procedures are named, so the intervals resample polyps and may be too narrow. "
            "Add a column named procedure.": unit != "procedures",
            f"Pairs labelled unsure, which are scored but count towards no figure: {unsure}.": unsure > 0,
            f"Pairs that the second rater labelled unsure: {unsure_2}.": unsure_2 > 0,
            f"Pairs without a distance, for want of one clear polyp: {(~self.scored).sum()}.": not self.scored.all(),
        }
        return [notice for notice, applies in said.items() if applies]
