"""95% intervals that resample whole procedures, because pairs of one procedure rise and fall together."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from scipy import special
from scipy.sparse import coo_array, csgraph

from edge_app.qa.metrics import Metric, mean
from edge_app.qa.pairs.pair_set import Pair

RESAMPLES = 1000
CELLS = 200_000  # weights at a time, so that memory stays flat
FEWEST_PROCEDURES = 5
TAIL = 0.025


class Figure(TypedDict):
    value: float | None
    low: float | None
    high: float | None


class Bootstrap:
    def __init__(self, a: np.ndarray, b: np.ndarray, unit: str) -> None:
        """`a` and `b` give, for each item, the two units that it comes from, numbered from 0.

        They may be the same unit.
        """
        self._a, self._b, self.unit = a, b, unit
        self.units = units = int(max(a.max(), b.max())) + 1
        # Plain percentiles are too narrow with few units, in just the way that Student's t corrects.
        self._spread = np.sqrt(units / (units - 1)) * special.stdtrit(units - 1, TAIL) if units > 1 else -np.inf
        self._tail = float(special.ndtr(self._spread))
        rng = np.random.default_rng(0)
        self._draws = np.array(
            [np.bincount(rng.integers(units, size=units), minlength=units) for _ in range(RESAMPLES)], np.uint8
        )

    @classmethod
    def of_pairs(cls, pairs: Sequence[Pair]) -> "Bootstrap":
        procedures = [(pair.procedure_a, pair.procedure_b) for pair in pairs]
        named = {name for both in procedures for name in both}
        by_procedure = "" not in named and len(named) >= FEWEST_PROCEDURES
        a, b = _numbered(procedures) if by_procedure else _polyps(pairs)
        return cls(a, b, "procedures" if by_procedure else "polyps")

    @classmethod
    def of_groups(cls, groups: Sequence[object], unit: str) -> "Bootstrap":
        """Returns a bootstrap for items that each come from one unit, which `groups` names."""
        numbers = np.unique(list(map(str, groups)), return_inverse=True)[1]
        return cls(numbers, numbers, unit)

    def figure(self, metric: Metric, trials: int | None = None) -> Figure:
        """Returns a metric's value and interval.

        For a metric from 0 to 1, `trials` is how many pairs it rests on, in case every resample agrees.
        """
        value = float(metric(np.ones((1, len(self._a))))[0])
        if np.isnan(value):
            return Figure(value=None, low=None, high=None)
        parts = np.array_split(self._draws, min(1 + RESAMPLES * len(self._a) // CELLS, RESAMPLES))
        values = np.concatenate([[value], *(metric(self._weights(draws)) for draws in parts)])
        values = values[np.isfinite(values)]
        bounds = [value, *np.quantile(values, (self._tail, 1 - self._tail)).tolist()]
        if trials and np.ptp(bounds) < 1e-9:
            bounds += exact_interval(value, trials)
        elif trials and 0 < value < 1 and self.units > 1:
            # Near 0 or 1, resamples lean towards the bound. On the logit scale they do not.
            reach = self._spread * values.std() / (value * (1 - value))
            bounds += special.expit(special.logit(value) + np.array([reach, -reach])).tolist()
        return Figure(value=value, low=min(bounds), high=max(bounds))

    def share(self, hits: np.ndarray, among: np.ndarray) -> Figure:
        return self.rate(mean(hits, among), int(among.sum()))

    def rate(self, metric: Metric, trials: int) -> Figure:
        """Returns a metric from 0 to 1, with an interval no narrower than that of so many independent trials."""
        found = self.figure(metric, trials)
        if found["value"] is None or found["low"] is None or found["high"] is None:
            return found
        low, high = exact_interval(found["value"], trials)
        return Figure(value=found["value"], low=min(found["low"], low), high=max(found["high"], high))

    def _weights(self, draws: np.ndarray) -> np.ndarray:
        """Returns each item's weight in each resample.

        A pair across two units comes once for each way of picking them.
        """
        return draws[:, self._a] * np.where(self._a == self._b, 1.0, draws[:, self._b])


def exact_interval(share: float, trials: int) -> tuple[float, float]:
    """Returns Clopper and Pearson's 95% interval for a share of so many trials."""
    hits = share * trials
    low = special.betaincinv(hits, trials - hits + 1, TAIL) if share > 1e-9 else 0.0
    return float(low), float(special.betaincinv(hits + 1, trials - hits, 1 - TAIL) if share < 1 - 1e-9 else 1.0)


def _numbered(names: list[tuple[str, str]]) -> np.ndarray:
    return np.unique(np.ravel(names), return_inverse=True)[1].reshape(-1, 2).T


def _polyps(pairs: Sequence[Pair]) -> np.ndarray:
    """Segments that the labels join are one polyp."""
    segments = _numbered([(pair.a, pair.b) for pair in pairs])
    joins, count = segments[:, [pair.label == 1 for pair in pairs]], segments.max() + 1
    graph = coo_array((np.ones(joins.shape[1]), tuple(joins.astype(np.int32))), shape=(count, count))
    return csgraph.connected_components(graph, directed=False)[1][segments]
