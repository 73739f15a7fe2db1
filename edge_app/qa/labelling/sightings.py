"""A procedure's sightings as a rater sees them, and those that a record holds."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from edge_app.frames.box import Box
from edge_app.record.store import Record, read_record
from edge_app.reid.gallery.events import Matched, Sighted
from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.tracking.collector import PORTRAIT_SIZE, STORED_CONTEXT, STORED_SIZE

CLOSE_UP = Box(0, 0, *STORED_SIZE).square(1 / STORED_CONTEXT)  # where the polyp is in a stored view
MOST_PORTRAITS = 3


class BoxedJpeg(NamedTuple):
    jpeg: bytes
    box: Box


class ShownSighting(NamedTuple):
    pictures: list[BoxedJpeg]
    polyp: int | None  # the number that the device gave it: model-labelled, and never shown to a rater
    size: float | None  # as a share of the scope picture's width


class RecordedProcedure(NamedTuple):
    """One procedure."""

    sightings: dict[int, ShownSighting]
    staff_said: dict[tuple[int, int], bool]  # whether two sightings are one polyp
    code: str | None = None
    neighbours: tuple[str, ...] = ()  # the codes of records that may be of the same patient


def from_record(path: Path) -> RecordedProcedure:
    record = read_record(path)
    gallery, about = Gallery(record.events), record.about
    portraits: defaultdict[int, dict[int, Box]] = defaultdict(dict)
    for event in record.events:
        if isinstance(event, Sighted) and event.portrait and event.portrait_box:
            portraits[event.sighting][event.portrait] = event.portrait_box.carried(
                Box(0, 0, 1, 1), Box(0, 0, *PORTRAIT_SIZE)
            )
    sightings = {}
    for id, sighting in gallery.sightings.items():
        boxes = dict(list(portraits[id].items())[::-1][:MOST_PORTRAITS]) | dict.fromkeys(
            sighting.latest.views, CLOSE_UP
        )
        pictures = [BoxedJpeg(record.views[view], box) for view, box in boxes.items() if view in record.views]
        if pictures and not sighting.reminder and gallery.status(sighting.polyp) != "dismissed":
            sightings[id] = ShownSighting(pictures, sighting.polyp, sighting.latest.size)
    said = {pair: same for pair, same in _staff_said(record, gallery).items() if set(pair) <= sightings.keys()}
    return RecordedProcedure(
        sightings, said, about.record, tuple(filter(None, (about.earlier_record, about.later_record)))
    )


def _staff_said(record: Record, gallery: Gallery) -> dict[tuple[int, int], bool]:
    """Returns the pairs that staff have labelled by pressing `same` or `reject`, where that press still stands."""
    last_match = {event.sighting: event for event in record.events if isinstance(event, Matched)}
    said = {}
    for id, sighting in gallery.sightings.items():
        if sighting.match and sighting.match.by_staff:
            said[sighting.match.earlier, id] = True
        elif sighting.rejected and id in last_match:
            earlier = gallery.sightings[last_match[id].earlier]
            # Undoing a confirmation splits a match too, but that says nothing of the polyp.
            if not gallery.doubts.between(earlier.latest.start, sighting.latest.start):
                said[earlier.id, id] = False
    return said
