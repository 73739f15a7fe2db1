"""`train`: the detector if there are boxes, then those of the other networks that the plan names."""

import logging
import shutil
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from edge_app.common.errors import InputError
from edge_app.common.files import result_folder, write_json, write_whole
from edge_app.common.settings import changed
from edge_app.inference.bundle import Bundle, open_bundle
from edge_app.training.curves import curves_page
from edge_app.training.data.batches import Subjects
from edge_app.training.data.segments import held_out, read_labelled, read_segments
from edge_app.training.data.stills import phantom_stills
from edge_app.training.networks.detector import DetectorNetwork, train_detector
from edge_app.training.networks.encoder import (
    VALIDATION_SUBJECTS,
    EncoderNetwork,
    EncoderRecipe,
    fit_whitening,
    pooled_sets,
    train_encoder,
)
from edge_app.training.networks.fusion import FusionNetwork, train_fusion
from edge_app.training.networks.loop import Point, device
from edge_app.training.networks.patches import PatchNetwork, train_patches
from edge_app.training.networks.processes import from_first, processes
from edge_app.training.networks.weights import Networks, load_networks, save_networks
from edge_app.training.plan import PLAN, Plan, fingerprint, read_plan
from edge_app.training.recipe import Recipe

log = logging.getLogger(__name__)
CHECKPOINTS = "checkpoints"


def train(plan: Plan, out: Path) -> None:
    """Trains the networks. A second call with the same plan goes on from the checkpoints."""
    if "detector" in plan.networks and not plan.boxes:
        raise InputError("The detector learns from boxes. Give --boxes too.")
    if "encoder" in plan.networks and "fusion" not in plan.networks:
        raise InputError("The fusion transformer works on the encoder's features. Give --network fusion too.")
    start = open_bundle(plan.bundle)
    recipe = changed(plan.recipe, encoder=plan.views(start))
    with result_folder(out):
        segments = read_segments(plan.data)
        subjects, held = (Subjects(part, recipe.encoder.decoys) for part in plan.split(segments))
        _refuse_too_few(subjects, recipe)
        networks = _starting_networks(plan, start)
        if plan.boxes:
            read_labelled(plan.boxes)  # a bad file is refused before the folder is taken
        _claim(out, plan.model_copy(update={"fingerprint": fingerprint(start, segments)}))
        log.info("Segments: %d to learn from, %d held out", len(subjects.segments), len(held.segments))

        curves = {"detector": _detector(networks.detector, plan, plan.boxes, out)} if plan.boxes else {}
        for name, trainer in (("encoder", _encoder), ("fusion", _fusion), ("patches", _patches)):
            if name in plan.networks:
                curves[name] = trainer(networks, subjects, held, recipe, out / CHECKPOINTS / f"{name}.pt")
        if processes().is_main_process:
            save_networks(out, networks)
            write_json(out / "curves.json", curves)
            write_whole(out / "report.html", curves_page(curves, subjects.segments, held.segments))
            shutil.rmtree(out / CHECKPOINTS)


def _starting_networks(plan: Plan, start: Bundle) -> Networks:
    """Returns the bundle's networks, with new ones in place of those that start afresh."""
    networks = load_networks(start.folder, start.manifest.detector_size)
    torch.manual_seed(plan.recipe.seed)
    if plan.backbone and plan.new_detector:
        networks = networks._replace(detector=DetectorNetwork(plan.backbone, plan.recipe.detector.size, True))
    if plan.backbone and "encoder" in plan.networks:
        networks = networks._replace(encoder=EncoderNetwork(plan.backbone, True))
    if plan.backbone and "patches" in plan.networks:
        networks = networks._replace(patches=PatchNetwork(plan.backbone, True))
    return networks._replace(fusion=FusionNetwork()) if "fusion" in plan.networks else networks


def _refuse_too_few(subjects: Subjects, recipe: Recipe) -> None:
    count = processes().num_processes
    procedures = len({segment.procedure for segment in subjects.segments})
    if min(recipe.encoder.batch, procedures, recipe.detector.batch) < count:
        raise InputError(f"There are too few procedures, or the batches are too small, for {count} processes.")


def _claim(out: Path, plan: Plan) -> None:
    earlier = from_first(read_plan(out) if processes().is_main_process and (out / PLAN).exists() else None)
    if earlier and earlier != plan:
        raise InputError(f"{out} holds a training with other data or settings. Give --out another folder.")
    if from_first(plan.fingerprint) != plan.fingerprint:
        raise InputError("This machine's data or bundle differs from the first machine's. Copy them again.")
    if processes().is_main_process:
        (out / CHECKPOINTS).mkdir(exist_ok=True)
        write_whole(out / PLAN, plan.model_dump_json(indent=1))


def _detector(network: DetectorNetwork, plan: Plan, boxes: Path, out: Path) -> list[Point]:
    recipe, labelled = plan.recipe, read_labelled(boxes)
    held = held_out((image.procedure for image in labelled), recipe.detector.validation)
    stills, others = ([i.still for i in labelled if (i.procedure in held) == kind] for kind in (False, True))
    if not any(still.boxes for still in stills):
        raise InputError(f"{boxes} has too few boxes to learn from, once some are held out.")
    if "detector" not in plan.networks:
        network.backbone.requires_grad_(False)
    phantoms, checkpoint = phantom_stills(recipe.detector.phantom_walls), out / CHECKPOINTS / "detector.pt"
    return train_detector(network, stills + phantoms, others, recipe.detector, recipe.seed, checkpoint)


def _encoder(networks: Networks, subjects: Subjects, held: Subjects, recipe: Recipe, checkpoint: Path) -> list[Point]:
    curves = train_encoder(networks.encoder, subjects, held, recipe.encoder, recipe.seed, checkpoint)
    log.info("Whitening")
    pooled = torch.cat(_pooled_batches(networks.encoder, subjects, recipe, recipe.encoder))
    fit_whitening(networks.encoder.cpu(), pooled.flatten(1, 2), recipe.whitening.shrinkage)
    return curves


def _fusion(networks: Networks, subjects: Subjects, held: Subjects, recipe: Recipe, checkpoint: Path) -> list[Point]:
    encoder, views = networks.encoder.to(device()), changed(recipe.encoder, obscured=recipe.fusion.obscured)
    rng = np.random.default_rng(recipe.seed)
    validation = pooled_sets(encoder, held.draw(min(VALIDATION_SUBJECTS, recipe.fusion.batch), rng), views, rng)
    pooled = [validation, *_pooled_batches(encoder, subjects, recipe, views)]
    validation, *batches = (F.normalize(encoder.cpu().whiten(sets), dim=-1) for sets in pooled)
    return train_fusion(networks.fusion, batches, validation, recipe.fusion, recipe.seed, checkpoint)


def _patches(networks: Networks, subjects: Subjects, held: Subjects, recipe: Recipe, checkpoint: Path) -> list[Point]:
    stills, others = ([shot.still for s in part.segments for shot in s.shots()] for part in (subjects, held))
    return train_patches(networks.patches, stills, others, recipe.patches, recipe.seed, checkpoint)


def _pooled_batches(
    encoder: EncoderNetwork, subjects: Subjects, recipe: Recipe, views: EncoderRecipe
) -> list[torch.Tensor]:
    rng, batches = np.random.default_rng(recipe.seed), list[torch.Tensor]()
    while sum(map(len, batches)) < recipe.whitening.subjects:
        batches.append(pooled_sets(encoder, subjects.draw(recipe.fusion.batch, rng), views, rng))
    return batches
