"""A capture card through FFmpeg."""

from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from time import monotonic, sleep
from typing import Any

import av
from av.container import InputContainer

from edge_app.frames.frame import Size
from edge_app.video.capture.signal import FIRST_FRAME_SECONDS, NEXT_FRAME_SECONDS
from edge_app.video.capture.v4l2 import card_modes

# Uncompressed ones first.
FORMATS = {
    "YUYV": "yuyv422",
    "UYVY": "uyvy422",
    "YU12": "yuv420p",
    "NV12": "nv12",
    "RGB3": "rgb24",
    "BGR3": "bgr24",
    "MJPG": "mjpeg",
}
# No time-out ends FFmpeg's wait for a silent card, so it must not wait: 4 is AVFMT_FLAG_NONBLOCK, which has no name.
NO_WAITING = {"fflags": "4", "max_ts_probe": "0", "fpsprobesize": "0"}
POLL_SECONDS = 0.002


def card_frames(device: Path, size: Size, rate: float) -> Generator[av.VideoFrame, None, None]:
    """Yields a card's frames until the signal stops."""
    options = {"video_size": f"{size[0]}x{size[1]}", "framerate": f"{rate:g}", **_format(device, size, rate)}
    deadline = monotonic() + FIRST_FRAME_SECONDS
    with (
        suppress(av.error.ExitError),  # the time-out
        av.open(
            str(device), format="v4l2", container_options=options | NO_WAITING, timeout=FIRST_FRAME_SECONDS
        ) as card,
    ):
        while monotonic() < deadline:
            if not (packet := _copied_packet(card)):
                sleep(POLL_SECONDS)
                continue
            with suppress(av.FFmpegError):  # one damaged frame is no reason to lose the connection
                for frame in card.streams.video[0].decode(packet):
                    if not frame.is_corrupt:
                        yield frame
                        deadline = monotonic() + NEXT_FRAME_SECONDS


def _format(device: Path, size: Size, rate: float) -> dict[str, str]:
    """Returns the option for the card's best format.

    Unasked, FFmpeg takes any uncompressed format, even one that has only 5 frames a second at this size.
    """
    modes = [mode for mode in card_modes(device) if mode.format in FORMATS]
    modes.sort(key=lambda mode: (*mode.shortfall(size, rate), list(FORMATS).index(mode.format)))
    return {"input_format": FORMATS[modes[0].format]} if modes else {}


def _copied_packet(card: InputContainer) -> "av.Packet[Any] | None":
    """Returns a copy of the next packet, if one has come.

    FFmpeg's own lies in the card's memory, as would a raw frame made of it, and that goes when the card closes.
    """
    try:
        mapped = next(card.demux())
    except BlockingIOError:
        return None
    if not mapped.size:  # the driver has flagged it as damaged
        return None
    packet: av.Packet[Any] = av.Packet(mapped.size)
    packet.update(memoryview(mapped))
    packet.pts, packet.time_base = mapped.pts, mapped.time_base
    return packet
