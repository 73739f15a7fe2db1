"""A recipe file, and the steps that turn it and the training data into a bundle."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import PositiveFloat, PositiveInt

from edge_app.common.settings import Settings
from edge_app.inference.bundle import SLOTS, Manifest, Network, Thresholds
from edge_app.training.bundling import Trained, write_bundle
from edge_app.training.detector import DetectorNetwork, DetectorRecipe, scene, train_detector
from edge_app.training.encoder import (
    EncoderNetwork,
    EncoderRecipe,
    fit_whitening,
    pooled_views,
    train_encoder,
)
from edge_app.training.fusion import FusionNetwork, FusionRecipe, draw_sets, train_fusion
from edge_app.training.images import Still, load_stills, phantom_stills
from edge_app.training.inside import InsideRecipe, fit_inside, load_photographs
from edge_app.training.views import Subjects, view

PHANTOM_REPEATS = 6  # or the phantom, being drawn, passes for one of the outside pictures


class Recipe(Settings):
    boxes: Path  # COCO, under the data folder
    photographs: Path  # their labels.csv, under the data folder
    card: Path  # beside the recipe
    backbone: str
    pretrained: bool = True
    detector: DetectorRecipe
    inside: InsideRecipe
    encoder: EncoderRecipe
    whitening_shrinkage: PositiveFloat = 0.7
    fusion: FusionRecipe
    calibration_samples: PositiveInt = 256
    thresholds: Thresholds


def make_bundle(recipe: Recipe, card: str, data: Path, work: Path, out: Path) -> None:
    """Checkpoints go to `work`, and a second call goes on from them."""
    stills = load_stills(data / recipe.boxes)
    golden = next(still for still in phantom_stills(1) if still.boxes)
    work.mkdir(parents=True, exist_ok=True)
    trained: dict[Network, Trained] = {"detector": _detector(recipe, stills, data / recipe.photographs, golden, work)}
    trained["encoder"], trained["fusion"] = _encoder_and_fusion(recipe, stills, golden, work)
    manifest = Manifest(
        detector_size=recipe.detector.size,
        view_side=recipe.encoder.side,
        context=recipe.encoder.context,
        thresholds=recipe.thresholds,
        files={},
    )
    write_bundle(out, trained, manifest, card)


def _detector(recipe: Recipe, stills: list[Still], photographs: Path, golden: Still, work: Path) -> Trained:
    inside, outside = (load_photographs(photographs, kind) for kind in (recipe.inside.inside, recipe.inside.outside))
    torch.manual_seed(recipe.detector.seed)
    network = DetectorNetwork(recipe.backbone, recipe.detector.size, recipe.pretrained)
    phantoms = phantom_stills(recipe.detector.phantom_walls)
    train_detector(network, stills + phantoms, recipe.detector, work / "detector.pt")
    fit_inside(network, stills + inside + PHANTOM_REPEATS * phantoms, outside, recipe.inside)
    rng = np.random.default_rng(0)
    sources = [[golden], *[stills] * recipe.calibration_samples]
    images = [{"image": scene(source, network.size, rng, mosaics=0)[0][None]} for source in sources]
    return Trained(network, images[1:], images[0])


def _encoder_and_fusion(recipe: Recipe, stills: list[Still], golden: Still, work: Path) -> tuple[Trained, Trained]:
    torch.manual_seed(recipe.encoder.seed)
    encoder, subjects = EncoderNetwork(recipe.backbone, recipe.pretrained), Subjects(stills, recipe.encoder.decoys)
    train_encoder(encoder, subjects, recipe.encoder, work / "encoder.pt")
    rng = np.random.default_rng(0)
    everyone = subjects.draw(None, rng)
    pooled = pooled_views(encoder, everyone, recipe.encoder, 2 * SLOTS)
    fit_whitening(encoder, pooled, recipe.whitening_shrinkage)
    features = F.normalize(encoder.whiten(pooled), dim=2)

    torch.manual_seed(recipe.fusion.seed)
    fusion = FusionNetwork()
    train_fusion(fusion, features, recipe.fusion, work / "fusion.pt")

    chosen = [everyone[index] for index in rng.integers(len(everyone), size=recipe.calibration_samples)]
    shown = [[(golden.image, golden.boxes[0])], *chosen]
    views = [{"view": view(subject, recipe.encoder.side, recipe.encoder.context, rng)[None]} for subject in shown]
    slots, masks = (part.cpu().numpy() for part in draw_sets(features, recipe.calibration_samples, rng))
    sets = [{"slots": slot[None], "mask": mask[None]} for slot, mask in zip(slots, masks, strict=True)]
    return Trained(encoder, views[1:], views[0]), Trained(fusion, sets, sets[masks.sum(1).argmax()])
