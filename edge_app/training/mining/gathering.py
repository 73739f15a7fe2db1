"""Whatever `qa label` is given, as procedures' sightings. Videos are mined for them."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from edge_app.common.errors import InputError
from edge_app.common.progress import Progress
from edge_app.frames.host import read_image
from edge_app.inference.bundle import SLOTS
from edge_app.qa.labelling.sightings import BoxedJpeg, RecordedProcedure, ShownSighting, from_record
from edge_app.training.data.segments import SEGMENT, mined_folders, read_mined
from edge_app.training.mining.mine import INDEX, RECORD, Mine, content_name, recordings_in


def gather(
    sources: Sequence[Path], mine: Mine, progress: Progress, skip: Callable[[str], None]
) -> list[RecordedProcedure]:
    """Returns each procedure's sightings.

    A copy of a file counts once, or its polyps would be paired with themselves as different.
    """
    mined = [source for source in sources if (source / INDEX).is_file()]
    files = [file for source in sources if source not in mined for file in recordings_in(source, skip)]
    if not (files or mined):
        raise InputError(f"{sources[0]} holds no video and no record. Give the folder that holds them.")
    found: dict[str, RecordedProcedure] = {}
    for record in (file for file in files if file.suffix.lower() == RECORD):
        try:
            found[content_name(record)] = from_record(record)
        except InputError as error:
            if record in sources:
                raise
            skip(str(error))
    scratch = Path(mkdtemp(dir=mine.out, prefix="."))
    try:
        if videos := [file for file in files if file.suffix.lower() != RECORD]:
            replace(mine, out=scratch).through(videos, None, progress, skip)
        for procedure in (folder for parent in (*mined, scratch) for folder in mined_folders(parent)):
            if procedure.name not in found:
                found[procedure.name] = _from_mined(procedure)
    finally:
        shutil.rmtree(scratch)
    return list(found.values())


def _from_mined(procedure: Path) -> RecordedProcedure:
    sightings = {}
    for id, folder in enumerate((one for one in mined_folders(procedure) if (one / SEGMENT).is_file()), 1):
        segment = read_mined(folder)
        places = np.unique(np.linspace(0, len(segment.views) - 1, SLOTS).round().astype(int)).tolist()
        pictures = [
            BoxedJpeg((folder / f"{place}.jpg").read_bytes(), segment.views[place].boxes[0]) for place in places
        ]
        width = read_image(folder / "0.jpg").shape[1]
        size = float(np.median([picture.box.long_side for picture in pictures])) / width
        sightings[id] = ShownSighting(pictures, segment.polyp, size if segment.whole_pictures else None)
    return RecordedProcedure(sightings, {})
