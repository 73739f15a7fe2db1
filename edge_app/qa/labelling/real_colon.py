"""Turns the public REAL-Colon layout into labelled pairs, and truth for whole procedures."""

import os
import random
from collections.abc import Iterator
from itertools import combinations, groupby
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from edge_app.common.errors import InputError, listed
from edge_app.common.files import write_whole
from edge_app.common.progress import Progress
from edge_app.common.tables import number, read_table, write_table
from edge_app.frames.box import Box
from edge_app.inference.bundle import SLOTS
from edge_app.procedure.mot import MotRow, mot_line
from edge_app.qa.identities import visits
from edge_app.qa.pairs.pair_set import PAIR_COLUMNS, VIEW_COLUMNS
from edge_app.video.folder import FrameFolder

MOST_PAIRS = 10  # of one polyp, or of the same two, so that a long procedure does not outvote the rest


class Visit(NamedTuple):
    name: str
    procedure: str
    polyp: int
    views: list[tuple[Path, Box]]


def import_real_colon(folder: Path, out: Path, progress: Progress) -> dict[str, int]:
    procedures = sorted(path.name.removesuffix("_frames") for path in folder.glob("*_frames") if path.is_dir())
    if not procedures:
        raise InputError(
            f"{folder} holds no folder like 001-001_frames. Give the folder that REAL-Colon was unpacked in."
        )
    rates = {
        row.cells["unique_video_name"]: row.cells["fps"]
        for row in read_table(folder / "video_info.csv", ("unique_video_name", "fps"))
    }
    found, truths, problems = [], {}, list[str]()
    for done, name in enumerate(procedures, 1):
        try:
            rate = number(rates.get(name, ""))
        except ValueError:
            problems.append(f"video_info.csv gives no fps for {name}")
            continue
        frames = FrameFolder(folder / f"{name}_frames").files
        stretches = list(enumerate(visits(list(_boxes(folder, name, frames, problems)), rate), 1))
        truths[name] = rate, sorted(row._replace(visit=visit) for visit, rows in stretches for row in rows)
        for visit, rows in stretches:
            chosen = [
                rows[place] for place in np.unique(np.linspace(0, len(rows) - 1, SLOTS + 2)[1:-1].round().astype(int))
            ]
            found.append(
                Visit(f"{name}_visit{visit}", name, rows[0].id, [(frames[row.frame - 1], row.box) for row in chosen])
            )
        progress(done, len(procedures))
    if problems:
        raise InputError(f"Correct these in {folder}:{listed(problems)}")

    def relative(path: Path) -> str:
        return os.path.relpath(path.resolve(), out.resolve())

    (out / "truth").mkdir(mode=0o750)
    for name, (_, rows) in truths.items():
        write_whole(out / f"truth/{name}.txt", "".join(map(mot_line, rows)))
    cases = [(f"truth/{name}.txt", relative(folder / f"{name}_frames"), rate) for name, (rate, _) in truths.items()]
    write_table(out / "procedures.csv", ("truth", "source", "fps"), cases)
    write_table(
        out / "segments.csv",
        VIEW_COLUMNS,
        [(v.name, relative(path), None, *box) for v in found for path, box in v.views],
    )
    pairs = _pairs(found)
    pair_rows = [
        (a.name, b.name, int((a.procedure, a.polyp) == (b.procedure, b.polyp)), a.procedure, b.procedure)
        for a, b in pairs
    ]
    write_table(out / "pairs.csv", (*PAIR_COLUMNS, "procedure_b"), pair_rows)
    return {"procedures": len(truths), "segments": len(found), "pairs": len(pairs)}


def _boxes(folder: Path, name: str, frames: list[Path], problems: list[str]) -> Iterator[MotRow]:
    def moment(path: Path) -> str:
        return path.stem.rpartition("_")[2].removesuffix(".0")

    notes = {moment(path): path for path in folder.glob(f"{name}_annotation*/[!.]*.xml")}
    if missing := [path.name for path in frames if moment(path) not in notes]:
        problems.append(f"{name}: {len(missing)} frames have no annotation, such as {missing[0]}")
    if missing := sorted(notes.keys() - set(map(moment, frames))):
        problems.append(f"{name}: {len(missing)} annotations have no frame, such as {notes[missing[0]].name}")
    for place, frame in enumerate(frames, 1):
        try:
            for lesion in ElementTree.parse(path).iterfind("object") if (path := notes.get(moment(frame))) else ():
                box = Box(*(number(lesion.findtext(f"bndbox/{side}", "")) for side in ("xmin", "ymin", "xmax", "ymax")))
                if min(box.width, box.height) < 1:
                    raise ValueError
                yield MotRow(place, int(lesion.findtext("unique_id", "").rpartition("_")[2]), box, 1.0)
        except (ElementTree.ParseError, LookupError, ValueError):
            problems.append(f"{path} is damaged, or has an object without a box or a unique_id")


def _pairs(found: list[Visit]) -> list[tuple[Visit, Visit]]:
    """Chooses the pairs.

    Different polyps come from one procedure wherever they can. Others only fill up to as many as the same pairs.
    """
    rng, same, different = random.Random(0), list[tuple[Visit, Visit]](), list[tuple[Visit, Visit]]()
    for _, procedure in groupby(found, lambda visit: visit.procedure):
        by_polyps: dict[frozenset[int], list[tuple[Visit, Visit]]] = {}
        for a, b in combinations(procedure, 2):
            by_polyps.setdefault(frozenset((a.polyp, b.polyp)), []).append((a, b))
        for polyps, pairs in by_polyps.items():
            (same if len(polyps) == 1 else different).extend(rng.sample(pairs, min(len(pairs), MOST_PAIRS)))
    lacking = max(len(same) - len(different), 0)
    across = [(a, b) for a, b in combinations(found, 2) if a.procedure != b.procedure] if lacking else []
    return same + different + rng.sample(across, min(lacking, len(across)))
