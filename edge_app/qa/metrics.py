"""Metrics over pairs, each for many weightings of the pairs at once: a bootstrap needs thousands."""

from collections.abc import Callable

import numpy as np

Weights = np.ndarray  # resamples x pairs
Metric = Callable[[Weights], np.ndarray]  # one value for each resample; NaN where it has none


class Ranking:
    """Pairs in order of distance. Those without a distance, or a label of 1 or 0, are left out."""

    def __init__(self, distances: np.ndarray, labels: np.ndarray) -> None:
        usable = np.flatnonzero(np.isfinite(distances) & np.isfinite(labels))
        self._order = usable[np.argsort(distances[usable], kind="stable")]
        self._same = labels[self._order] == 1
        self._tie_ends = np.flatnonzero(np.diff(distances[self._order], append=np.inf))
        self.same, self.different = int(self._same.sum()), int((~self._same).sum())

    def roc(self, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
        """Returns the false and the true match rate at each threshold, from below the least distance upwards."""
        false, true = self._counts(weights)
        return _ratio(false, false[:, -1:]), _ratio(true, true[:, -1:])

    def auc(self, weights: Weights) -> np.ndarray:
        false, true = self.roc(weights)
        area = (np.diff(false) * (true[:, 1:] + true[:, :-1]) / 2).sum(1)
        return _unless_a_label_is_missing(area, false, true)

    def average_precision(self, weights: Weights) -> np.ndarray:
        false, true = self._counts(weights)
        precision = np.nan_to_num(_ratio(true, true + false))[:, 1:]
        same_pairs = np.where(false[:, -1] > 0, true[:, -1], 0)  # without a different pair it has no value
        return _ratio((np.diff(true) * precision).sum(1), same_pairs)

    def sensitivity(self, false_rate: float) -> Metric:
        def metric(weights: Weights) -> np.ndarray:
            false, true = self.roc(weights)
            within_rate = np.where(false <= false_rate + 1e-12, true, 0)
            return _unless_a_label_is_missing(within_rate.max(1), false, true)

        return metric

    def _counts(self, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
        ordered = weights[:, self._order]
        false, true = (np.cumsum(ordered * kind, 1)[:, self._tie_ends] for kind in (~self._same, self._same))
        return np.pad(false, ((0, 0), (1, 0))), np.pad(true, ((0, 0), (1, 0)))


def mean(values: np.ndarray, among: np.ndarray) -> Metric:
    return lambda weights: _ratio(weights[:, among] @ values[among].astype(float), weights[:, among].sum(1))


def ratio(parts: np.ndarray, wholes: np.ndarray) -> Metric:
    return lambda weights: _ratio(weights @ parts, weights @ wholes)


def kappa(first: np.ndarray, second: np.ndarray) -> Metric:
    """Returns Cohen's kappa as a metric, over the pairs that both raters have called 1 or 0."""
    both = np.isfinite(first) & np.isfinite(second)

    def metric(weights: Weights) -> np.ndarray:
        agreed, one, other = (mean(values, both)(weights) for values in (first == second, first, second))
        chance = one * other + (1 - one) * (1 - other)
        return _ratio(agreed - chance, 1 - chance)

    return metric


def _unless_a_label_is_missing(values: np.ndarray, false: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Returns `values`, with NaN for each resample that has no same pair or no different pair."""
    return np.where(np.isnan(false[:, 0]) | np.isnan(true[:, 0]), np.nan, values)


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 1e-12, below, np.nan)
