"""Training segments: the views of one tracklet, from a folder that `mine` wrote or from a COCO file."""

import hashlib
import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field, ValidationError
from scipy.cluster.hierarchy import DisjointSet

from edge_app.common.errors import InputError, explain
from edge_app.common.files import read_text
from edge_app.frames.box import Box
from edge_app.qa.coco import read_coco
from edge_app.training.data.stills import Still, still_of

SEGMENT = "segment.json"


class MinedView(BaseModel):
    """One view of a mined segment. Its picture is the JPEG file that is named after its place in the list."""

    time: float
    boxes: Annotated[list[Box], Field(min_length=1)]  # the segment's polyp, then any others in the picture


class MinedSegment(BaseModel):
    polyp: int | None  # the number that the core gave it: model-labelled
    whole_pictures: bool = False  # and not a record's close-ups
    beside: list[int]  # the segments that were in view with it
    views: Annotated[list[MinedView], Field(min_length=1)]  # in order of time


class BoxedStill(NamedTuple):
    still: Still
    box: Box
    time: float = 0.0


@dataclass(frozen=True, slots=True, eq=False)
class Segment:
    procedure: str
    name: str
    polyp: str | int | None
    beside: tuple[str, ...]
    source: (
        str | list[BoxedStill]
    )  # a mined segment's folder is read each time, so that memory does not grow with the set

    def shots(self) -> list[BoxedStill]:
        if not isinstance(self.source, str):
            return self.source
        return [
            BoxedStill(Still(Path(self.source, f"{place}.jpg"), view.boxes), view.boxes[0], view.time)
            for place, view in enumerate(read_mined(Path(self.source)).views)
        ]

    def differs_from(self, other: "Segment") -> bool:
        """Returns whether the other segment shows another polyp.

        Most tracklets of one procedure are returns, so doubt means no.
        """
        if self.procedure != other.procedure or other.name in self.beside:
            return True
        return None not in (self.polyp, other.polyp) and self.polyp != other.polyp


class Labelled(NamedTuple):
    still: Still
    procedure: str
    polyps: list[str]  # for each box. Those that the file does not name are named after their place


def read_segments(sources: Iterable[Path]) -> list[Segment]:
    """Reads the segments of all sources. A procedure that two sources hold counts once."""
    segments: dict[tuple[str, str], Segment] = {}
    for source in sources:
        found = list(_mined(source) if source.is_dir() else _labelled(source))
        if not found:
            raise InputError(f"{source} holds no polyp. Give a folder that 'polyp-reid mine' wrote, or a COCO file.")
        segments |= {(segment.procedure, segment.name): segment for segment in found}
    return list(segments.values())


def held_out(procedures: Iterable[str], share: float) -> set[str]:
    """Returns the procedures to hold out, which are the same for every seed.

    They go whole, because two tracklets of one may be the same polyp.
    """
    names = sorted(set(procedures), key=lambda name: hashlib.sha256(name.encode()).digest())
    return set(names[: math.ceil(share * len(names))])


def read_mined(folder: Path) -> MinedSegment:
    try:
        return MinedSegment.model_validate_json(read_text(folder / SEGMENT))
    except ValidationError as error:
        raise InputError(f"{folder / SEGMENT} is damaged. Delete its folder.{explain(error)}") from error


def mined_folders(parent: Path) -> list[Path]:
    """Returns a mined folder's procedures, or a procedure's segments. Hidden ones are unfinished, and are left out."""
    folders = (path for path in parent.iterdir() if path.is_dir() and not path.name.startswith("."))
    return sorted(folders, key=lambda path: (len(path.name), path.name))


def _mined(source: Path) -> Iterator[Segment]:
    for procedure in mined_folders(source):
        for folder in mined_folders(procedure):
            if (folder / SEGMENT).is_file():
                mined = read_mined(folder)
                beside = tuple(map(str, mined.beside))
                yield Segment(sys.intern(procedure.name), folder.name, mined.polyp, beside, str(folder))


@cache
def read_labelled(coco: Path) -> list[Labelled]:
    """Images that share a polyp or a named procedure are of one procedure. Any other is one of its own."""
    found, joined = [], DisjointSet()
    for image in read_coco(coco):
        still = still_of(image.read(), [annotation.box for annotation in image.annotations])
        own = hashlib.sha256(image.path.read_bytes()).hexdigest()[:16]
        procedure = [] if image.procedure is None else [f"procedure {image.procedure}"]
        polyps = [
            f"{own} {place}" if annotation.polyp is None else " ".join(["polyp", *procedure, str(annotation.polyp)])
            for place, annotation in enumerate(image.annotations)
        ]
        for name in (own, *procedure, *polyps):
            joined.add(name)
            joined.merge(own, name)
        found.append(Labelled(still, own, polyps))
    return [image._replace(procedure=joined[image.procedure]) for image in found]


def _labelled(coco: Path) -> Iterator[Segment]:
    shots: defaultdict[tuple[str, str], list[BoxedStill]] = defaultdict(list)
    beside: defaultdict[str, set[str]] = defaultdict(set)
    for still, procedure, polyps in read_labelled(coco):
        for name, box in zip(polyps, still.boxes, strict=True):
            if box.area:
                shots[procedure, name].append(BoxedStill(still, box, time=len(shots[procedure, name])))
                beside[name].update(set(polyps) - {name})
    for (procedure, name), found in shots.items():
        yield Segment(procedure, name, name if name.startswith("polyp") else None, tuple(sorted(beside[name])), found)
