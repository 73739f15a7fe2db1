"""Embeds each segment of a pair set once, through the core's buffer and encoder, on the device and in FP32."""

from collections import Counter, defaultdict
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from edge_app.common.ahead import read_ahead
from edge_app.common.progress import Progress
from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, Later
from edge_app.frames.host import HostFrame, decode_image, encode_image
from edge_app.inference.backend import Models, cpu_models
from edge_app.inference.tissue import TISSUE_SIZE
from edge_app.qa.pairs.footage import NeededFrame, Source, footage
from edge_app.qa.pairs.pair_set import PairSet
from edge_app.qa.pairs.segments import GivenView
from edge_app.reid.matching.compare import Appearance
from edge_app.reid.matching.encoder import Encoder
from edge_app.reid.matching.view import Vector, View
from edge_app.reid.scope.redaction import Redaction
from edge_app.reid.scope.tissue import find_tissue
from edge_app.reid.tracking.buffer import TrackletBuffer
from edge_app.reid.tracking.clarity import quality
from edge_app.reid.tracking.collector import STORED_CONTEXT, STORED_SIZE
from edge_app.reid.tracking.detector import Detector
from edge_app.reid.tracking.mucosa import patch

SECOND_POLYP = 3  # views. Fewer are stray boxes
PORTRAIT = (128, 128)
BLANK = np.zeros((*PORTRAIT, 3), np.uint8)  # in place of one that may not be stored


@dataclass(frozen=True, slots=True)
class Segment:
    appearance: Appearance
    fp32: Appearance | None
    histogram: Vector
    features: Vector  # of the kept views, sharpest first
    size: float  # the box's long side, as a share of the picture's width
    portrait: Later[bytes]  # a JPEG. A report shows only a few, so each is redacted when it is asked for


@dataclass
class Embedded:
    segments: dict[str, Segment] = field(default_factory=dict)
    unusable: dict[str, str] = field(default_factory=dict)  # segment: why


@dataclass
class _Tracklet:
    """The views of one thing in a segment."""

    buffer: TrackletBuffer = field(default_factory=TrackletBuffer)
    fp32: dict[View, Future[View]] = field(default_factory=dict)  # each kept view's twin
    sharpest: tuple[HostFrame, Box] | None = None  # the frame of its sharpest view, and that view's region
    colours: np.ndarray = field(default_factory=lambda: np.zeros(512, np.float32))
    sizes: list[float] = field(default_factory=list)


