"""Two verdicts: whether this device runs the bundle properly, and whether the model is good enough for the site."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal
from xml.etree import ElementTree

from pydantic import Field, PositiveFloat

from edge_app.common.settings import Settings
from edge_app.inference.backend import GOLDEN_TOLERANCE

Share = Annotated[float, Field(ge=0, le=1)]


class DeviceLimits(Settings):
    most_auc_lost: Share = 0.02
    most_distance_error: Share = 0.04
    most_decisions_reversed: Share = 0.02
    least_fps: PositiveFloat = 60


class ModelLimits(Settings):
    least_auc: Share = 0.70  # the published 0.80, less what 444 pairs leave uncertain and a margin
    most_false_same: Share = 0.08
    least_true_same: Share = 0.10
    least_scored: Share = 0.50


class Limits(Settings):
    device: DeviceLimits = DeviceLimits()
    model: ModelLimits = ModelLimits()


@dataclass(frozen=True)
class Criterion:
    name: str
    meaning: str
    value: float | None  # None where it could not be evaluated
    rule: Literal["at least", "at most"]
    limit: float

    @property
    def passed(self) -> bool:
        if self.value is None:
            return False
        return self.value >= self.limit if self.rule == "at least" else self.value <= self.limit


def judge(result: dict[str, Any], limits: Limits) -> dict[str, Any]:
    device, model, fp32, confusion = limits.device, limits.model, result["comparisons"]["fp32"], result["confusion"]
    lead, scored = fp32["auc_lead"]["value"], 1 - result["unscored_pairs"] / result["pairs"]
    false_same, true_same = (confusion[f"labelled_{kind}"]["same"]["value"] for kind in ("different", "same"))
    criteria = {
        "device": [
            Criterion(
                "golden_error",
                "Error on the bundle's golden outputs",
                result["golden_error"],
                "at most",
                GOLDEN_TOLERANCE,
            ),
            Criterion(
                "auc_lost",
                "AUC lost against FP32",
                None if lead is None else 0.0 - lead,
                "at most",
                device.most_auc_lost,
            ),
            Criterion(
                "distance_error",
                "Mean change of a distance from FP32",
                fp32["distance_error"]["value"],
                "at most",
                device.most_distance_error,
            ),
            Criterion(
                "decisions_reversed",
                "Pairs that swap same and different",
                fp32["decisions_reversed"]["value"],
                "at most",
                device.most_decisions_reversed,
            ),
            Criterion(
                "fps",
                "1080p frames a second, with a polyp in view",
                result["speed"]["fps"],
                "at least",
                device.least_fps,
            ),
        ],
        "model": [
            Criterion("auc", "ROC AUC", result["auc"], "at least", model.least_auc),
            Criterion("false_same", 'Different pairs decided "same"', false_same, "at most", model.most_false_same),
            Criterion("true_same", 'Same pairs decided "same"', true_same, "at least", model.least_true_same),
            Criterion("scored", "Pairs that could be scored", scored, "at least", model.least_scored),
        ],
    }
    return {
        name: {"passed": all(c.passed for c in found), "criteria": [vars(c) | {"passed": c.passed} for c in found]}
        for name, found in criteria.items()
    }


def statement(criterion: dict[str, Any]) -> str:
    value = "could not be evaluated" if criterion["value"] is None else f"{criterion['value']:.3f}"
    return f"{criterion['meaning']}: {value} ({criterion['rule']} {criterion['limit']:g})"


def junit(verdicts: dict[str, Any]) -> bytes:
    suites = ElementTree.Element("testsuites", name="polyp-reid qa pairs")
    for name, verdict in verdicts.items():
        counts = {
            "tests": len(verdict["criteria"]),
            "failures": sum(not c["passed"] for c in verdict["criteria"]),
            "errors": 0,
        }
        suite = ElementTree.SubElement(suites, "testsuite", {"name": name} | {key: str(n) for key, n in counts.items()})
        for criterion in verdict["criteria"]:
            case = ElementTree.SubElement(suite, "testcase", classname=name, name=criterion["name"])
            if not criterion["passed"]:
                ElementTree.SubElement(case, "failure", message=statement(criterion))
            ElementTree.SubElement(case, "system-out").text = statement(criterion)
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, "utf-8", xml_declaration=True)
