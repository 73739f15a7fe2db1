"""A recipe: every setting of `train` and `calibrate`. The defaults suit fine-tuning a bundle."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from edge_app.common.settings import Settings
from edge_app.training.networks.detector import DetectorRecipe
from edge_app.training.networks.encoder import EncoderRecipe
from edge_app.training.networks.fusion import FusionRecipe
from edge_app.training.networks.patches import PatchRecipe
from edge_app.training.thresholds import ThresholdRecipe


class WhiteningRecipe(Settings):
    subjects: PositiveInt = 3000  # with 16 views each. The transformer learns from as many
    shrinkage: PositiveFloat = 0.7


class CalibrationRecipe(ThresholdRecipe):
    samples: Annotated[int, Field(ge=8)] = 256  # for each network
    mucosa_share: Annotated[float, Field(ge=0, lt=1)] = 0.6


class Recipe(Settings):
    seed: NonNegativeInt = 0
    validation: Annotated[float, Field(gt=0, le=0.5)] = 0.15  # the share of the procedures that is held out
    detector: DetectorRecipe = DetectorRecipe()
    encoder: EncoderRecipe = EncoderRecipe()
    whitening: WhiteningRecipe = WhiteningRecipe()
    fusion: FusionRecipe = FusionRecipe()
    patches: PatchRecipe = PatchRecipe()
    calibration: CalibrationRecipe = CalibrationRecipe()