class _Embedder:
    def __init__(self, models: Models, problems: list[str], helper: Executor | None) -> None:
        """The `helper` works out each view in FP32 too."""
        self.embedded, self._problems, self._helper = Embedded(), problems, helper
        self._encoder, self._detector = Encoder(models), Detector(models)
        self._fp32 = Encoder(cpu_models(models.bundle, "fp32", ("encoder", "fusion", "patches")))
        self._load, self._tissue = models.load, models.runners["tissue"]
        self._small_print = models.small_print
        self._thresholds = models.bundle.manifest.thresholds
        self._tracklets: defaultdict[str, list[_Tracklet]] = defaultdict(list)
        self._crowded: Counter[str] = Counter()

    def take_views(self, needed: NeededFrame) -> None:
        found, loaded = None, self._load(needed.frame)
        for source in needed.sources:
            if isinstance(source, GivenView):
                box = source.box.within(needed.picture.screen)
                if box.area >= source.box.area / 2:
                    self._offer(source, needed, loaded, box)
                else:
                    self._problems.append(
                        "{}: the box lies outside the {}x{} image".format(source.place, *needed.frame.size)
                    )
                continue
            if found is None:
                found = self._detector.find(loaded, needed.picture, self._thresholds.detect)()
            self._crowded[source.segment] += len(found) > 1
            if len(found) == 1:
                self._offer(source, needed, loaded, found[0].box)

    def _offer(self, source: Source, needed: NeededFrame, loaded: Frame, box: Box) -> None:
        frame, picture, tracklets = needed.frame, needed.picture, self._tracklets[source.segment]
        grey_view, features = loaded.grey_view(box), self._encoder.features(loaded, picture, box)
        view = View(frame.time, box, grey_view().sharpness(), features())
        alike = (
            t for t in tracklets if isinstance(source, GivenView) or t.buffer.distance(view) <= self._thresholds.cut
        )
        if (tracklet := next(alike, None)) is None:
            tracklets.append(tracklet := _Tracklet())
        buffer = tracklet.buffer
        kept, wide = buffer.offer(view), self._encoder.sees_wide and buffer.wants_wide(view)
        if kept or wide:
            plain = patch(frame.thumbnail(), picture, [box], buffer) if kept else None
            view.mucosa = self._encoder.features(loaded, picture, plain)() if plain else None
            view.wide = self._encoder.wide_view(loaded, picture, box)() if wide else None
            region = picture.square(box, STORED_CONTEXT)
            buffer.settle(view, quality(frame.sample(region, STORED_SIZE), region, box, picture, view.sharpness))
            held = [*buffer.views, *buffer.wide]
            if self._helper and view in held:
                tracklet.fp32[view] = self._helper.submit(self._in_fp32, needed, view, plain)
            for replaced in tracklet.fp32.keys() - held:
                tracklet.fp32.pop(replaced).cancel()
            if view is buffer.views[0]:
                tracklet.sharpest = frame, region
        tracklet.colours += cv2.calcHist([frame.sample(box, (32, 32))], [0, 1, 2], None, [8] * 3, [0, 256] * 3).ravel()
        given_size = source.size if isinstance(source, GivenView) else None
        tracklet.sizes.append(given_size or box.long_side / picture.box.width)

    def _portrait(self, frame: HostFrame, region: Box) -> Later[bytes]:
        """Keeps only what the redaction needs of the frame, and compresses that: a set has thousands of segments."""
        size, screen = frame.size, Box(0, 0, *frame.size)
        whole, crop = encode_image(frame.sample(screen, TISSUE_SIZE), 95), encode_image(frame.sample(region, PORTRAIT))

        def redacted() -> bytes:
            tissue = find_tissue(self._tissue, self._load(HostFrame([decode_image(whole)], size=size)), screen)
            image = Redaction(tissue, self._small_print).apply(decode_image(crop), region)
            return encode_image(BLANK if image is None else image)

        return redacted

    def _in_fp32(self, needed: NeededFrame, view: View, plain: Box | None) -> View:
        mucosa = self._fp32.features(needed.frame, needed.picture, plain)() if plain else None
        features = self._fp32.features(needed.frame, needed.picture, view.box)()
        wide = self._fp32.wide_view(needed.frame, needed.picture, view.box)() if view.wide else None
        return replace(view, features=features, mucosa=mucosa, wide=wide)

    def _fp32_appearance(self, tracklet: _Tracklet) -> Appearance:
        views, wide = (
            [tracklet.fp32[view].result() for view in kept] for kept in (tracklet.buffer.views, tracklet.buffer.wide)
        )
        return TrackletBuffer(views, wide=wide).appearance(self._fp32)

    def finish(self, name: str) -> None:
        tracklets = sorted(self._tracklets.pop(name, []), key=lambda tracklet: -len(tracklet.sizes))
        view_counts, crowded = [len(tracklet.sizes) for tracklet in tracklets], self._crowded.pop(name, 0)
        several = crowded + sum(view_counts[1:2])
        if several > sum(view_counts[:1]) or several >= max(SECOND_POLYP, sum(view_counts[:1]) / 3):
            self.embedded.unusable[name] = "the detector found several polyps"
        elif not tracklets:
            self.embedded.unusable[name] = "the detector found no polyp"
        else:
            tracklet, views = tracklets[0], tracklets[0].buffer.views
            assert tracklet.sharpest
            self.embedded.segments[name] = Segment(
                appearance=tracklet.buffer.appearance(self._encoder),
                fp32=self._fp32_appearance(tracklet) if self._helper else None,
                histogram=np.sqrt(tracklet.colours / tracklet.colours.sum()),
                features=np.array([self._encoder.less_mucosa(view.features, views) for view in views], np.float16),
                size=float(np.median(tracklet.sizes)),
                portrait=self._portrait(*tracklet.sharpest),
            )


def embed_segments(pair_set: PairSet, models: Models, progress: Progress, fp32_too: bool = True) -> Embedded:
    """Raises every problem of the set, in its tables and its pictures, in one go."""
    waiting, done = Counter(source.segment for source in pair_set.sources), 0
    with closing(read_ahead(footage(pair_set), depth=8)) as items, ThreadPoolExecutor(1) as helper:
        embedder = _Embedder(models, pair_set.problems, helper if fp32_too else None)
        for item in items:
            if isinstance(item, NeededFrame):
                embedder.take_views(item)
                continue
            for source in item:
                waiting[source.segment] -= 1
                if not waiting[source.segment]:
                    embedder.finish(source.segment)
                    progress(done := done + 1, len(waiting))
    pair_set.refuse_problems()
    return embedder.embedded
