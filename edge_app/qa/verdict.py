"""Passed, failed or not enough data: a figure meets its limit only if all of its interval does."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal
from xml.etree import ElementTree

from edge_app.qa.bootstrap import Figure, exact_interval

Verdict = Literal["passed", "failed", "not enough data"]
MOST_NEEDED = 100_000  # a figure that needs more than this lies on its limit


@dataclass(frozen=True)
class Criterion:
    name: str
    meaning: str
    figure: Figure  # its value is None where it could not be evaluated
    rule: Literal["at least", "at most"]
    limit: float
    rests_on: int = 0  # how many there are of `counted`
    counted: str = ""  # such as "different pairs". Empty for a figure that is measured, and not estimated from a sample
    share: bool = True  # of those, so that it has a binomial interval too

    @property
    def verdict(self) -> Verdict:
        low, high = self.figure["low"], self.figure["high"]
        if low is None or high is None:
            return "not enough data" if self.counted else "failed"
        if self._meets(low) == self._meets(high):
            return "passed" if self._meets(low) else "failed"
        return "not enough data"

    def more_needed(self) -> int | None:
        """Returns about how many more of `counted` would settle it, if the figure stays where it is."""
        value, low, high = self.figure["value"], self.figure["low"], self.figure["high"]
        if value is None:  # at best, every one of them comes out right
            value = 1.0 if self.rule == "at least" else 0.0
        needed = self._binomial_need(value) if self.share else 2 * max(self.rests_on, 10)
        if low is not None and high is not None and value != self.limit:
            # Only the end of an interval that lies towards the limit matters.
            exact_low, exact_high = exact_interval(value, self.rests_on) if self.share else (value, value)
            reach = high - value if value < self.limit else value - low
            exact_reach = exact_high - value if value < self.limit else value - exact_low
            # Pairs of one procedure rise and fall together, so the interval may be wider than a binomial one.
            if not self.share or reach > 1.01 * exact_reach:
                by_reach = math.ceil(self.rests_on * (reach / (value - self.limit)) ** 2)
                needed = max(needed, by_reach) if self.share else by_reach
        return max(needed - self.rests_on, 1) if needed < MOST_NEEDED else None

    def _binomial_need(self, value: float) -> int:
        count = max(self.rests_on, 1)
        while count < MOST_NEEDED and len(set(map(self._meets, exact_interval(value, count)))) > 1:
            count += 1 + count // 100
        return count

    def _meets(self, value: float) -> bool:
        return value >= self.limit if self.rule == "at least" else value <= self.limit


def measured(value: float | None) -> Figure:
    return Figure(value=value, low=value, high=value)


def judged(criteria: Mapping[str, Sequence[Criterion]], procedures: int | None = None) -> dict[str, Any]:
    """Returns the keys that every check's result starts with.

    `procedures` is how many the data comes from, if it says.
    """
    verdicts = {name: _verdict(found, procedures) for name, found in criteria.items()}
    overall = _worst([verdict["verdict"] for verdict in verdicts.values()])
    return {"passed": overall == "passed", "verdict": overall, "verdicts": verdicts}


def _verdict(criteria: Sequence[Criterion], procedures: int | None) -> dict[str, Any]:
    verdict = _worst([criterion.verdict for criterion in criteria])
    rows = [
        {
            "name": criterion.name,
            "meaning": criterion.meaning,
            **criterion.figure,
            "rule": criterion.rule,
            "limit": criterion.limit,
            "passed": criterion.verdict == "passed",
            "verdict": criterion.verdict,
            "needs": _needs(criterion, procedures) if criterion.verdict == "not enough data" else None,
        }
        for criterion in criteria
    ]
    return {"passed": verdict == "passed", "verdict": verdict, "criteria": rows}


def _needs(criterion: Criterion, procedures: int | None) -> str:
    if (more := criterion.more_needed()) is None:
        return "it lies on the limit, so more data is unlikely to settle it"
    said = f"it needs about {_rounded(more)} more {criterion.counted}"
    if procedures and criterion.rests_on:
        said += f", which is about {_rounded(math.ceil(procedures * more / criterion.rests_on))} more procedures"
    return said


def _rounded(count: int) -> int:
    """Rounds a count upwards, to two significant digits."""
    step = 10 ** max(len(str(count)) - 2, 0)
    return math.ceil(count / step) * step


def _worst(verdicts: Sequence[Verdict]) -> Verdict:
    if "failed" in verdicts:
        return "failed"
    return "not enough data" if "not enough data" in verdicts else "passed"


def statement(criterion: dict[str, Any]) -> str:
    found = "could not be evaluated" if criterion["value"] is None else f"{criterion['value']:.3f}"
    if criterion["low"] != criterion["high"]:
        found += f", from {criterion['low']:.3f} to {criterion['high']:.3f}"
    said = f"{criterion['meaning']}: {found} ({criterion['rule']} {criterion['limit']:g})"
    return f"{said}; {criterion['needs']}" if criterion["needs"] else said


def junit(check: str, verdicts: dict[str, Any]) -> bytes:
    """Returns the verdicts as JUnit XML.

    Not enough data is a failure too, of its own type, so that no build goes green on it.
    """
    suites = ElementTree.Element("testsuites", name=f"polyp-reid qa {check}")
    for name, verdict in verdicts.items():
        failures = sum(not criterion["passed"] for criterion in verdict["criteria"])
        counts = {"tests": str(len(verdict["criteria"])), "failures": str(failures), "errors": "0"}
        suite = ElementTree.SubElement(suites, "testsuite", {"name": name} | counts)
        for criterion in verdict["criteria"]:
            case = ElementTree.SubElement(suite, "testcase", classname=name, name=criterion["name"])
            if not criterion["passed"]:
                ElementTree.SubElement(case, "failure", type=criterion["verdict"], message=statement(criterion))
            ElementTree.SubElement(case, "system-out").text = statement(criterion)
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, "utf-8", xml_declaration=True)
