"""A bundle's figures on the dev sets' pairs, by the tower's own code."""

import math
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import cv2
import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.host import encode_image, read_image
from edge_app.inference.backend import Models
from edge_app.inference.bundle import Manifest
from edge_app.qa.pairs.analysis import Analysis
from edge_app.qa.pairs.check import ablations
from edge_app.qa.pairs.embed import Embedded, embed_segments
from edge_app.qa.pairs.pair_set import Pair, PairSet, read_pair_set
from edge_app.qa.pairs.scores import decided, evidence_for
from edge_app.qa.pairs.segments import GivenView
from edge_app.reid.matching.compare import Evidence
from edge_app.training.thresholds import ThresholdRecipe, set_thresholds

SETS = ("plain", "tinted", "video", "lookalikes", "neighbours")


class Compared(NamedTuple):
    pairs: list[Pair]
    embedded: Embedded
    evidence: list[Evidence | None]

    def analysis(self, manifest: Manifest) -> Analysis:
        return Analysis(self.pairs, decided(self.evidence, manifest))

    def different(self) -> list[Evidence]:
        return [found for pair, found in zip(self.pairs, self.evidence, strict=True) if found and pair.label == 0]


def dev_pairs(dev: Path, name: str) -> PairSet:
    return read_pair_set(dev / f"pairs-{name}/pairs.csv")


def compared(pair_set: PairSet, models: Models) -> Compared:
    embedded = embed_segments(pair_set, models, lambda *_: None, fp32_too=False)
    return Compared(pair_set.pairs, embedded, evidence_for(pair_set.pairs, embedded, models.bundle))


def pair_figures(found: Compared, manifest: Manifest) -> dict[str, Any]:
    """The AUC with its interval, and for each label how many pairs got each decision."""
    analysis = found.analysis(manifest)
    auc, confusion = analysis.auc(analysis.ranking), analysis.confusion()
    counts = {
        label: {decision: cell["pairs"] for decision, cell in confusion[label].items()}
        for label in ("labelled_same", "labelled_different")
    }
    return {"auc": auc["value"], "auc_interval": [auc["low"], auc["high"]], **counts}


def with_thresholds_from(
    fitted: Compared, neighbours: Compared, manifest: Manifest, recipe: ThresholdRecipe
) -> Manifest:
    """As `calibrate` would set them from that set and the neighbours."""
    thresholds, scores = set_thresholds(fitted.different() + neighbours.different(), neighbours.different(), recipe)
    return manifest.model_copy(update={"thresholds": thresholds, "scores": scores})


def fusion_figures(found: Compared, manifest: Manifest) -> dict[str, Any]:
    """Each other way's AUC, and the lead over it with its interval."""
    leads = ablations(found.pairs, found.embedded, found.analysis(manifest))
    return {name: {"auc": way["auc"]["value"], "lead": list(way["auc_lead"].values())} for name, way in leads.items()}


def rolled(pair_set: PairSet, models: Models) -> Compared:
    """With the scope rolled by another angle for each segment."""
    rng = np.random.default_rng(0)
    angles: defaultdict[str, float] = defaultdict(lambda: rng.uniform(0, 360))
    with TemporaryDirectory() as folder:
        views = [source for source in pair_set.sources if isinstance(source, GivenView)]
        pair_set.sources = [_turned(v, angles[v.segment], Path(folder, f"{n}.jpg")) for n, v in enumerate(views)]
        return compared(pair_set, models)


def _turned(view: GivenView, degrees: float, path: Path) -> GivenView:
    image = read_image(view.path)
    size = image.shape[1::-1]
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    canvas = round(size[0] * cos + size[1] * sin), round(size[0] * sin + size[1] * cos)
    turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), degrees, 1)
    turn[:, 2] += np.subtract(canvas, size) / 2
    path.write_bytes(encode_image(cv2.warpAffine(image, turn, canvas), quality=97))
    # The box of the ellipse in it: polyps are round, and turning the corners would inflate it.
    x, y = (turn @ (*view.box.centre, 1)).tolist()
    width, height = view.box.width, view.box.height
    box = Box.around(x, y, math.hypot(width * cos, height * sin), math.hypot(width * sin, height * cos))
    return view._replace(path=path, box=box)
