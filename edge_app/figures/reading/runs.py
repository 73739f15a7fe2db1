"""ImageCLEF's run files, written and read."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from edge_app.common.errors import InputError, listed
from edge_app.common.files import read_text, write_whole
from edge_app.common.tables import number
from edge_app.figures.modalities import CODES
from edge_app.figures.reading.collection import figure_id
from edge_app.figures.reading.jats import read_xml
from edge_app.frames.box import Box

T = TypeVar("T")
COMPOUND, SINGLE = "COMP", "NOCOMP"


def write_verdicts(path: Path, verdicts: Iterable[tuple[str, str, float]]) -> None:
    write_whole(path, "".join(f"{id} {code} {confidence:.2f}\n" for id, code, confidence in verdicts))


def write_labels(path: Path, labels: Iterable[tuple[str, list[str]]]) -> None:
    write_whole(path, "".join(f"{','.join([id, *codes])}\n" for id, codes in labels))


def write_captions(path: Path, captions: Iterable[tuple[str, str]]) -> None:
    write_whole(path, "".join(f"{id}\t{caption}\n" for id, caption in captions))


def write_panels(path: Path, panels: dict[str, list[Box]]) -> None:
    root = Element("annotations")
    for id, boxes in panels.items():
        SubElement(annotation := SubElement(root, "annotation"), "filename").text = id
        for x0, y0, x1, y1 in boxes:
            panel = SubElement(annotation, "object")
            for x, y in ((x0, y0), (x1, y0), (x0, y1), (x1, y1)):
                SubElement(panel, "point", x=f"{x:.0f}", y=f"{y:.0f}")
    ElementTree.indent(root)
    write_whole(path, ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n")


def read_verdicts(path: Path, codes: list[str]) -> dict[str, str]:
    def verdict(line: str) -> tuple[str, str]:
        *id, code = line.split()  # an id may hold spaces
        if code.upper() not in codes:
            number(code)
            *id, code = id
        return " ".join(id), codes[codes.index(code.upper())]

    return _read_lines(path, verdict, f"id {codes[0]} 0.97")


def read_labels(path: Path) -> dict[str, set[str]]:
    def labels(line: str) -> tuple[str, set[str]]:
        cells, codes = line.rstrip(", \t").split(","), set()
        # An id may hold commas, but does not end in what looks like a class.
        while len(cells) > 1 and re.fullmatch(r"[DG][A-Z3]{3}", cells[-1].strip().upper()):
            codes.add(CODES[CODES.index(cells.pop().strip().upper())])
        if not codes and any(word in CODES for word in re.split(r"[\s,;]+", line)[1:]):  # parted some other way
            raise ValueError(line)
        return ",".join(cells), codes

    return _read_lines(path, labels, "id,DRCT,DRMR")


def read_captions(path: Path) -> dict[str, str]:
    def caption(line: str) -> tuple[str, str]:
        id, text = line.split("\t", 1)
        return id, text.strip()

    return _read_lines(path, caption, "id, a tab, the caption")


def read_panels(path: Path) -> dict[str, list[Box]]:
    found = []
    for annotation in read_xml(path).iter("annotation"):
        id, boxes = scored_id(annotation.findtext("filename", "")), []
        for panel in annotation.iter("object"):
            try:
                xs, ys = ([number(point.attrib[axis]) for point in panel.iter("point")] for axis in "xy")
                boxes.append(Box(min(xs), min(ys), max(xs), max(ys)))
            except (KeyError, ValueError) as error:
                raise InputError(f"{path}: an object of '{id}' needs points with numbers for x and y.") from error
        found.append((id, boxes))
    return by_id(found, path)


def scored_id(name: str) -> str:
    """Runs and tables give ids or file names, and the id of a converted g1.tif.jpg looks like a file name."""
    return figure_id(figure_id(name))


def by_id(entries: list[tuple[str, T]], path: Path) -> dict[str, T]:
    found: dict[str, T] = {}
    for id, entry in entries:
        if not id or id in found:
            raise InputError(f"{path} has '{id}' twice. Remove one." if id else f"{path} has an entry without an id.")
        found[id] = entry
    if not found:
        raise InputError(f"{path} lists no figure.")
    return found


def _read_lines(path: Path, parse: Callable[[str], tuple[str, T]], example: str) -> dict[str, T]:
    entries, problems = [], []
    for place, line in enumerate(read_text(path).split("\n"), 1):
        try:
            entries += [parse(line)] if line.strip() else []
        except ValueError:
            problems.append(f"line {place}: {line[:80]}")
    if problems:
        raise InputError(f"These lines of {path} are not like '{example}':{listed(problems)}")
    return by_id([(scored_id(id), entry) for id, entry in entries], path)
