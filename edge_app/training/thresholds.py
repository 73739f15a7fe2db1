"""Sets the thresholds from the evidence for pairs that are known to be different."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from edge_app.common.settings import Settings
from edge_app.inference.bundle import Distance, Scores, Share, Thresholds
from edge_app.reid.matching.compare import CHANCE, Evidence

MARGIN = 0.25  # of a match's score, which varies that much with the views that happen to be kept
TAIL = 0.05  # the share of the highest values that the rarer ones are estimated from
ALIGNED_BY_CHANCE = 0.02  # the share of different pairs whose walls may pass for one
LOOK_ALONE = 0.1  # of `false_same`. Look-alikes are far more common in one collection than in another


class ThresholdRecipe(Settings):
    false_same: Annotated[float, Field(gt=0, le=0.1)] = 0.002  # the share of different pairs that is decided "same"
    together: Annotated[float, Field(ge=1)] = 4  # times that share, for polyps that were seen together
    undecided: Annotated[float, Field(ge=0, le=1)] = 0.04  # the share of different pairs that is not decided so
    contrast: PositiveFloat = 1.3
    cut: Distance = 0.6
    detect: Share = 0.55
    follow: Share = 0.3


def set_thresholds(
    different: Sequence[Evidence], together: Sequence[Evidence], recipe: ThresholdRecipe
) -> tuple[Thresholds, Scores]:
    """Returns the thresholds for this evidence on different polyps: `different` has all pairs, and `together` those of
    one patient, which are the clinic's kind.
    """
    scores, rate, rate_together = [e.score for e in different], recipe.false_same, recipe.together * recipe.false_same
    same = max(_rare(scores, rate), _above([e.score for e in together], rate_together))
    new = min(float(np.quantile(scores, 1 - recipe.undecided)), same)
    near = max(_above([-e.distance for e in different], rate), _above([-e.distance for e in together], rate_together))
    thresholds = Thresholds(
        detect=recipe.detect,
        follow=min(recipe.follow, recipe.detect),
        same=max(-near, 0),
        contrast=recipe.contrast,
        cut=recipe.cut,
    )
    return thresholds, Scores(
        same=round(same, 3),
        new=round(new, 3),
        aligned=round(max(_rare([e.alignment.onto for e in different], ALIGNED_BY_CHANCE), CHANCE), 3),
        look=round(_rare([e.look for e in different], LOOK_ALONE * rate), 3),
        recent=round((same - new) / 2, 3),
        margin=MARGIN,
    )


def _above(values: Sequence[float], share: float) -> float:
    """Returns the lowest threshold that at most `share` of them reach."""
    allowed = int(share * len(values))
    return math.floor(1000 * sorted(values)[-allowed - 1] + 1 + 1e-6) / 1000 if allowed < len(values) else -math.inf


def _rare(values: Sequence[float], share: float) -> float:
    """As `_above`, but no lower than an exponential tail predicts: a few pairs at the very top are mostly luck."""
    start = float(np.quantile(values, 1 - TAIL))
    excess = float(np.mean([value - start for value in values if value >= start]))
    return max(start + excess * math.log(TAIL / share), _above(values, share))
