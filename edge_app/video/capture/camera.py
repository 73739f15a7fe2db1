"""A live source: a capture card, a stream or a pipe."""

import re
from collections.abc import Generator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from time import monotonic

import av
from pydantic import PositiveFloat, PositiveInt

from edge_app.common.machine import on_jetson
from edge_app.frames.host import HostFrame
from edge_app.video.capture.card import card_frames
from edge_app.video.capture.jetson import jetson_frames
from edge_app.video.capture.signal import SignalError
from edge_app.video.capture.v4l2 import card_colour
from edge_app.video.file import ANY_TITLE, BOUNDED
from edge_app.video.planes import FULL_RANGE, LIMITED_RANGE, TAGS, Colour, Unpacker

ADDRESS = re.compile(r"(?!file:)[a-z][a-z0-9+]*://", re.IGNORECASE)
CARD = re.compile(r"video[0-9]+|.*-video-index[0-9]+")
TIMEOUTS = (5.0, 1.0)  # seconds to open, and to read
QUICK_START = {"analyzeduration": "200000", "fpsprobesize": "0"}
DRIVERS = {"jetson-utils": jetson_frames, "ffmpeg": card_frames}


class CaptureSettings(Colour):
    # A card takes its nearest mode. Unasked, it would fall back to 720p or less.
    size: tuple[PositiveInt, PositiveInt] = (1920, 1080)
    rate: PositiveFloat = 60


def card_of(source: str) -> Path | None:
    return Path(source) if not ADDRESS.match(source) and CARD.fullmatch(Path(source).name) else None


def is_live(source: str) -> bool:
    if ADDRESS.match(source):
        return True
    path = Path(source)
    return path.is_fifo() or (bool(CARD.fullmatch(path.name)) and not path.is_file() and not path.is_dir())


class Camera:
    def __init__(self, source: str, settings: CaptureSettings) -> None:
        self._source, self._settings = source, settings
        self._card = card_of(source)
        self._unpacker = Unpacker(settings)
        self._arrived, self._time = monotonic(), 0.0
        self._aspect = 1.0  # a card does not say
        installed = self._card and on_jetson() and find_spec("jetson_utils_python")
        self._drivers = list(DRIVERS) if installed else ["ffmpeg"]  # in the order of trying
        self.driver = self._drivers[0]
        self.colour: tuple[str, bool] | None = None  # a card's matrix, and whether it has the full range

    def frames(self) -> Generator[HostFrame, None, None]:
        """Yields one connection's frames. Time goes on from the last connection's, gap included. Raises SignalError."""
        stamp = None
        try:
            for frame in self._from_card(self._card) if self._card else self._demuxed():
                before, stamp, waited = stamp, frame.time, monotonic() - self._arrived
                step = stamp - before if stamp is not None and before is not None and stamp > before else waited
                self._arrived, self._time = self._arrived + waited, self._time + step
                yield self._unpacker.host_frame(frame, self._time, self._aspect)
        except (av.FFmpegError, OSError) as error:
            raise SignalError(error.strerror or "it cannot be read") from None

    def _from_card(self, card: Path) -> Generator[av.VideoFrame, None, None]:
        """Reads a card through the first driver that gives a frame: jetson-utils gets none from a card that has only
        59.94 Hz.
        """
        self._card = _lasting_name(card)
        device, given = self._card.resolve(strict=True), False
        for untried in reversed(range(len(self._drivers))):
            self.driver = self._drivers[0]
            try:
                for frame in DRIVERS[self.driver](device, self._settings.size, self._settings.rate):
                    if not given:
                        self.colour, given = _drivers_colour(device), True
                    # Neither driver passes on what the card says of its colours. JPEG has its own.
                    if self.colour and frame.colorspace not in TAGS:
                        matrix, full = self.colour
                        frame.colorspace = next(tag for tag, name in TAGS.items() if name == matrix)
                        frame.color_range = FULL_RANGE if full else LIMITED_RANGE
                    yield frame
            except (av.FFmpegError, OSError, SignalError):
                if given or not untried:
                    raise
            if given:
                return
            self._drivers.reverse()

    def _demuxed(self) -> Generator[av.VideoFrame, None, None]:
        with av.open(self._source, container_options=QUICK_START, timeout=TIMEOUTS, **ANY_TITLE) as container:
            if not container.streams.video:
                raise SignalError("it carries no video")
            stream = container.streams.video[0]
            if stream.codec_context is None:
                raise SignalError("its codec cannot be decoded")
            stream.codec_context.options = dict(BOUNDED)
            self._aspect = float(stream.sample_aspect_ratio or 1)
            for packet in container.demux(stream):
                with suppress(av.FFmpegError):  # one damaged frame is no reason to lose the connection
                    yield from (frame for frame in stream.decode(packet) if not frame.is_corrupt)


def _drivers_colour(card: Path) -> tuple[str, bool] | None:
    with suppress(OSError):
        return card_colour(card)
    return None


def _lasting_name(card: Path) -> Path:
    """Returns udev's link to the same card, which follows it if it comes back as another /dev/video number."""
    links = sorted(card.parent.glob("v4l/by-id/*")) + sorted(card.parent.glob("v4l/by-path/*"))
    return next((link for link in links if link.resolve() == card.resolve()), card)
