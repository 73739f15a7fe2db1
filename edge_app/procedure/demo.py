"""The phantom procedure, as a recording."""

from pathlib import Path

from edge_app.video.output.writer import video_writer
from edge_app.video.phantom import RATE, SCREEN, Phantom


def record_phantom(path: Path, seed: int = 0) -> None:
    with video_writer(path, SCREEN, RATE) as write:
        for index, (screen, _) in enumerate(Phantom(seed).frames()):
            write(screen, index / RATE)
