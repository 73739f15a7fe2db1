"""Measures a bundle on the dev sets, and prints the figures as JSON. accuracy.json is its output for engines/."""

import json
import subprocess
import sys
from collections import defaultdict
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import typer

from edge_app.inference.backend import Models, cpu_models
from edge_app.inference.bundle import GRAPHS, SLOTS, open_bundle
from edge_app.procedure.mot import read_boxes
from edge_app.procedure.run import Run
from edge_app.qa.analysis import Analysis
from edge_app.qa.coco import read_coco
from edge_app.qa.detect import average_precision, detect_all
from edge_app.qa.embed import embed_segments
from edge_app.qa.pair_set import read_pair_set
from edge_app.qa.scores import ABLATIONS, score
from edge_app.reid.scope.scope import ScopeSettings
from edge_app.video.source import open_recording

SEEDS = 6


def quiet(*_: object) -> None:
    """No progress bar."""


def pair_figures(dev: Path, models: Models) -> dict[str, Any]:
    figures, scores, labels = {}, {}, {}
    for name in ("plain", "tinted", "neighbours"):
        pair_set = read_pair_set(dev / f"pairs-{name}/pairs.csv")
        scores[name] = score(pair_set.pairs, embed_segments(pair_set, models, quiet), models.bundle.manifest.thresholds)
        analysis = Analysis(pair_set.pairs, scores[name])
        labels[name], auc = analysis.labels, analysis.auc(analysis.ranking)
        if auc["value"] is not None:
            figures |= {f"auc_{name}": auc["value"], f"auc_{name}_interval": [auc["low"], auc["high"]]}
    same, close = (
        scores["plain"].decisions == "same",
        np.quantile(scores["plain"].distances[labels["plain"] == 0], 0.05),
    )
    return figures | {
        "plain_same_decided_same": same[labels["plain"] == 1].mean(),
        "plain_different_decided_same": same[labels["plain"] == 0].mean(),
        "neighbours_decided_same": (scores["neighbours"].decisions == "same").mean(),
        "neighbours_close": (scores["neighbours"].distances < close).mean(),
    }


def fusion_figures(dev: Path, models: Models) -> dict[str, Any]:
    """With each segment cut to its first few views: early fusion's AUC, and its lead over each other way."""
    figures, thresholds = {}, models.bundle.manifest.thresholds
    for most in (1, 2, 3, SLOTS):
        pair_set, counts = read_pair_set(dev / "pairs-plain/pairs.csv"), defaultdict(count)
        pair_set.sources = [view for view in pair_set.sources if next(counts[view.segment]) < most]
        embedded = embed_segments(pair_set, models, quiet)
        analysis = Analysis(pair_set.pairs, score(pair_set.pairs, embedded, thresholds))
        others = {name: score(pair_set.pairs, embedded, thresholds, way) for name, way in ABLATIONS.items()}
        leads = {name: analysis.compared_with(other)["auc_lead"] for name, other in others.items()}
        figures[most] = {
            name: list(f.values()) for name, f in ({"auc": analysis.auc(analysis.ranking)} | leads).items()
        }
    return figures


def detector_figures(dev: Path, models: Models) -> dict[str, Any]:
    images = read_coco(dev / "boxes.json")
    return average_precision(images, detect_all(images, models, quiet))


def stitched(shared: Path, work: Path, seed: int) -> Path:
    folder = work / str(seed)
    if not (folder / "boxes.txt").exists():
        _tool(shared, "stitch_procedure.py", shared / "data/colon/dev/pairs-tinted", folder, "--seed", seed)
    return folder


def identity_figures(shared: Path, procedures: list[Path], models: Models, given_boxes: bool) -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        files = []
        for number, folder in enumerate(procedures):
            (out := Path(scratch, str(number))).mkdir()
            boxes = read_boxes(folder / "boxes.txt") if given_boxes else None
            Run(open_recording(folder / "procedure.mp4"), out, boxes).through(models, ScopeSettings(), quiet)
            files += [folder / "truth.txt", out / "tracks.txt"]
        return dict(json.loads(_tool(shared, "score_identity.py", *files)))


def _tool(shared: Path, name: str, *arguments: object) -> bytes:
    return subprocess.check_output([sys.executable, "-Wignore", shared / "tools" / name, *map(str, arguments)])


def main(shared: Path, work: Path, bundle: Path | None = None) -> None:
    """SHARED holds data/ and tools/. The stitched procedures are kept in WORK."""
    opened, dev = open_bundle(bundle), shared / "data/colon/dev"
    models = {graph: cpu_models(opened, graph) for graph in GRAPHS}
    figures = {graph: pair_figures(dev, models[graph]) | detector_figures(dev, models[graph]) for graph in GRAPHS}
    figures["fusion_by_views"] = fusion_figures(dev, models["cpu"])
    procedures = [stitched(shared, work, seed) for seed in range(SEEDS)]
    for name, given_boxes in (("stitched_with_boxes", True), ("stitched_with_detector", False)):
        figures[name] = identity_figures(shared, procedures, models["cpu"], given_boxes)
    rounded = json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), 4))
    print(json.dumps({"bundle": opened.hash, **rounded}, indent=1))


if __name__ == "__main__":
    typer.run(main)
