"""What `calibrate` found, in words: for the terminal, and for the bundle's model card."""

from typing import Any

from edge_app.common.files import read_text
from edge_app.inference.bundle import CARD, NETWORKS, Bundle
from edge_app.training.plan import Plan

FEW_RIVALS = 50


def findings(found: dict[str, Any]) -> str:
    """Returns the findings as Markdown."""
    source = "labelled pairs" if found["labelled"] else "model-labelled pairs from the held-out procedures"
    decided, thresholds = found["decided_same"], found["scores"]
    lines = [
        f"ROC AUC on {source}, by the score or the embedding alone, whichever is lower: {{fp32:.4f}} in FP32, "
        "{cpu:.4f} in INT8 on the CPU, {tensorrt:.4f} in TensorRT's graphs.".format(**found["auc"]),
        f'Thresholds for a false "same" rate of {found["false_same"]:.2%}: '
        f"a score of {thresholds['same']} for same, and {thresholds['new']} for new.",
        "",
        *(f'- Pairs that are {kind}: {n["same"]} of {n["pairs"]} are decided "same".' for kind, n in decided.items()),
        "",
        "The layers that lose most, by how far each alone in INT8 moves its network's output:",
        "",
        *(
            f"- {network}, `{layer}`: {lost:.1%}"
            for network, layers in found["layers"].items()
            for layer, lost in layers.items()
        ),
    ]
    if decided["different, of one patient"]["pairs"] < FEW_RIVALS:
        lines += ["", "Few different pairs are of one patient, and those are the hard ones. Check with `qa pairs`."]
    return "\n".join(lines)


def model_card(found: dict[str, Any], plan: Plan, start: Bundle) -> str:
    """Returns a new bundle's model card. It names no file: a recording's name may be the patient's."""
    origin = f"timm's `{plan.backbone}`" if plan.backbone else "the bundle below"
    trained = ", ".join(name for name in NETWORKS if name in plan.networks or (name == "detector" and plan.boxes))
    earlier_card = read_text(start.folder / CARD) if (start.folder / CARD).exists() else "It has no model card."
    earlier = "".join(f"> {line}\n" for line in earlier_card.splitlines())
    return f"""# Model card

These networks were trained, starting from {origin}: {trained}. They learnt from {found["segments"]} segments of
{found["procedures"]} procedures, which the cohort is made from too.
The others are those of the bundle below, or else the shipped ones.

## Calibration

{findings(found)}

## Bundle {start.hash[:16]}

Its terms and limits hold for this bundle too. Its figures do not.

{earlier}"""
