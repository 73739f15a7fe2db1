"""Measures a bundle on the dev sets, and prints the figures as JSON. accuracy.json is its output for engines/."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typer
import yaml

from calibration.pairs import SETS, compared, dev_pairs, fusion_figures, pair_figures, rolled, with_thresholds_from
from calibration.pans import pan_figures
from calibration.privacy import privacy_figures
from edge_app.inference.backend import Models, cpu_models
from edge_app.inference.bundle import open_bundle
from edge_app.procedure.mot import read_boxes
from edge_app.procedure.run import Run
from edge_app.qa.coco import read_coco
from edge_app.qa.detect import average_precision, detect_all
from edge_app.reid.scope.scope import ScopeSettings
from edge_app.training.thresholds import ThresholdRecipe
from edge_app.video.source import open_recording

RECIPE = Path(__file__).with_name("recipe.yaml")
SEEDS = 6


def quiet(*_: object) -> None:
    """No progress bar."""


def detector_figures(dev: Path, models: Models) -> dict[str, Any]:
    images = read_coco(dev / "boxes.json")
    return average_precision(images, detect_all(images, models, quiet))


def stitched(shared: Path, work: Path, seed: int) -> Path:
    folder = work / str(seed)
    if not (folder / "boxes.txt").exists():
        _tool(shared, "stitch_procedure.py", shared / "data/colon/dev/pairs-tinted", folder, "--seed", seed)
    return folder


def clips(shared: Path) -> list[Path]:
    return sorted((shared / "data/colon/dev/sequences").iterdir())


def identity_figures(shared: Path, procedures: list[Path], models: Models, given_boxes: bool) -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        files = []
        for number, folder in enumerate(procedures):
            (out := Path(scratch, str(number))).mkdir()
            boxes = read_boxes(folder / "boxes.txt") if given_boxes else None
            Run(open_recording(next(folder.glob("*.mp4"))), out, boxes).through(models, ScopeSettings(), quiet)
            files += [folder / "truth.txt", out / "tracks.txt"]
        return dict(json.loads(_tool(shared, "score_identity.py", "--all", *files)))


def _tool(shared: Path, name: str, *arguments: object) -> bytes:
    return subprocess.check_output([sys.executable, "-Wignore", shared / "tools" / name, *map(str, arguments)])


def main(shared: Path, work: Path, bundle: Path | None = None) -> None:
    """SHARED holds data/ and tools/. The stitched procedures are kept in WORK."""
    opened, dev = open_bundle(bundle), shared / "data/colon/dev"
    models, manifest = cpu_models(opened, "cpu"), opened.manifest
    sets = {name: compared(dev_pairs(dev, name), models) for name in SETS}
    recipe = ThresholdRecipe(**yaml.safe_load(RECIPE.read_text())["calibration"])
    from_video = with_thresholds_from(sets["video"], sets["neighbours"], manifest, recipe)
    figures: dict[str, Any] = {
        "cpu": {name: pair_figures(found, manifest) for name, found in sets.items()},
        "tinted_with_thresholds_from_video": pair_figures(sets["tinted"], from_video),
        "tinted_rolled": pair_figures(rolled(dev_pairs(dev, "tinted"), models), manifest),
        "fusion": {name: fusion_figures(sets[name], manifest) for name in ("tinted", "video")},
        "detector": detector_figures(dev, models),
        "pans": pan_figures(dev_pairs(dev, "neighbours"), models),
        "privacy": privacy_figures(models, shared),
    }
    for graph in ("tensorrt", "fp32"):
        other = cpu_models(opened, graph)
        figures[graph] = {name: pair_figures(compared(dev_pairs(dev, name), other), manifest) for name in SETS[1:]}
    videos = {"stitched": [stitched(shared, work, seed) for seed in range(SEEDS)], "clips": clips(shared)}
    for name, folders in videos.items():
        figures[f"{name}_with_boxes"] = identity_figures(shared, folders, models, given_boxes=True)
        figures[f"{name}_with_detector"] = identity_figures(shared, folders, models, given_boxes=False)
    rounded = json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), 4))
    print(json.dumps({"bundle": opened.hash, **rounded}, indent=1))


if __name__ == "__main__":
    typer.run(main)
