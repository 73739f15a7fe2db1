"""What a figure shows: one panel or several, and of which modalities."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax

from edge_app.figures.heads import load_head
from edge_app.figures.modalities import CODES, compound_hint, modality_hints
from edge_app.figures.reading.collection import Figure
from edge_app.figures.reading.runs import COMPOUND, SINGLE
from edge_app.figures.recognising.backbone import Backbone
from edge_app.figures.splitting.splitter import Split, split, trimmed
from edge_app.frames.box import Box
from edge_app.frames.frame import Image

Pictures = Iterable[tuple[Figure, Image]]
LIKELY = 0.5
SURELY_COMPOUND = 0.75  # a logit. It is the lowest that cuts under 5% of single figures in cross-validation


class Recogniser:
    def __init__(self, heads: Path | None, backbone: str | None) -> None:
        self._cuts, compound, modality = (load_head(heads, name) for name in ("cuts", "compound", "modality"))
        self._backbone = Backbone(backbone)
        self._compound, self._modality = self._backbone.check(compound), self._backbone.check(modality)

    def detect(self, pictures: Pictures) -> Iterator[tuple[str, str, float]]:
        seen = (((figure, split(image, self._cuts)), image) for figure, image in pictures)
        for (figure, found), features in self._backbone.described(seen):
            logit = self._compound_logit(figure, found, features)
            yield figure.id, COMPOUND if logit > 0 else SINGLE, float(expit(abs(logit)))

    def classify(self, pictures: Pictures) -> Iterator[tuple[str, str, float]]:
        for figure, features in self._backbone.described(pictures):
            chances = self._chances(features, figure.caption)
            yield figure.id, CODES[chances.argmax()], float(chances.max())

    def labels(self, pictures: Pictures) -> Iterator[tuple[str, list[str]]]:
        for figure, image in pictures:
            chances = self.panel_chances(figure, image, split(image, self._cuts).panels).max(0)  # it is compound
            # A doubtful panel is more often like its neighbours than something else.
            yield figure.id, [CODES[place] for place in np.flatnonzero(chances >= min(LIKELY, chances.max()))]

    def panels(self, figure: Figure, image: Image) -> list[Box]:
        """Returns a figure's panels. Gels and tables have gutters too, so it is cut only if it looks compound."""
        found = split(image, self._cuts)
        if len(found.panels) == 1:
            return found.panels
        if self._compound_logit(figure, found, self._backbone.describe([image])[0]) > SURELY_COMPOUND:
            return found.panels
        return [trimmed(image, Box(0, 0, image.shape[1], image.shape[0]))]

    def panel_chances(self, figure: Figure, image: Image, panels: list[Box]) -> np.ndarray:
        """Returns a row for each panel, with the chance of each class."""
        return self._chances(self._backbone.describe(image[panel.slices()] for panel in panels), figure.caption)

    def _compound_logit(self, figure: Figure, found: Split, features: np.ndarray) -> float:
        return self._compound(np.append(features, split_evidence(found))).item() + compound_hint(figure.caption)

    def _chances(self, features: np.ndarray, caption: str) -> np.ndarray:
        return softmax(self._modality(features) + modality_hints(caption), -1)


def split_evidence(found: Split) -> list[float]:
    return [float(np.clip(found.first_cut, -6, 6)), float(len(found.panels) > 2)]
