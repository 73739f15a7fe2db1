"""`calibrate`: from a training's weights to a bundle, unless INT8 costs too much."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.random import Generator

from edge_app.common.errors import InputError
from edge_app.common.files import put_in_place, read_text, result_folder, write_json, write_whole
from edge_app.common.settings import changed
from edge_app.inference.backend import GOLDEN_TOLERANCE, cpu_models, golden_deviations
from edge_app.inference.bundle import CARD, COHORT, MANIFEST, Bundle, Manifest, Mucosa, Network, open_bundle
from edge_app.qa.pairs.pair_set import read_pair_set
from edge_app.qa.pairs.scores import decided
from edge_app.reid.matching.compare import Evidence
from edge_app.training.bundling import samples
from edge_app.training.bundling.card import model_card
from edge_app.training.bundling.graphs import Trained, write_graphs, write_manifest
from edge_app.training.bundling.trial import Trial, held_out_pairs
from edge_app.training.data.batches import Subjects
from edge_app.training.data.segments import Segment, read_labelled, read_segments
from edge_app.training.networks.weights import WEIGHTS, load_networks
from edge_app.training.plan import Plan, fingerprint, read_plan
from edge_app.training.recipe import CalibrationRecipe
from edge_app.training.thresholds import set_thresholds

log = logging.getLogger(__name__)
FINDINGS = "calibration.json"
MOST_AUC_LOST = 0.005
WORST_LAYERS = 5


@dataclass(frozen=True)
class Calibration:
    trained: Path
    recipe: CalibrationRecipe
    pairs: Sequence[Path] = ()
    card: Path | None = None

    def into(self, out: Path) -> dict[str, Any]:
        """Returns the findings. If they have "refusals", nothing is written."""
        plan, rng = read_plan(self.trained), np.random.default_rng(0)
        if not (self.trained / WEIGHTS).exists():
            raise InputError(f"The training in {self.trained} is not finished. Run its 'polyp-reid train' again.")
        card = self.card and read_text(self.card)
        labelled = Trial(list(map(read_pair_set, self.pairs))) if self.pairs else None
        with result_folder(out, also=(WEIGHTS, CARD)), TemporaryDirectory(dir=out, prefix=".") as scratch:
            start, segments = open_bundle(plan.bundle), read_segments(plan.data)
            if fingerprint(start, segments) != plan.fingerprint:
                raise InputError(f"The data or the bundle that {self.trained} came from has changed. Train again.")
            learnt, held = plan.split(segments)
            trial = labelled or Trial([held_out_pairs(held, Path(scratch), rng)])
            (folder := Path(scratch, "bundle")).mkdir()
            bundle, losses = self._quantised(plan, start, learnt, folder, rng)
            log.info("Trying the graphs on %d pairs", len(trial.pairs))
            found = {"segments": len(learnt), "procedures": len({segment.procedure for segment in learnt})}
            findings = found | self._tried(bundle, trial) | {"layers": losses}
            if not findings["refusals"]:
                write_json(folder / FINDINGS, findings)
                write_whole(folder / CARD, card or model_card(findings, plan, start))
                write_manifest(
                    folder, changed(bundle.manifest, thresholds=findings["thresholds"], scores=findings["scores"])
                )
                for path in sorted(folder.iterdir(), key=lambda path: path.name == MANIFEST):
                    put_in_place(path, out / path.name)
        return findings

    def _quantised(
        self, plan: Plan, start: Bundle, learnt: list[Segment], folder: Path, rng: Generator
    ) -> tuple[Bundle, dict[Network, dict[str, float]]]:
        """Writes the bundle, with the thresholds of `start` for now. Returns it, and each network's worst layers."""
        log.info("Finding the INT8 ranges")
        detector, encoder, fusion, patches = load_networks(self.trained, plan.detector_size(start))
        subjects, views, count = Subjects(learnt, 0), plan.views(start), self.recipe.samples
        # What has not been trained is taken over as it is.
        networks: dict[Network, Trained | Bundle] = dict.fromkeys(start.networks, start)
        if "patches" in plan.networks:
            networks["patches"] = samples.for_patches(patches, subjects, plan.recipe.patches.side, count, rng)
        elif "patches" not in networks:
            networks["patches"] = open_bundle()
        if plan.boxes:
            stills = [image.still for image in read_labelled(plan.boxes)]
            networks["detector"] = samples.for_detector(detector, stills, count, rng)
        if "encoder" in plan.networks:
            networks["encoder"] = samples.for_encoder(encoder, subjects, views, count, rng)
        if "fusion" in plan.networks:
            networks["fusion"] = samples.for_fusion(fusion, encoder, subjects, views, rng)
        typical = samples.typical_mucosa(encoder, subjects, views, count, rng)
        mucosa = Mucosa(share=self.recipe.mucosa_share, typical=typical)
        np.save(folder / COHORT, samples.cohort(encoder, fusion, subjects, views, mucosa, rng))
        losses = write_graphs(folder, networks)
        shutil.copyfile(self.trained / WEIGHTS, folder / WEIGHTS)
        manifest = Manifest(
            detector_size=detector.size,
            view_side=views.side,
            context=views.context,
            thresholds=start.manifest.thresholds,
            scores=start.manifest.scores,
            mucosa=mucosa,
            files={},
        )
        return write_manifest(folder, manifest), {
            name: dict(list(lost.items())[:WORST_LAYERS]) for name, lost in losses.items()
        }

    def _tried(self, bundle: Bundle, trial: Trial) -> dict[str, Any]:
        auc, refusals, tried = dict[str, float](), list[str](), list[list[Evidence | None]]()
        for graph in ("cpu", "tensorrt"):
            models = cpu_models(bundle, graph)
            int8, fp32 = trial.evidence(models, fp32_too=not tried)
            auc |= {graph: trial.auc(int8)} | ({"fp32": trial.auc(fp32)} if fp32 else {})
            tried.append(int8)
            if not (lost := auc["fp32"] - auc[graph]) <= MOST_AUC_LOST:
                refusals.append(f"The {graph} graphs lose {lost:.4f} of AUC to INT8, and {MOST_AUC_LOST} is the most.")
            refusals += [
                f"In the {graph} graphs, {output} is {deviation:.0%} off its golden output."
                for output, deviation in golden_deviations(models).items()
                if not deviation <= GOLDEN_TOLERANCE
            ]
        # Of each pair, the back end's evidence that is the stronger, so that the rate holds on either.
        evidence = [max(filter(None, both), default=None) for both in zip(*tried, strict=True)]
        same, different = ((trial.labels == label) & [found is not None for found in evidence] for label in (1, 0))
        together = different & trial.one_patient
        kinds = {"same": same, "different": different, "different, of one patient": together}
        thresholds, scores = bundle.manifest.thresholds, bundle.manifest.scores
        if different.any():  # or else INT8 has ruined every embedding, and the bundle is refused
            apart, beside = (list(filter(None, compress(evidence, among))) for among in (different, together))
            thresholds, scores = set_thresholds(apart, beside, self.recipe)
        decisions = decided(evidence, changed(bundle.manifest, thresholds=thresholds, scores=scores)).decisions
        return {
            "labelled": bool(self.pairs),
            "auc": auc,
            "false_same": self.recipe.false_same,
            "thresholds": thresholds.model_dump(),
            "scores": scores.model_dump(),
            "decided_same": {
                kind: {"pairs": int(among.sum()), "same": int((decisions[among] == "same").sum())}
                for kind, among in kinds.items()
            },
            "refusals": refusals,
        }
