"""Sets the same and new thresholds from pairs that are known to be different."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from edge_app.common.settings import Settings
from edge_app.inference.bundle import Distance, Share, Thresholds

MARGIN = 0.1  # of `same`


class ThresholdRecipe(Settings):
    false_same: Annotated[float, Field(gt=0, le=0.1)] = 0.002  # the share of different pairs that is decided "same"
    together: Annotated[float, Field(ge=1)] = 4  # times that share, for polyps that were seen together
    undecided: Annotated[float, Field(ge=0, le=1)] = 0.15  # how far `new` lies beyond `same`, as a share of it
    contrast: PositiveFloat = 1.3
    cut: Distance = 0.6
    detect: Share = 0.55
    follow: Share = 0.4


def set_thresholds(different: np.ndarray, together: np.ndarray, recipe: ThresholdRecipe) -> Thresholds:
    """From the distances between different polyps: all, and those of one patient, which are the clinic's kind."""
    same = min(_below(different, recipe.false_same), _below(together, recipe.together * recipe.false_same))
    return Thresholds(
        detect=recipe.detect,
        follow=min(recipe.follow, recipe.detect),
        same=same,
        new=min(round((1 + recipe.undecided) * same, 3), 2),
        margin=round(MARGIN * same, 3),
        contrast=recipe.contrast,
        cut=recipe.cut,
    )


def _below(distances: np.ndarray, share: float) -> float:
    """The highest threshold that at most `share` of them are within."""
    allowed = int(share * len(distances))
    limit = np.sort(distances)[allowed] if allowed < len(distances) else 2
    return max(float(np.ceil(1000 * limit) - 1) / 1000, 0.0)
