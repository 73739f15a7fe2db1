"""A video file, read to its end through whatever damage it has."""

import io
import math
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from edge_app import MOST_PIXELS
from edge_app.common.errors import InputError
from edge_app.frames.host import HostFrame, TooLargeError
from edge_app.video.planes import Colour, Unpacker

# FFmpeg would play text files as pictures, and follow playlists to other files.
NOT_RECORDINGS = {"tty", "bin", "xbin", "adf", "idf", "concat", "hls", "dash"}
BARE_JPEGS = "jpeg_pipe"  # one picture, or a Motion JPEG stream without a container
BOUNDED = {"max_pixels": str(MOST_PIXELS)}  # a decoder refuses a larger frame before it makes room for it
SIZE_WITHIN = 600  # packets
FULL_HD, MOST_THREADS = 1920 * 1088, 4
FALLBACK_RATE, MOST_RATE = 30.0, 300
HALF_A_CLOCK = 2**32 / 90_000  # seconds. MPEG's clock wraps, so a longer step forward is a step back
SHORT_BY_SECONDS = 0.25
RESTART_SECONDS = 1.0  # a step back, longer than any reordering of frames
# Recorders write titles in any encoding. PyAV 17, the last for Python 3.10, has to be told to bear that.
ANY_TITLE: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


