"""Embeds each segment of a pair set once, through the core's buffer and encoder, on the device and in FP32."""

from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from edge_app.common.ahead import read_ahead
from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.inference.backend import Models, cpu_runners
from edge_app.qa.footage import Look, Source, footage
from edge_app.qa.pair_set import PairSet
from edge_app.qa.segments import GivenView
from edge_app.record.store import jpegs
from edge_app.reid.buffer import TrackletBuffer, Vector, View
from edge_app.reid.detector import Detector
from edge_app.reid.encoder import Encoder
from edge_app.reid.scope import without_lettering

Progress = Callable[[int, int], None]  # done, of
SECOND_POLYP = 3  # looks. Fewer are stray boxes


@dataclass(frozen=True, slots=True)
class Segment:
    embedding: Vector
    fp32: Vector
    histogram: Vector
    features: Vector  # of the kept views, sharpest first
    size: float  # the box's long side, as a share of the picture's width
    portrait: bytes


@dataclass
class Embedded:
    segments: dict[str, Segment] = field(default_factory=dict)
    unusable: dict[str, str] = field(default_factory=dict)  # segment: why


@dataclass
class _Growing:
    """The views of one thing in a segment."""

    buffer: TrackletBuffer = field(default_factory=TrackletBuffer)
    fp32: dict[View, Future[Vector]] = field(default_factory=dict)  # the kept views' features
    colours: np.ndarray = field(default_factory=lambda: np.zeros(512, np.float32))
    sizes: list[float] = field(default_factory=list)


class _Embedder:
    def __init__(self, models: Models, problems: list[str], helper: Executor) -> None:
        self.embedded, self._problems, self._helper = Embedded(), problems, helper
        self._encoder, self._detector = Encoder(models), Detector(models)
        self._fp32 = Encoder(Models(models.bundle, "cpu", cpu_runners(models.bundle, "fp32", ("encoder", "fusion"))))
        self._thresholds = models.bundle.manifest.thresholds
        self._growing: defaultdict[str, list[_Growing]] = defaultdict(list)
        self._crowded: Counter[str] = Counter()

    def look(self, look: Look) -> None:
        found = None
        for source in look.sources:
            if isinstance(source, GivenView):
                box = source.box.within(look.picture.screen)
                if box.area >= source.box.area / 2:
                    self._offer(source, look, box)
                else:
                    self._problems.append(
                        "{}: the box lies outside the {}x{} image".format(source.place, *look.frame.size)
                    )
                continue
            found = found or self._detector.find(look.frame, look.picture, self._thresholds.detect)
            self._crowded[source.segment] += len(found.detections) > 1
            if len(found.detections) == 1:
                self._offer(source, look, found.detections[0].box)

    def _offer(self, source: Source, look: Look, box: Box) -> None:
        frame, picture, things = look.frame, look.picture, self._growing[source.segment]
        view = self._encoder.view(frame, picture, box)
        alike = (t for t in things if isinstance(source, GivenView) or t.buffer.distance(view) <= self._thresholds.cut)
        if (thing := next(alike, None)) is None:
            things.append(thing := _Growing())
        if thing.buffer.offer(view):
            view.image = self._encoder.pixels.copy()
            thing.fp32[view] = self._helper.submit(self._in_fp32, view.image)
            thing.fp32 = {kept: thing.fp32[kept] for kept in thing.buffer.views}
            for duller in thing.buffer.views[1:]:
                duller.image = None
        thing.colours += cv2.calcHist([frame.sample(box, (32, 32))], [0, 1, 2], None, [8] * 3, [0, 256] * 3).ravel()
        thing.sizes.append(box.long_side / picture.box.width)

    def _in_fp32(self, pixels: Image) -> Vector:
        self._fp32.pixels[:] = pixels
        return self._fp32.encode()

    def finish(self, name: str) -> None:
        things = sorted(self._growing.pop(name, []), key=lambda thing: -len(thing.sizes))
        looks, crowded = [len(thing.sizes) for thing in things], self._crowded.pop(name, 0)
        several = crowded + sum(looks[1:2])
        if several > sum(looks[:1]) or several >= max(SECOND_POLYP, sum(looks[:1]) / 3):
            self.embedded.unusable[name] = "the detector found several polyps"
        elif not things:
            self.embedded.unusable[name] = "the detector found no polyp"
        else:
            thing, views = things[0], things[0].buffer.views
            portrait = next((view.image for view in views if view.image is not None), 0 * self._encoder.pixels)
            self.embedded.segments[name] = Segment(
                embedding=self._encoder.fuse(thing.buffer),
                fp32=self._fp32.fuse(
                    TrackletBuffer([replace(view, features=thing.fp32[view].result()) for view in views])
                ),
                histogram=np.sqrt(thing.colours / thing.colours.sum()),
                features=np.array([view.features for view in views], np.float16),
                size=float(np.median(thing.sizes)),
                portrait=jpegs({0: without_lettering(portrait)})[0],
            )


def embed_segments(pair_set: PairSet, models: Models, progress: Progress) -> Embedded:
    """Raises every problem of the set, in its tables and its pictures, in one go."""
    cv2.setNumThreads(1)  # three threads of our own fill the cores
    waiting, done = Counter(source.segment for source in pair_set.sources), 0
    with closing(read_ahead(footage(pair_set), depth=8)) as items, ThreadPoolExecutor(1) as helper:
        embedder = _Embedder(models, pair_set.problems, helper)
        for item in items:
            if isinstance(item, Look):
                embedder.look(item)
                continue
            for source in item:
                waiting[source.segment] -= 1
                if not waiting[source.segment]:
                    embedder.finish(source.segment)
                    progress(done := done + 1, len(waiting))
    pair_set.refuse_problems()
    return embedder.embedded
