"""Embeds each segment of a pair set once, through the core's buffer and encoder."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from edge_app.common.errors import InputError, listed
from edge_app.frames.box import Box
from edge_app.frames.host import HostFrame, read_image
from edge_app.inference.backend import Models
from edge_app.qa.pair_set import GivenView, PairSet
from edge_app.reid.buffer import TrackletBuffer, Vector
from edge_app.reid.detector import Detector
from edge_app.reid.encoder import Encoder
from edge_app.reid.picture import picture_of_still
from edge_app.reid.viewer import VIEW_SECONDS
from edge_app.video.source import open_recording

Progress = Callable[[int, int], None]  # done, of


@dataclass
class Embedded:
    embeddings: dict[str, Vector] = field(default_factory=dict)
    unusable: dict[str, str] = field(default_factory=dict)  # segment: why


def embed_segments(pair_set: PairSet, models: Models, progress: Progress) -> Embedded:
    encoder, embedded = Encoder(models), Embedded()
    buffers: defaultdict[str, TrackletBuffer] = defaultdict(TrackletBuffer)
    by_file: defaultdict[Path, list[GivenView]] = defaultdict(list)
    for view in pair_set.views:
        by_file[view.path].append(view)
    problems: list[str] = []
    for done, (path, views) in enumerate(by_file.items(), 1):
        for frame, shown in _frames(path, views, problems):
            picture = picture_of_still(frame)
            for view in shown:
                box = view.box.within(Box(0, 0, *frame.size))
                if box.area < view.box.area / 2:
                    problems.append(f"{view.place}: the box lies outside the {frame.size[0]}x{frame.size[1]} image")
                else:
                    buffers[view.segment].offer(encoder.view(frame, picture, box))
        progress(done, len(by_file))
    for done, (name, path) in enumerate(pair_set.clips.items(), 1):
        try:
            if why := _search(path, models, buffers[name]):
                embedded.unusable[name] = why
        except InputError as error:
            problems.append(f"segment '{name}': {error}")
        progress(done, len(pair_set.clips))
    if problems:
        raise InputError(f"Correct these in {pair_set.path.parent}:{listed(problems)}")
    embedded.embeddings = {name: encoder.fuse(buffers[name]) for name in buffers.keys() - embedded.unusable.keys()}
    return embedded


def _frames(path: Path, views: list[GivenView], problems: list[str]) -> Iterator[tuple[HostFrame, list[GivenView]]]:
    wanted: defaultdict[int | None, list[GivenView]] = defaultdict(list)
    for view in views:
        wanted[view.frame].append(view)
    try:
        if None in wanted:
            yield HostFrame([read_image(path)]), wanted.pop(None)
        if wanted:
            with closing(iter(open_recording(path))) as frames:
                for number, frame in frames:
                    if number in wanted:
                        yield frame, wanted.pop(number)
                    if not wanted:
                        break
        problems += [
            f"{shown[0].place}: {path.name} has no readable frame {number}" for number, shown in wanted.items()
        ]
    except InputError as error:
        problems.append(f"{views[0].place}: {error} (frame is empty for an image, and a number for a video)")


def _search(path: Path, models: Models, buffer: TrackletBuffer) -> str | None:
    """Fills `buffer` with views of a clip's polyp, or says why that would be a guess."""
    detector, encoder = Detector(models), Encoder(models)
    recording = open_recording(path)
    # A folder may hold chosen views rather than consecutive frames, so each is looked at.
    every = 1 if path.is_dir() else max(round(VIEW_SECONDS * recording.rate), 1)
    alone = several = 0
    for number, frame in recording:
        if (number - 1) % every == 0:
            picture = picture_of_still(frame)
            found = detector.find(frame, picture, models.bundle.manifest.thresholds.detect).detections
            alone, several = alone + (len(found) == 1), several + (len(found) > 1)
            if len(found) == 1:
                buffer.offer(encoder.view(frame, picture, found[0].box))
    if several > alone:
        return "the detector found several polyps"
    return None if alone else "the detector found no polyp"
