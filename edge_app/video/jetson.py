"""A capture card through jetson-utils, as raw YUV: its own conversion assumes full-range BT.601, which HD is not."""

import ctypes
from collections.abc import Generator
from pathlib import Path

import av

from edge_app.frames.frame import Size
from edge_app.video.planes import FULL_RANGE
from edge_app.video.signal import SignalError

FORMATS = {
    "yuyv": "yuyv422",
    "uyvy": "uyvy422",
    "yvyu": "yvyu422",
    "nv12": "nv12",
    "i420": "yuv420p",
    "rgb8": "rgb24",
    "bgr8": "bgr24",
}
FIRST_FRAME_MS, NEXT_FRAME_MS = 3000, 700
JPEG_MATRIX = 5  # FFmpeg's number for BT.601


def jetson_frames(device: Path, size: Size, rate: float) -> Generator[av.VideoFrame, None, None]:
    """Until the signal stops. An unplugged card only times out, and has to be opened afresh."""
    try:
        # The extension itself: the package around it needs docker and requests, and shadows its functions.
        from jetson_utils_python import videoSource
    except ImportError as error:
        raise SignalError("jetson-utils is not installed") from error
    # A hardware decoder's frames lie in GPU memory, although the binding calls them mapped.
    options = {"width": size[0], "height": size[1], "framerate": rate, "codecType": "cpu", "zeroCopy": True}
    source = None
    try:
        source = videoSource(str(device), options=options)
        jpeg = source.GetOptions()["codec"].lower() == "mjpeg"
        timeout, layout = FIRST_FRAME_MS, None
        # Any format that it does not know, such as "raw", leaves the frame as the card sent it.
        while (image := source.Capture(format="raw", timeout=timeout)) is not None:
            if layout != (layout := (image.width, image.height, FORMATS[image.format])):
                decoder = av.CodecContext.create("rawvideo", "r")
                decoder.width, decoder.height, decoder.pix_fmt = layout
            # Copied at once: the library writes over it four frames later.
            packet = av.Packet(image.size)
            ctypes.memmove(packet.buffer_ptr, image.ptr, image.size)
            (frame,) = decoder.decode(packet)
            if jpeg:
                frame.colorspace, frame.color_range = JPEG_MATRIX, FULL_RANGE
            timeout = NEXT_FRAME_MS
            yield frame
    except Exception as error:  # it raises nothing narrower
        raise SignalError(f"jetson-utils failed: {error}") from error
    finally:
        del source  # frees the device, or a replugged card comes back under another number