class VideoFile:
    def __init__(self, path: Path, colour: Colour, unwrap: Callable[[], io.RawIOBase] | None = None) -> None:
        """`unwrap` opens the video where the file only wraps it."""
        self._path, self._unpacker, self._unwrap = path, Unpacker(colour), unwrap
        self._refuse_huge_or_still()
        with self._open() as container:
            stream = self._stream(container)
            self.rate = _rate(stream)
            self._aspect = float(stream.sample_aspect_ratio or 1)
            self._size = stream.codec_context.width, stream.codec_context.height
            self._unit = float(stream.time_base or 0)
            self._seconds = _stated_seconds(container, stream)
            # ASF gives every stream the length of the longest, and the sound may go on after the picture.
            self._shared_length = container.format.name == "asf"
            # AVI stamps frames in the order of decoding. With B-frames, each takes the next stamp as it comes out.
            self._stamped = not (container.format.name == "avi" and stream.codec_context.has_b_frames)
        self.expected = round(self._seconds * self.rate) or None
        self.frames = self.damaged = 0
        self.broken = False

    def __iter__(self) -> Generator[tuple[int, HostFrame], None, None]:
        stamp: float | None = None
        time = -1 / self.rate
        self._waiting: list[float] = []  # stamps of the packets that have given no frame yet
        self._first, self._last = float("inf"), float("-inf")
        self._others_last = float("-inf")
        with self._open() as container:
            stream = self._stream(container)
            for frame in self._decoded(container, stream):
                if frame.is_corrupt:
                    continue
                before, stamp = stamp, self._stamp(frame)
                # A clock that stands still, restarts or is missing must not stop time.
                step = stamp - before if stamp is not None and before is not None else 0.0
                lost = self._lost_before(stamp, step, first=before is None)
                time += step if 0 < step < HALF_A_CLOCK else (1 + lost) / self.rate
                self.frames, self.damaged = self.frames + lost + 1, self.damaged + lost
                # The container overrules the codec, but knows only of the size that the recording starts with.
                resized = (frame.width, frame.height) != self._size
                aspect = float(stream.codec_context.sample_aspect_ratio or 1) if resized else self._aspect
                yield self.frames, self._unpacker.host_frame(frame, max(time, 0.0), aspect)
        if not self.frames:
            raise InputError(f"No frame of {self._path} can be decoded. Copy it again or, if over 8K, scale it down.")
        self.frames, self.damaged = self.frames + len(self._waiting), self.damaged + len(self._waiting)
        short = self._seconds > max(max(self._last, self._others_last) - self._first, 0) + SHORT_BY_SECONDS
        self.broken |= short or (self._stamped and bool(self._waiting))

    def _decoded(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        codec = stream.codec_context
        codec.thread_type, codec.options = "AUTO", dict(BOUNDED)
        if codec.width * codec.height <= FULL_HD:  # the core is as slow as decoding, and needs a processor to itself
            codec.thread_count = min(max(len(os.sched_getaffinity(0)) - 1, 1), MOST_THREADS)
        try:
            for packet in container.demux() if self._shared_length else container.demux(stream):
                if packet.stream_index != stream.index and packet.pts is not None:
                    end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    self._others_last = max(self._others_last, end)
                if packet.stream_index != stream.index or not packet.size:
                    continue
                if (ticks := packet.pts if self._stamped and packet.pts is not None else packet.dts) is not None:
                    self._expect(packet, ticks)
                with suppress(av.FFmpegError):  # it is counted when its frame fails to come
                    yield from () if packet.is_corrupt else stream.decode(packet)
        except av.FFmpegError:
            self.broken = True
        with suppress(av.FFmpegError):
            yield from stream.decode(None)

    def _expect(self, packet: "av.Packet[Any]", ticks: int) -> None:
        unit = self._unit
        self._first = min(self._first, ticks * unit)
        self._last = max(self._last, ticks * unit + ((packet.duration or 0) * unit or 1 / self.rate))
        if not packet.is_discard:
            self._waiting.append(ticks * unit)

    def _stamp(self, frame: av.VideoFrame) -> float | None:
        if not self._stamped:
            return next(iter(self._waiting), None)
        # Not frame.time: PyAV 17 leaves the last frames without a time base.
        return None if frame.pts is None else frame.pts * self._unit

    def _lost_before(self, stamp: float | None, step: float, first: bool) -> int:
        """Counts the packets that should have given a frame between the last one and this."""
        if stamp is None:
            del self._waiting[:1]
            return 0
        waited = len(self._waiting)
        restarted = not -RESTART_SECONDS < step < HALF_A_CLOCK
        old = stamp - step if restarted and step < 0 else math.inf  # later stamps are of the clock that has ended
        self._waiting = [other for other in self._waiting if stamp + 1e-6 < other < old]
        lost = max(waited - len(self._waiting) - 1, 0)
        # Some recorders send each field as a packet, so only a gap in time proves a loss.
        return lost if first or restarted else min(lost, max(round(step * self.rate) - 1, 0))

    def _refuse_huge_or_still(self) -> None:
        """Reads the frames' size without letting FFmpeg decode them at will.

        FFmpeg decodes frames as it opens a file, and PyAV 17 crashes on MPEG-PS if given options for that.
        """
        with self._open(codec_whitelist="none") as container:
            stream = self._stream(container)
            stream.codec_context.options, container_is_bare = dict(BOUNDED), container.format.name == BARE_JPEGS
            with suppress(av.FFmpegError):
                for packet in islice(container.demux(stream), SIZE_WITHIN):
                    with suppress(av.FFmpegError):
                        stream.decode(packet)
                    if stream.codec_context.width:
                        break
            self._stream(container)
        if container_is_bare:
            with self._open(codec_whitelist="none") as container:
                if sum(packet.size > 0 for packet in islice(container.demux(), 2)) < 2:
                    raise InputError(f"{self._path} is not a video. Give a video file or a folder of frames.")

    def _open(self, **options: str) -> InputContainer:
        if self._path.is_file() and not self._path.stat().st_size:
            raise InputError(f"{self._path} is empty. Copy the recording again.")
        try:
            options["protocol_whitelist"] = "file"
            return av.open(
                self._unwrap() if self._unwrap else f"file:{self._path}", "r", container_options=options, **ANY_TITLE
            )
        except OSError as error:
            raise InputError(f"Cannot read {self._path}: {error.strerror}.") from error
        except av.FFmpegError as error:
            raise InputError(
                f"{self._path} is not a video, or was never finished. Give a video file or a folder of frames."
            ) from error

    def _stream(self, container: InputContainer) -> av.VideoStream:
        name = container.format.name
        streams = [s for s in container.streams.video if not s.disposition & s.disposition.attached_pic]
        pictures = name.startswith("image2") or (name.endswith("_pipe") and name != BARE_JPEGS)
        if not streams or name in NOT_RECORDINGS or pictures:
            raise InputError(f"{self._path} is not a video. Give a video file or a folder of frames.")
        # Some recorders add thumbnails, a cover or a small preview as tracks of their own.
        stream = max(streams, key=lambda stream: _pixels_in_all(container, stream))
        if stream.codec_context is None:
            raise InputError(f"{self._path} has a codec that cannot be decoded. Convert it to H.264.")
        if stream.codec_context.width * stream.codec_context.height > MOST_PIXELS:
            raise TooLargeError(self._path)
        return stream


def _rate(stream: av.VideoStream) -> float:
    """Returns the first plausible frame rate. For a variable rate, FFmpeg may guess that of the container's clock."""
    rates = stream.guessed_rate, stream.average_rate
    return next((float(rate) for rate in rates if rate and rate <= MOST_RATE), FALLBACK_RATE)


def _pixels_in_all(container: InputContainer, stream: av.VideoStream) -> float:
    codec, frames = stream.codec_context, stream.frames or _stated_seconds(container, stream) * _rate(stream)
    return max(frames, 1) * max(codec.width * codec.height, 1) if codec else 0


def _stated_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    """Returns how long the file's header says that the video is, or 0."""
    unit = float(stream.time_base or 0)
    if container.format.name == "avi":  # FFmpeg shortens a cut AVI's duration to fit, but not its count of frames
        return stream.frames * unit
    if stream.duration:
        return stream.duration * unit
    with suppress(KeyError, ValueError):  # Matroska gives the time at which each stream ends
        hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
        return 3600 * hours + 60 * minutes + seconds - (stream.start_time or 0) * unit
    return 0.0
