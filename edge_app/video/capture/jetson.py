"""A capture card through jetson-utils, as raw YUV: its own conversion assumes full-range BT.601, which HD is not."""

import ctypes
from collections.abc import Generator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import av

from edge_app.frames.frame import Size
from edge_app.video.capture.signal import FIRST_FRAME_SECONDS, NEXT_FRAME_SECONDS, SignalError
from edge_app.video.planes import FULL_RANGE

FORMATS = {
    "yuyv": "yuyv422",
    "uyvy": "uyvy422",
    "yvyu": "yvyu422",
    "nv12": "nv12",
    "i420": "yuv420p",
    "rgb8": "rgb24",
}
UNPACKED = {"yuyv", "uyvy", "yvyu", "nv12"}  # into planes of their own, before the next capture
UNPADDED = 8  # at other widths GStreamer may pad the rows, and jetson-utils does not tell
JPEG_MATRIX = 5  # FFmpeg's number for BT.601


def jetson_frames(device: Path, size: Size, rate: float) -> Generator[av.VideoFrame, None, None]:
    """Yields a card's frames until the signal stops. An unplugged card only times out, and has to be opened afresh."""
    try:
        # The extension itself: the package around it needs docker and requests, and shadows its functions.
        from jetson_utils_python import Log, videoSource
    except ImportError as error:
        raise SignalError(f"jetson-utils cannot be loaded: {error}") from error
    # Or it would print pages to standard output at each opening, and into doctor's JSON.
    Log.SetFilename("stderr")
    Log.SetLevel("error")
    # A hardware decoder's frames lie in GPU memory, although the binding calls them mapped.
    options = {"width": size[0], "height": size[1], "framerate": rate, "codecType": "cpu", "zeroCopy": True}
    source = None
    try:
        source = videoSource(str(device), options=options)
        jpeg = source.GetOptions()["codec"].lower() == "mjpeg"
        timeout, layout = FIRST_FRAME_SECONDS, None
        while (image := _capture(source, timeout)) is not None and not image.width % UNPADDED:
            before, layout = layout, (image.width, image.height, FORMATS[image.format])
            if layout != before:
                decoder = av.CodecContext.create("rawvideo", "r")
                decoder.width, decoder.height, decoder.pix_fmt = layout
            # The library writes over its buffer four frames later. A format that has to be unpacked is copied by that.
            ring_slot = (ctypes.c_ubyte * image.size).from_address(image.ptr)
            pixels = memoryview(ring_slot) if image.format in UNPACKED else bytes(ring_slot)
            (frame,) = decoder.decode(av.Packet(pixels))
            if jpeg:
                frame.colorspace, frame.color_range = JPEG_MATRIX, FULL_RANGE
            timeout = NEXT_FRAME_SECONDS
            yield frame
    except Exception as error:  # it raises nothing narrower
        # Without its traceback, which would hold on to the source.
        raise SignalError(f"jetson-utils failed: {error}") from error.with_traceback(None)
    finally:
        del source  # frees the device, or a replugged card comes back under another number


def _capture(source: Any, seconds: float) -> Any:
    """Captures a frame, with one more try.

    jetson-utils raises once, and is well again, when it is woken for a frame that it has already given.
    """
    # Any format that it does not know, such as "raw", leaves the frame as the card sent it.
    capture = partial(source.Capture, format="raw", timeout=round(1000 * seconds))
    with suppress(Exception):
        return capture()
    return capture()
