"""A video file, read to its end through whatever damage it has."""

import os
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from edge_app.common.errors import InputError
from edge_app.frames.host import HostFrame
from edge_app.video.planes import Colour, Unpacker

# FFmpeg would play text files as pictures, and follow playlists to other files.
NOT_RECORDINGS = {"tty", "bin", "xbin", "adf", "idf", "concat", "hls", "dash"}
MOST_PIXELS = 8192 * 4320
FULL_HD, MOST_THREADS = 1920 * 1088, 4
FALLBACK_RATE = 30.0
SHORT_BY_SECONDS = 0.25
# Recorders write titles in any encoding. PyAV 17, the last for Python 3.10, has to be told to bear that.
ANY_TITLE: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


class VideoFile:
    def __init__(self, path: Path, colour: Colour) -> None:
        self._path, self._unpacker = path, Unpacker(colour)
        with self._open() as container:
            stream = self._stream(container)
            self.rate = float(stream.guessed_rate or stream.average_rate or FALLBACK_RATE)
            self._unit = float(stream.time_base or 0)
            self._seconds = _stated_seconds(container, stream)
            # AVI stamps frames in the order of decoding, which B-frames make useless.
            self._stamped = not (container.format.name == "avi" and stream.codec_context.has_b_frames)
        self.expected = round(self._seconds * self.rate) or None
        self.frames = self.damaged = 0
        self.broken = False

    def __iter__(self) -> Generator[tuple[int, HostFrame], None, None]:
        stamp: float | None = None
        time = -1 / self.rate
        self._waiting: list[float] = []  # stamps of the packets that have given no frame yet
        self._first, self._last = float("inf"), float("-inf")
        with self._open() as container:
            for frame in self._decoded(container):
                if frame.is_corrupt:
                    continue
                # Not frame.time: PyAV 17 leaves the last frames without a time base.
                before, stamp = stamp, frame.pts * self._unit if self._stamped and frame.pts is not None else None
                # A clock that stands still, restarts or is missing must not stop time.
                step = stamp - before if stamp is not None and before is not None and stamp > before else None
                lost = self._lost_before(stamp, step, first=before is None)
                time += step or (1 + lost) / self.rate
                self.frames, self.damaged = self.frames + lost + 1, self.damaged + lost
                yield self.frames, self._unpacker.host_frame(frame, max(time, 0.0))
        if not self.frames:
            raise InputError(f"No frame of {self._path} can be decoded. Copy the recording again.")
        self.frames, self.damaged = self.frames + len(self._waiting), self.damaged + len(self._waiting)
        short = self._seconds > max(self._last - self._first, 0) + SHORT_BY_SECONDS
        self.broken |= short or (self._stamped and bool(self._waiting))

    def _decoded(self, container: InputContainer) -> Iterator[av.VideoFrame]:
        stream = self._stream(container)
        codec = stream.codec_context
        codec.thread_type = "AUTO"
        if codec.width * codec.height <= FULL_HD:  # the core is as slow as decoding, and needs a processor to itself
            codec.thread_count = min(max(len(os.sched_getaffinity(0)) - 1, 1), MOST_THREADS)
        try:
            for packet in container.demux(stream):
                if not packet.size:
                    continue
                if (ticks := packet.dts if packet.pts is None else packet.pts) is not None:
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

    def _lost_before(self, stamp: float | None, step: float | None, first: bool) -> int:
        """The packets that should have given a frame between the last one and this."""
        if stamp is None:
            del self._waiting[:1]
            return 0
        waited = len(self._waiting)
        self._waiting = [other for other in self._waiting if other > stamp + 1e-6]
        lost = max(waited - len(self._waiting) - 1, 0)
        # Some recorders send each field as a packet, so only a gap in time proves a loss.
        return lost if first else min(lost, max(round((step or 0) * self.rate) - 1, 0))

    def _open(self) -> InputContainer:
        if self._path.is_file() and not self._path.stat().st_size:
            raise InputError(f"{self._path} is empty. Copy the recording again.")
        try:
            options = {"protocol_whitelist": "file"}
            return av.open(f"file:{self._path}", container_options=options, **ANY_TITLE)
        except OSError as error:
            raise InputError(f"Cannot read {self._path}: {error.strerror}.") from error
        except av.FFmpegError as error:
            raise InputError(
                f"{self._path} is not a video, or was never finished. Give a video file or a folder of frames."
            ) from error

    def _stream(self, container: InputContainer) -> av.VideoStream:
        name = container.format.name
        streams = [s for s in container.streams.video if not s.disposition & s.disposition.attached_pic]
        if not streams or name in NOT_RECORDINGS or name.startswith("image2") or name.endswith("_pipe"):
            raise InputError(f"{self._path} is not a video. Give a video file or a folder of frames.")
        if streams[0].codec_context is None:
            raise InputError(f"{self._path} has a codec that cannot be decoded. Convert it to H.264.")
        if streams[0].codec_context.width * streams[0].codec_context.height > MOST_PIXELS:
            raise InputError(f"{self._path} is larger than 8K. Scale it down.")
        return streams[0]


def _stated_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    """How long the file's header says that the video is, or 0."""
    unit = float(stream.time_base or 0)
    if container.format.name == "avi":  # FFmpeg shortens a cut AVI's duration to fit, but not its count of frames
        return stream.frames * unit
    if stream.duration:
        return stream.duration * unit
    with suppress(KeyError, ValueError):  # Matroska gives the time at which each stream ends
        hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
        return 3600 * hours + 60 * minutes + seconds - (stream.start_time or 0) * unit
    return 0.0
