"""Shows that `mine`, `train` and `calibrate` learn from video alone. Prints the AUC before and after, as JSON.

The videos are stitched from the training images, and the embedding is measured on the dev sets' other polyps.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import typer
from numpy.random import Generator

from calibration.pairs import compared, dev_pairs, fusion_figures
from edge_app.frames.frame import Image
from edge_app.inference.backend import cpu_models
from edge_app.inference.bundle import open_bundle
from edge_app.training.data.segments import BoxedStill, read_segments
from edge_app.video.output.writer import video_writer

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
SIZE, RATE = (448, 352), 10
VISIT_FRAMES, GAP_FRAMES = 12, 4


def visit(shots: list[BoxedStill], rng: Generator) -> Iterator[Image]:
    """The scope rolls and closes in on a polyp, through each of its real views in turn."""
    roll, zoom = rng.uniform(-3, 3), rng.uniform(0.01, 0.03)
    for frame in range(VISIT_FRAMES):
        shot = shots[frame * len(shots) // VISIT_FRAMES]
        image = cv2.resize(shot.still.image, SIZE)
        centre = np.divide(shot.box.centre, shot.still.image.shape[1::-1]) * SIZE
        yield cv2.warpAffine(image, cv2.getRotationMatrix2D(centre, roll * frame, 1 + zoom * frame), SIZE)
    yield from [np.zeros_like(image)] * GAP_FRAMES


def stitch(coco: Path, folder: Path, videos: int, polyps: int) -> Path:
    """`polyps` to a video. No label goes with them."""
    rng, segments = np.random.default_rng(0), [segment for segment in read_segments([coco]) if not segment.beside]
    folder.mkdir(parents=True)
    for number, chosen in enumerate(rng.permutation(len(segments))[: videos * polyps].reshape(videos, polyps)):
        with video_writer(folder / f"{number}.mp4", SIZE, RATE) as write:
            for frame, image in enumerate(image for index in chosen for image in visit(segments[index].shots(), rng)):
                write(image, frame / RATE)
    return folder


def main(shared: Path, work: Path, videos: int = 100, steps: int = 250) -> None:
    def polyp_reid(*arguments: object) -> None:
        subprocess.run(
            [Path(sys.executable).with_name("polyp-reid"), *map(str, arguments)], stdout=sys.stderr, check=True
        )

    stitched = stitch(shared / "data/colon/train/boxes.json", work / "videos", videos, polyps=8)
    polyp_reid("mine", stitched, "--out", work / "mined")
    # One step at no pace leaves the backbone as it is, and whitening shrunk that far leaves its features so.
    untrained = "encoder: {steps: 1, learning_rate: 1.0e-12}\nfusion: {steps: 1, learning_rate: 1.0e-12}\n"
    recipes = {
        "backbone": untrained + "whitening: {subjects: 400, shrinkage: 1.0e+6}",
        "trained": f"encoder: {{steps: {steps}, learning_rate: 7.0e-4}}\nwhitening: {{subjects: 800}}",
    }
    figures = {}
    for name, recipe in recipes.items():
        (path := work / f"{name}.yaml").write_text(recipe)
        polyp_reid("train", work / "mined", "--backbone", BACKBONE, "--recipe", path, "--out", work / name)
        polyp_reid("calibrate", work / name, "--out", bundle := work / f"{name}-bundle")
        models = cpu_models(open_bundle(bundle), "cpu")
        for kind in ("plain", "tinted"):
            found = compared(dev_pairs(shared / "data/colon/dev", kind), models)
            figures[f"{name}, {kind}"] = fusion_figures(found, models.bundle.manifest)["embedding_alone"]["auc"]
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    typer.run(main)
