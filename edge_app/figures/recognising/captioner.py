"""Captions an image with the words of a like one, from a collection that the user supplies."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs

from edge_app.common.errors import InputError
from edge_app.common.tables import read_table
from edge_app.figures.reading.collection import Figure, for_training, listed_figure
from edge_app.figures.reading.images import read_figure
from edge_app.figures.recognising.backbone import Backbone
from edge_app.figures.recognising.consensus import Consensus
from edge_app.figures.recognising.recogniser import Pictures
from edge_app.frames.frame import Image

SMALL_BACKBONE = "facebook/dinov2-small"  # a whole collection has to be described, which this does four times as fast


class Borrowed(NamedTuple):
    id: str
    caption: str
    taken_from: str
    likeness: float


class Captioner:
    def __init__(self, table: Path, backbone: str | None, report: Callable[[str], None]) -> None:
        """Rows that the table sets aside for testing are left out, or an image would be given its own caption."""
        rows = for_training(read_table(table, ("file", "caption")))
        listed = [figure for row in rows if (figure := listed_figure(table, row)).caption]
        self._backbone = Backbone(backbone or SMALL_BACKBONE)
        known = dict(self._described(listed, report))
        if not known:
            raise InputError(f"{table} lists no image that has a caption, can be read and is not a test image.")
        self._figures, features = list(known), np.stack(list(known.values())).astype(np.float32)
        # Among scans, what they all share would swamp what differs. A few images say too little about that.
        few = 20 / (20 + len(features))
        self._mean, self._spread = features.mean(0) * (1 - few), features.std(0) + few * features.std()
        self._index = self._unit(features)
        self._consensus = Consensus([figure.caption for figure in self._figures])

    def caption(self, pictures: Pictures) -> Iterator[Borrowed]:
        for figure, features in self._backbone.described(pictures):
            likeness = self._index @ self._unit(features)
            chosen = self._consensus.choice(likeness)
            source = self._figures[chosen]
            yield Borrowed(figure.id, source.caption, source.name, round(float(likeness[chosen]), 3))

    def _unit(self, features: np.ndarray) -> np.ndarray:
        scaled = (features - self._mean) / self._spread
        return scaled / np.linalg.norm(scaled, axis=-1, keepdims=True)

    def _described(self, figures: list[Figure], report: Callable[[str], None]) -> Iterator[tuple[Figure, np.ndarray]]:
        """Features are cached by the image's bytes and the backbone, so only a first run pays for the collection."""
        folder = platformdirs.user_cache_path("polyp-reid") / "figures"
        folder /= hashlib.sha256(self._backbone.fingerprint.tobytes()).hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        cached: dict[Figure, np.ndarray] = {}

        def missing() -> Iterator[tuple[tuple[Figure, Path], Image]]:
            for figure in figures:
                try:
                    path = folder / f"{hashlib.sha256(figure.path.read_bytes()).hexdigest()}.npy"
                    with suppress(OSError, ValueError, EOFError):
                        cached[figure] = np.load(path)
                    if figure not in cached:
                        yield (figure, path), read_figure(figure.path)
                except OSError as error:
                    report(f"Cannot read {figure.path}: {error.strerror}.")
                except InputError as error:
                    report(str(error))

        for (figure, path), features in self._backbone.described(missing()):
            cached[figure] = features.astype(np.float16)
            np.save(path, cached[figure])
        yield from ((figure, cached[figure]) for figure in figures if figure in cached)
