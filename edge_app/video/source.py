"""A recording as numbered frames, whether it is a video file or a folder of images."""

from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Protocol

from edge_app.common.errors import InputError
from edge_app.frames.host import HostFrame
from edge_app.video.capture.camera import Camera, CaptureSettings, is_live
from edge_app.video.capture.live import LiveRecording
from edge_app.video.file import VideoFile
from edge_app.video.folder import FrameFolder
from edge_app.video.parts import RecordingInParts

DEFAULT_CAPTURE = CaptureSettings()


class Recording(Protocol):
    rate: float  # frames a second
    expected: int | None  # frames, where the recording says
    frames: int  # so far, damaged ones included
    damaged: int
    broken: bool  # it stops short of its end

    def __iter__(self) -> Generator[tuple[int, HostFrame], None, None]:
        """Frames with their numbers, from 1. A damaged frame's number is left out."""


def open_recording(path: Path, rate: float | None = None, capture: CaptureSettings = DEFAULT_CAPTURE) -> Recording:
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a video file or a folder of frames.")
    if path.is_dir():
        if rate is not None and not 5 <= rate <= 240:
            raise InputError(f"Polyps cannot be followed at {rate:g} frames a second. Give --fps from 5 to 240.")
        return FrameFolder(path, rate)
    if rate is not None:
        raise InputError(f"{path} is a video and has its own frame rate. Leave out --fps, which is for folders.")
    if _is_dicom(path):
        from edge_app.video.dicom import open_dicom  # pydicom takes a quarter of a second to import

        return open_dicom(path, capture)
    return VideoFile(path, capture)


def open_source(
    sources: Sequence[str], rate: float | None, capture: CaptureSettings, stop: Event | None = None
) -> Recording:
    """Opens a recording, in one part or several, or one connection to a live source. Setting `stop` ends the latter."""
    if len(sources) == 1 and is_live(sources[0]):
        return LiveRecording(Camera(sources[0], capture), capture.rate, stop or Event())
    if any(map(is_live, sources)):
        raise InputError("A live source cannot be a part of a recording. Give it alone.")
    if len({Path(source).resolve() for source in sources}) < len(sources):
        raise InputError("A part of the recording is given twice. Give each once, in order.")
    parts = [open_recording(Path(source), rate, capture) for source in sources]
    return parts[0] if len(parts) == 1 else RecordingInParts(parts)


def _is_dicom(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:  # what cannot be read is reported as it is opened for video
        return file.read(132)[128:] == b"DICM"
    return False
