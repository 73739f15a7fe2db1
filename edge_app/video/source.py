"""A recording as numbered frames, whether it is a video file or a folder of images."""

from collections.abc import Generator
from pathlib import Path
from typing import Protocol

from edge_app.common.errors import InputError
from edge_app.frames.host import HostFrame
from edge_app.video.camera import Camera, CaptureSettings, is_live
from edge_app.video.file import VideoFile
from edge_app.video.folder import FrameFolder
from edge_app.video.live import LiveRecording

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
    return VideoFile(path, capture)


def open_source(source: str, rate: float | None, capture: CaptureSettings) -> Recording:
    """A recording, or one connection to a live source."""
    if is_live(source):
        return LiveRecording(Camera(source, capture), capture.rate)
    return open_recording(Path(source), rate, capture)
