"""A DICOM file as a recording: a video stream that it wraps, or its frames one by one. No other element is used."""

import io
import struct
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from pydicom import dcmread, uid
from pydicom.encaps import generate_frames, parse_basic_offsets, parse_fragments
from pydicom.errors import InvalidDicomError
from pydicom.pixels import apply_color_lut, iter_pixels

from edge_app import MOST_PIXELS
from edge_app.common.errors import InputError
from edge_app.frames.host import HostFrame, TooLargeError
from edge_app.video.file import BOUNDED, FALLBACK_RATE, MOST_RATE, VideoFile
from edge_app.video.planes import Colour, Unpacker, one_field

CODECS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "mjpeg"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2000"),
}
ELEMENT_HEADER, ITEM_HEADER = 12, 8  # bytes before the pixel data, and before each of its fragments
DAMAGE = (InvalidDicomError, AttributeError, KeyError, TypeError, ValueError, EOFError, RuntimeError, struct.error)


def open_dicom(path: Path, colour: Colour) -> "VideoFile | DicomFrames":
    try:
        with _at_the_pixels(path) as (header, _):
            if header.file_meta.TransferSyntaxUID in uid.MPEGTransferSyntaxes:
                return VideoFile(path, colour, partial(_Fragments, path, _fragments(path)))
            return DicomFrames(path, header, colour)
    except DAMAGE as error:
        # Not with pydicom's own words, which may quote the patient's details.
        raise InputError(f"{path} is a DICOM file without pictures, or is damaged. Export it again.") from error


class DicomFrames:
    def __init__(self, path: Path, header: Any, colour: Colour) -> None:
        self._path, self._header, self._unpacker = path, header, Unpacker(colour)
        self.expected: int | None = int(header.get("NumberOfFrames") or 1)
        if self.expected == 1:
            raise InputError(f"{path} holds one picture, and no video. Give a DICOM file of many frames.")
        if header.Rows * header.Columns > MOST_PIXELS:
            raise TooLargeError(path)
        steps = np.atleast_1d(np.array(header.get("FrameTimeVector") or (), float))[1:] / 1000
        self._steps = steps.tolist() if len(steps) and steps.min() > 0 else []
        rates = (
            self._steps and 1 / float(np.median(self._steps)),
            header.get("FrameTime") and 1000 / float(header.FrameTime),
            header.get("CineRate"),
            header.get("RecommendedDisplayFrameRate"),
        )
        self.rate = next((float(rate) for rate in rates if rate and 0 < rate <= MOST_RATE), FALLBACK_RATE)
        down, across = header.get("PixelAspectRatio") or (1, 1)
        self._aspect = across / down if across > 0 and down > 0 else 1.0
        self.frames = self.damaged = 0
        self.broken = False

    def __iter__(self) -> Generator[tuple[int, HostFrame], None, None]:
        time, steps = 0.0, iter(self._steps)
        codec = CODECS.get(self._header.file_meta.TransferSyntaxUID)
        with suppress(*DAMAGE):  # what is left of a file that was cut short is still of use
            for frame in self._decoded(codec) if codec else self._plain():
                self.frames += 1
                if frame is None:
                    self.damaged += 1
                else:
                    frame.time, frame.aspect = time, self._aspect
                    yield self.frames, frame
                time += next(steps, 1 / self.rate)
        if self.damaged == self.frames:
            raise InputError(f"No frame of {self._path} can be decoded. Export it again, as JPEG or H.264.")
        self.broken = self.frames < (self.expected or 0)

    def _decoded(self, codec: str) -> Iterator[HostFrame | None]:
        decoder: Any = av.CodecContext.create(codec, "r")
        decoder.options, decoder.thread_count = dict(BOUNDED), 1
        with _at_the_pixels(self._path) as (_, file):
            file.seek(ELEMENT_HEADER, io.SEEK_CUR)
            for data in generate_frames(file, number_of_frames=self.expected):
                frames = []
                with suppress(av.FFmpegError):
                    frames = decoder.decode(av.Packet(data))
                yield self._unpacker.host_frame(frames[0], 0.0) if frames else None

    def _plain(self) -> Iterator[HostFrame]:
        """Yields frames that are uncompressed, or coded in runs.

        pydicom gives these as RGB, grey or a palette's indices.
        """
        header = self._header
        for pixels in iter_pixels(self._path):
            bits = header.BitsStored
            if header.PhotometricInterpretation == "PALETTE COLOR":
                pixels, bits = apply_color_lut(pixels, header), header.RedPaletteColorLookupTableDescriptor[2]
            image = (pixels >> max(bits - 8, 0)).astype(np.uint8)
            image = np.ascontiguousarray(image if image.ndim == 3 else np.dstack([image] * 3))
            yield HostFrame(one_field([image]), size=(header.Columns, header.Rows))


class _Fragments(io.RawIOBase):
    """The wrapped stream as one file, without copying it."""

    def __init__(self, path: Path, fragments: list[tuple[int, int]]) -> None:
        self._file, self._fragments, self._position = path.open("rb"), fragments, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        end = sum(length for _, length in self._fragments)
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: end}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        within = self._position
        for start, length in self._fragments:
            if within < length:
                self._file.seek(start + within)
                count = self._file.readinto(memoryview(buffer)[: length - within])
                self._position += count
                return count
            within -= length
        return 0

    def close(self) -> None:
        self._file.close()
        super().close()


def _fragments(path: Path) -> list[tuple[int, int]]:
    """Returns where each fragment starts in the file, and its length."""
    with _at_the_pixels(path) as (_, file):
        file.seek(ELEMENT_HEADER, io.SEEK_CUR)
        parse_basic_offsets(file)
        found = []
        for item in parse_fragments(file)[1]:
            file.seek(item + ITEM_HEADER - 4)
            found.append((item + ITEM_HEADER, int.from_bytes(file.read(4), "little")))
        return found


@contextmanager
def _at_the_pixels(path: Path) -> Iterator[tuple[Any, BinaryIO]]:
    with path.open("rb") as file:
        yield dcmread(file, stop_before_pixels=True), file
