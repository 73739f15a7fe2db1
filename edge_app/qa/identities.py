"""Scores the numbers that were shown through a procedure against the truth."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from edge_app.procedure.mot import MotRow

ON_POLYP, IDF1_IOU = 0.3, 0.5
VISIT_GAP_SECONDS = 1.0
UNDECIDED = -1


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    delays: list[int] = field(default_factory=list)  # frames until each recognised return showed its number
    free_minutes: float | None = 0.0  # with no polyp in view; None if a recording's length is unknown

    def __add__(self, other: "Tally") -> "Tally":
        minutes = (
            None if self.free_minutes is None or other.free_minutes is None else self.free_minutes + other.free_minutes
        )
        return Tally(self.counts + other.counts, self.delays + other.delays, minutes)

    def figures(self) -> dict[str, Any]:
        def share(part: str, whole: str, digits: int = 3) -> float | None:
            return round(self.counts[part] / self.counts[whole], digits) if self.counts[whole] else None

        return {
            "returns_recognised": share("recognised", "returns"),
            "wrong_joins": share("wrong_joins", "visits"),
            "frames_boxed": share("boxed", "true_boxes"),
            "frames_numbered": share("numbered", "true_boxes"),
            "polyps_unnumbered": share("unnumbered", "polyps"),
            "false_identities_per_procedure": share("false_numbers", "procedures", 2),
            "median_frames_to_recognise": median(self.delays) if self.delays else None,
            "stray_boxes": share("stray", "true_boxes"),
            "ids_per_polyp": share("true_numbers", "polyps", 2),
            "visits": self.counts["visits"],
            "idf1": share("idf1_above", "idf1_below", 9),
            "false_numbers_per_polyp_free_minute": self.counts["false_numbers"] / self.free_minutes
            if self.free_minutes
            else None,
        }


def tally(truth: list[MotRow], tracks: list[MotRow], frames: int | None, rate: float) -> Tally:
    shown = defaultdict(list)
    for row in tracks:
        shown[row.frame].append(row)
    result, owners, met = Tally(), dict[int, int](), set()
    shown_on = defaultdict[int, Counter[int]](Counter)  # by polyp: the frames of each number
    number_on = _numbers_on(truth, shown)
    for visit in visits(truth, rate):
        polyp, numbers = visit[0].id, [number_on.get(row) for row in visit]
        given = Counter(number for number in numbers if number is not None and number != UNDECIDED)
        result.counts.update(visits=1, returns=polyp in met, boxed=len(numbers) - numbers.count(None))
        met.add(polyp)
        shown_on[polyp] += given
        if any(owners.get(number, polyp) != polyp for number in given):
            result.counts["wrong_joins"] += 1
        elif given and (main := max(given, key=given.__getitem__)) in owners and 2 * given[main] >= len(visit):
            result.counts["recognised"] += 1
            result.delays.append(numbers.index(main))
        for number in given:  # a number belongs to the first polyp that it was shown on
            owners.setdefault(number, polyp)
    for polyp, numbers_shown in shown_on.items():
        own = [frames for number, frames in numbers_shown.items() if owners[number] == polyp]
        result.counts.update(numbered=max(own, default=0), unnumbered=not own)
    numbered = [row for row in tracks if row.id != UNDECIDED]
    result.counts.update(
        procedures=1,
        polyps=len(met),
        true_boxes=len(truth),
        true_numbers=len(owners),
        false_numbers=len({row.id for row in numbered} - owners.keys()),
        stray=len(tracks) - result.counts["boxed"],
        idf1_above=2 * _best_agreement(truth, shown),
        idf1_below=len(truth) + len(numbered),
    )
    result.free_minutes = None if frames is None else max(frames - len({row.frame for row in truth}), 0) / rate / 60
    return result


def visits(truth: list[MotRow], rate: float) -> Iterator[list[MotRow]]:
    """Returns the truth's visits in order of time.

    Where column 8 does not number them, a second out of view parts two visits.
    """
    found: list[list[MotRow]] = []
    latest: dict[tuple[int, int], list[MotRow]] = {}
    for row in sorted(truth, key=lambda row: (row.frame, row.id)):
        visit = latest.get((row.id, row.visit))
        if visit is None or (row.visit < 1 and row.frame - visit[-1].frame > VISIT_GAP_SECONDS * rate):
            found.append(visit := [])
            latest[row.id, row.visit] = visit
        visit.append(row)
    return iter(found)


def _numbers_on(truth: list[MotRow], shown: dict[int, list[MotRow]]) -> dict[MotRow, int]:
    """Returns for each true box that was found, the number on it.

    A box that was shown stands for one true box at most.
    """
    by_frame, numbers = defaultdict(list), {}
    for true in truth:
        by_frame[true.frame].append(true)
    for frame, trues in by_frame.items():
        overlaps = np.array([[row.box.iou(true.box) for row in shown[frame]] for true in trues])
        for true, row in zip(*linear_sum_assignment(overlaps * (overlaps >= ON_POLYP), maximize=True), strict=True):
            if overlaps[true, row] >= ON_POLYP:
                numbers[trues[true]] = shown[frame][row].id
    return numbers


def _best_agreement(truth: list[MotRow], shown: dict[int, list[MotRow]]) -> int:
    """Returns IDF1's true positives: the frames that agree, with each polyp given its best one number."""
    agreed = Counter(
        (true.id, number)
        for true in truth
        # A set, because a number that is shown twice in a frame agrees only once.
        for number in {row.id for row in shown[true.frame] if row.box.iou(true.box) >= IDF1_IOU} - {UNDECIDED}
    )
    polyps, numbers = ({key[side] for key in agreed} for side in (0, 1))
    table = np.array([agreed[polyp, number] for polyp in polyps for number in numbers]).reshape(
        len(polyps), len(numbers)
    )
    return int(table[linear_sum_assignment(table, maximize=True)].sum())
