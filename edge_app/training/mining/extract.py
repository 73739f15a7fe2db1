"""From one recording or record to its clean tracklets, written as one procedure's training segments."""

from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_app.common.errors import InputError
from edge_app.common.files import write_whole
from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.frames.host import HostFrame, decode_image, encode_image
from edge_app.inference.backend import Models
from edge_app.procedure.loop import play
from edge_app.record.store import read_record
from edge_app.reid.gallery.events import Sighted
from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.pipeline import SILENCE_SECONDS, Pipeline
from edge_app.reid.result import FrameResult, Shown
from edge_app.reid.scope.scope import Scope, ScopeSettings
from edge_app.reid.tracking.buffer import BLURRED
from edge_app.reid.tracking.collector import STORED_CONTEXT
from edge_app.reid.tracking.tracker import CARRIED_SECONDS
from edge_app.training.data.batches import GAP_SECONDS as STRETCH_GAP
from edge_app.training.data.segments import SEGMENT, MinedSegment, MinedView
from edge_app.training.data.stills import jpeg_of, placed, still_size
from edge_app.video.source import Recording

STRIP = "strip.jpg"
STRIP_SIZE = (96, 96)  # of each view
FIRST_INTERVAL = 0.2  # seconds between views. It doubles whenever there would be more than MOST_VIEWS
MOST_VIEWS = 16
LEAST_SURE = 0.5  # the share of a clean tracklet's boxes that the detector is sure of
MOST_DAMAGE = 0.05  # of a recording's frames


class KeptView(NamedTuple):
    image: Image
    view: MinedView
    sharpness: float = 1.0


@dataclass
class MinedTracklet:
    kept: list[KeptView] = field(default_factory=list)
    interval: float = FIRST_INTERVAL
    boxes: int = 0
    sure: int = 0
    end: float = 0.0

    def offer(self, frame: HostFrame, result: FrameResult, shown: Shown) -> None:
        if not (result.redaction and (region := result.picture)) or result.frozen or not shown.box.within(region).area:
            return
        if self.kept and frame.time - self.kept[-1].view.time < self.interval - 1e-3:
            return
        width, height = still_size(region, [shown.box])
        size = max(round(width * frame.aspect), 1), height
        if (image := result.redaction.apply(frame.sample(region, size), region)) is None:
            return
        boxes = placed([shown.box, *(other.box for other in result.shown if other is not shown)], region, size)
        view = MinedView(time=round(frame.time, 3), boxes=[Box(*np.round(box, 1).tolist()) for box in boxes])
        self.kept.append(KeptView(image, view, frame.grey_view(shown.box)().sharpness()))
        if len(self.kept) > MOST_VIEWS:
            self.kept, self.interval = self.kept[::2], 2 * self.interval

    def clean(self) -> list[KeptView]:
        if not self.kept or self.sure < LEAST_SURE * self.boxes:
            return []
        sharpest = max(kept.sharpness for kept in self.kept)
        return [kept for kept in self.kept if kept.sharpness >= BLURRED * sharpest]


def from_recording(recording: Recording, models: Models, scope: ScopeSettings, folder: Path) -> None:
    pipeline, sure = Pipeline(models, Scope(scope)), models.bundle.manifest.thresholds.detect
    tracklets: defaultdict[int, MinedTracklet] = defaultdict(MinedTracklet)
    written: dict[int, list[MinedView]] = {}

    def finish(ids: list[int]) -> None:
        for id in ids:
            kept = tracklets.pop(id).clean()
            written[id] = _write_views(folder / str(id), kept) if id in pipeline.gallery.sightings else []

    with closing(play(recording, pipeline)) as steps:
        for _, frame, result in steps:
            gone = [
                id
                for id, tracklet in tracklets.items()
                if result.time - tracklet.end > CARRIED_SECONDS + SILENCE_SECONDS
            ]
            finish(gone)
            for shown in result.shown:
                tracklet = tracklets[shown.sighting]
                tracklet.boxes, tracklet.sure = tracklet.boxes + 1, tracklet.sure + (shown.score >= sure)
                tracklet.end = result.time
                if frame:
                    tracklet.offer(frame, result, shown)
    if recording.broken or recording.damaged > MOST_DAMAGE * recording.frames:
        raise InputError("It is damaged or cut short. Copy it again.")
    finish(list(tracklets))
    pipeline.tick(result.time)
    _describe(folder, written, pipeline.gallery, whole_pictures=True)


def from_record(path: Path, folder: Path) -> None:
    record = read_record(path)
    if record.about.ending == "open":
        raise InputError("Its procedure has not ended. Mine it again afterwards.")
    gallery, times = Gallery(record.events), defaultdict[int, dict[int, float]](dict)
    for event in record.events:
        if isinstance(event, Sighted) and event.embedding:
            times[event.sighting] |= zip(event.views, event.view_times, strict=True)
    written = {}
    for id, views in times.items():
        if gallery.status(gallery.sightings[id].polyp) != "dismissed":
            images = [
                (views[view], decode_image(record.views[view], path)) for view in sorted(views, key=views.__getitem__)
            ]
            kept = [
                KeptView(image, MinedView(time=time, boxes=[Box(0, 0, *image.shape[:2]).square(1 / STORED_CONTEXT)]))
                for time, image in images
            ]
            written[id] = _write_views(folder / str(id), kept)
    _describe(folder, written, gallery, whole_pictures=False)


def _write_views(folder: Path, kept: list[KeptView]) -> list[MinedView]:
    """Writes a segment's views, and returns them. If they do not make two stretches, it writes none."""
    if not kept or kept[-1].view.time - kept[0].view.time < STRETCH_GAP:
        return []
    folder.mkdir()
    for place, one in enumerate(kept):
        write_whole(folder / f"{place}.jpg", jpeg_of(one.image))
    crops = [HostFrame([one.image]).sample(one.view.boxes[0].square(STORED_CONTEXT), STRIP_SIZE) for one in kept]
    (folder / STRIP).write_bytes(encode_image(np.hstack(crops)))
    return [one.view for one in kept]


def _describe(folder: Path, written: dict[int, list[MinedView]], gallery: Gallery, whole_pictures: bool) -> None:
    """Writes each segment's description.

    That comes last, because a sighting's number can still change after it has ended.
    """
    beside: defaultdict[int, set[int]] = defaultdict(set)
    for id, sighting in gallery.sightings.items():
        for other in sighting.latest.companions:
            beside[id].add(other)
            beside[other].add(id)
    for id, views in written.items():
        if views:
            others = sorted(other for other in beside[id] if written.get(other))
            segment = MinedSegment(
                polyp=gallery.sightings[id].polyp, whole_pictures=whole_pictures, beside=others, views=views
            )
            write_whole(folder / str(id) / SEGMENT, segment.model_dump_json())
