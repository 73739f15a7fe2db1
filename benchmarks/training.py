"""python -m benchmarks.training MINED: the loader's pace and memory, on a set as large as the published one."""

import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import typer

from edge_app.training.data.batches import Subjects
from edge_app.training.data.segments import read_segments
from edge_app.training.networks.encoder import EncoderRecipe, draw_batch

BATCHES, IN_A_PROCEDURE = 20, 10


def main(mined: Path) -> None:
    """MINED is a folder from `mine`. Its segments are linked over and over."""
    cv2.setNumThreads(1)
    sources = [path.parent.resolve() for path in mined.glob("*/*/segment.json")]
    for count in (1124, 11_240):
        with TemporaryDirectory() as folder:
            for number in range(count):
                (link := Path(folder, str(number // IN_A_PROCEDURE), str(number))).parent.mkdir(exist_ok=True)
                link.symlink_to(sources[number % len(sources)])
            start = time.perf_counter()
            subjects, read = Subjects(read_segments([Path(folder)]), 0.5), time.perf_counter()
            views = sum(len(draw_batch(subjects, EncoderRecipe(), np.random.default_rng(n))[0]) for n in range(BATCHES))
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
            pace = views / (time.perf_counter() - read)
            print(f"{count} segments: read in {read - start:.2f} s, {pace:.0f} views/s, {peak} MB")


if __name__ == "__main__":
    typer.run(main)
