"""`figures train`: the three heads, from the training rows of a labelled folder."""

import logging
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from edge_app.common.errors import InputError
from edge_app.common.tables import Row, read_table
from edge_app.figures.heads import Head
from edge_app.figures.reading import truth
from edge_app.figures.reading.collection import for_training, listed_figure
from edge_app.figures.reading.images import read_figure, shrunk
from edge_app.figures.reading.runs import COMPOUND
from edge_app.figures.recognising.backbone import Backbone
from edge_app.figures.recognising.recogniser import split_evidence
from edge_app.figures.splitting.sheet import LONG_SIDE
from edge_app.figures.splitting.splitter import split, trimmed
from edge_app.figures.training.compose import Compound, compose, printed
from edge_app.figures.training.cuts import cut_examples, fit_cuts
from edge_app.figures.training.linear import fit_compound, fit_modality
from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.frames.host import decode_image, encode_image

log = logging.getLogger(__name__)
REPRINTS = 5  # of each real compound figure
MADE_UP, MADE_UP_WHOLE = 1.5, 0.3  # compound figures for each single one: to learn cuts from, and to describe
FAVOURED = ("DRCT", "DRMR", "DRXR", "DRUS", "DRAN", "DVEN", "GFIG")  # are made into compounds three times as often


class _Data(NamedTuple):
    singles: dict[str, tuple[Image, str]]  # by id, with its class
    judged: dict[str, tuple[Image, bool]]  # with whether it is compound
    compounds: dict[str, tuple[Compound, list[str | None]]]  # with its panels' classes


def train(folder: Path, backbone_name: str | None, report: Callable[[str], None], out: Path) -> None:
    data = _read(folder, report)
    if len({code for _, code in data.singles.values()}) < 2:
        raise InputError(f"{folder / 'modality/labels.csv'} needs readable training images of at least two classes.")
    backbone = Backbone(backbone_name)
    groups: dict[str, list[Image]] = {}
    for image, code in data.singles.values():
        groups.setdefault(code, []).append(image)
    pictures = [group for code, group in groups.items() for _ in range(3 if code in FAVOURED else 1)]
    log.info("Learning cuts")
    cuts = _learn_cuts(data, pictures, np.random.default_rng(0))
    log.info("Learning modalities")
    singles = dict(backbone.described((id, image) for id, (image, _) in data.singles.items()))
    modality = _learn_modality(data, singles, backbone)
    log.info("Learning compound figures")
    compound = _learn_compound(data, singles, _made_up(pictures, len(singles)), backbone, cuts)
    cuts.save(out, "cuts")
    for name, head in (("modality", modality), ("compound", compound)):
        Head(head.layers, backbone.fingerprint).save(out, name)


def _learn_modality(data: _Data, singles: dict[str, np.ndarray], backbone: Backbone) -> Head:
    panels = (
        ((code, len(codes) ** -0.5), figure.image[drawn.slices()])  # one figure's panels are much alike
        for figure, codes in data.compounds.values()
        for panel, code in zip(figure.panels, codes, strict=True)
        if code and (drawn := trimmed(figure.image, panel)).area
    )
    examples = [(singles[id], code, 1.0) for id, (_, code) in data.singles.items()]
    examples += [(features, *label) for label, features in backbone.described(panels)]
    return fit_modality(*(np.array(column) for column in zip(*examples, strict=True)))


def _made_up(pictures: list[list[Image]], singles: int) -> Iterator[Image]:
    """Yields made-up compound figures, as coarse as the single ones, or their sharpness would give them away."""
    rng, side = np.random.default_rng(1), int(np.median([max(image.shape) for group in pictures for image in group]))
    for _ in range(max(round(MADE_UP_WHOLE * singles), 4)):
        yield decode_image(encode_image(shrunk(compose(pictures, rng).image, side), quality=80))


def _learn_compound(
    data: _Data, singles: dict[str, np.ndarray], made_up: Iterator[Image], backbone: Backbone, cuts: Head
) -> Head:
    """Figures that were judged count most. The splitter has learnt from all the others, and does too well on them."""
    figures = [(image, is_compound, True) for image, is_compound in data.judged.values()]
    figures += [(figure.image, True, False) for id, (figure, _) in data.compounds.items() if id not in data.judged]
    figures += [(image, True, False) for image in made_up]
    rest = [id for id in singles if id not in data.judged]
    features = np.vstack([backbone.describe(image for image, *_ in figures), *(singles[id] for id in rest)])
    figures += [(data.singles[id][0], False, False) for id in rest]
    evidence = np.array([split_evidence(split(image, cuts)) for image, *_ in figures])
    return fit_compound(features, evidence, *np.array([labels for _, *labels in figures]).T)


def _learn_cuts(data: _Data, pictures: list[list[Image]], rng: Generator) -> Head:
    def figures() -> Iterator[tuple[Compound, float]]:
        for figure, _ in data.compounds.values():
            yield from ((copy, 1.5) for copy in (figure, *(printed(figure, rng) for _ in range(REPRINTS))))
        for image, _ in data.singles.values():
            yield printed(Compound(image, [Box(0, 0, image.shape[1], image.shape[0])]), rng), 1.0
        for _ in range(round(MADE_UP * len(data.singles))):
            yield compose(pictures, rng), 1.0

    taught = [
        (row, right, weight * worth) for figure, worth in figures() for row, right, weight in cut_examples(figure, rng)
    ]
    return fit_cuts(*(np.array(column, np.float32) for column in zip(*taught, strict=True)))


def _read(folder: Path, report: Callable[[str], None]) -> _Data:
    def images(table: Path, *columns: str) -> Iterator[tuple[Row, Image]]:
        for row in for_training(read_table(table, ("file", *columns))):
            try:
                yield row, read_figure(listed_figure(table, row).path)
            except InputError as error:
                report(str(error))

    data, table = _Data({}, {}, {}), folder / "modality/labels.csv"
    for row, image in images(table, "class"):
        data.singles[_key(row, data.singles)] = (
            shrunk(image, LONG_SIDE),
            truth.cell(table, row, "class", truth.modality),
        )
    if (table := folder / "compound-or-single/labels.csv").exists():
        for row, image in images(table, "label"):
            is_compound = truth.cell(table, row, "label", truth.kind) == COMPOUND
            data.judged[_key(row, data.judged)] = shrunk(image, LONG_SIDE), is_compound
    if (table := folder / "panels/figures.csv").exists():
        known = truth.read_true_panels(table.with_name("panels.csv"))
        for row, image in images(table):
            if panels := known.get(truth.row_id(row)):
                small = shrunk(image, 2 * LONG_SIDE)
                boxes = [Box(*(side * len(small) / len(image) for side in panel.box)) for panel in panels]
                data.compounds[truth.row_id(row)] = Compound(small, boxes), [panel.modality for panel in panels]
    return data


def _key(row: Row, taken: Container[str]) -> str:
    """Returns the id by which tables share a figure, or else its path: class folders may each have a 1.jpg."""
    return row.cells["file"] if truth.row_id(row) in taken else truth.row_id(row)
