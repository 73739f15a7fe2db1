"""What a training is made from. Its folder keeps this, for resuming and for `calibrate`."""

import hashlib
from pathlib import Path

from pydantic import BaseModel, ValidationError

from edge_app.common.errors import InputError, explain
from edge_app.common.files import read_text
from edge_app.common.settings import changed
from edge_app.frames.frame import Size
from edge_app.inference.bundle import Bundle, Network
from edge_app.training.data.segments import Segment, held_out
from edge_app.training.networks.encoder import EncoderRecipe
from edge_app.training.recipe import Recipe

PLAN = "training.json"
FEWEST_HELD = 2  # procedures, or no pair is known to be different


class Plan(BaseModel):
    data: list[Path]
    bundle: Path  # it gives whatever does not start from `backbone`
    backbone: str | None
    boxes: Path | None  # without them the detector is left as it is
    recipe: Recipe
    networks: list[Network] = ["encoder", "fusion"]  # those to train whole. `boxes` alone train the detector's heads
    fingerprint: str = ""  # of the bundle and the segments

    @property
    def new_detector(self) -> bool:
        return bool(self.backbone) and "detector" in self.networks

    def detector_size(self, start: Bundle) -> Size:
        return self.recipe.detector.size if self.new_detector else start.manifest.detector_size

    def views(self, start: Bundle) -> EncoderRecipe:
        """Returns the encoder's recipe. An encoder that is not trained goes on seeing what it saw."""
        kept = changed(self.recipe.encoder, side=start.manifest.view_side, context=start.manifest.context)
        return self.recipe.encoder if "encoder" in self.networks else kept

    def split(self, segments: list[Segment]) -> tuple[list[Segment], list[Segment]]:
        """Returns the segments to learn from, and those that are held out."""
        procedures = {segment.procedure for segment in segments}
        if len(procedures) < 2 * FEWEST_HELD:
            raise InputError(
                f"The data has polyps from {len(procedures)} procedures. Give at least {2 * FEWEST_HELD}, "
                "so that some can be held out."
            )
        held = held_out(procedures, max(self.recipe.validation, (FEWEST_HELD - 0.5) / len(procedures)))
        return [s for s in segments if s.procedure not in held], [s for s in segments if s.procedure in held]


def fingerprint(start: Bundle, segments: list[Segment]) -> str:
    return hashlib.sha256(repr((start.hash, [(s.procedure, s.name) for s in segments])).encode()).hexdigest()


def read_plan(folder: Path) -> Plan:
    if not (folder / PLAN).is_file():
        raise InputError(f"{folder} holds no training. Give the folder that 'polyp-reid train' wrote.")
    try:
        return Plan.model_validate_json(read_text(folder / PLAN))
    except ValidationError as error:
        raise InputError(f"{folder / PLAN} is damaged. Train again.{explain(error)}") from error
