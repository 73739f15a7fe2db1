"""95% intervals that resample whole procedures, because pairs of one procedure rise and fall together."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from scipy import special
from scipy.sparse import coo_array, csgraph

from edge_app.qa.metrics import Metric
from edge_app.qa.pair_set import Pair

RESAMPLES = 1000
CELLS = 200_000  # weights at a time, so that memory stays flat
FEWEST_PROCEDURES = 5
TAIL = 0.025


class Figure(TypedDict):
    value: float | None
    low: float | None
    high: float | None


class Bootstrap:
    def __init__(self, pairs: Sequence[Pair]) -> None:
        procedures = [(pair.procedure_a, pair.procedure_b) for pair in pairs]
        named = {name for both in procedures for name in both}
        self.unit = "procedures" if "" not in named and len(named) >= FEWEST_PROCEDURES else "polyps"
        self._a, self._b = _numbered(procedures) if self.unit == "procedures" else _polyps(pairs)
        self.units = units = int(max(self._a.max(), self._b.max())) + 1
        # Plain percentiles are too narrow with few units, in just the way that Student's t corrects.
        spread = np.sqrt(units / (units - 1)) * special.stdtrit(units - 1, TAIL) if units > 1 else -np.inf
        self._tail = float(special.ndtr(spread))
        rng = np.random.default_rng(0)
        self._draws = np.array(
            [np.bincount(rng.integers(units, size=units), minlength=units) for _ in range(RESAMPLES)], np.uint8
        )

    def figure(self, metric: Metric, trials: int | None = None) -> Figure:
        """For a share, `trials` is how many pairs it rests on: resampling 0 out of 20 only ever gives 0."""
        value = float(metric(np.ones((1, len(self._a))))[0])
        if np.isnan(value):
            return Figure(value=None, low=None, high=None)
        parts = np.array_split(self._draws, min(1 + RESAMPLES * len(self._a) // CELLS, RESAMPLES))
        values = np.concatenate([metric(self._weights(draws)) for draws in parts])
        low, high = np.quantile(np.append(values[np.isfinite(values)], value), (self._tail, 1 - self._tail)).tolist()
        if trials and high - low < 1e-9:
            low, high = _exact(value, trials)
        return Figure(value=value, low=min(low, value), high=max(high, value))

    def _weights(self, draws: np.ndarray) -> np.ndarray:
        """A pair across two units comes once for each way of picking them."""
        return draws[:, self._a] * np.where(self._a == self._b, 1.0, draws[:, self._b])


def _exact(share: float, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's."""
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
