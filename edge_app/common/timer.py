"""The one stage timer. It only watches: nothing that the core decides depends on it."""

from array import array
from collections import defaultdict
from time import perf_counter
from typing import TypedDict

import numpy as np


class Timing(TypedDict):
    median: float
    p99: float
    worst: float


class StageTimer:
    def __init__(self, kept: int = 3600) -> None:
        """Each stage's figures are of at least its last `kept` times, and at most twice as many."""
        self._kept, self._last = kept, perf_counter()
        self._seconds: defaultdict[str, array[float]] = defaultdict(lambda: array("f"))

    def start(self) -> None:
        self._last = perf_counter()

    def lap(self, stage: str) -> None:
        """Notes that the stage has just ended. It began when the one before it ended, or at `start`."""
        began, self._last = self._last, perf_counter()
        self.add(stage, self._last - began)

    def add(self, stage: str, seconds: float) -> None:
        times = self._seconds[stage]
        times.append(seconds)
        if len(times) > 2 * self._kept:
            del times[: self._kept]

    def milliseconds(self, stage: str) -> np.ndarray:
        return 1000 * np.array(self._seconds.get(stage, array("f")).tolist())

    def figures(self) -> dict[str, Timing]:
        """Returns each stage's timing in milliseconds. Any thread may ask."""
        times = {stage: self.milliseconds(stage) for stage in list(self._seconds)}
        points = {stage: np.percentile(ms, (50, 99, 100)).round(2).tolist() for stage, ms in times.items() if len(ms)}
        return {stage: Timing(median=median, p99=p99, worst=worst) for stage, (median, p99, worst) in points.items()}
