"""Writes RGB images as an H.264 file that browsers and players open."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2

from edge_app.frames.frame import Image, Size

TICKS = Fraction(1, 90_000)
BT601 = 6  # FFmpeg's number for the matrix that OpenCV converts with


@contextmanager
def video_writer(
    path: Path, size: Size, rate: float, fragmented: bool = False
) -> Iterator[Callable[[Image, float], None]]:
    """Gives a function that takes an image and its time. A fragmented file can be played even after a crash."""
    muxer = {"movflags": "empty_moov", "frag_duration": "1000000"} if fragmented else {}
    with av.open(f"file:{path}", "w", format="mp4", container_options=muxer) as container:
        options = {"preset": "ultrafast" if fragmented else "superfast", "crf": "23", "bf": "0"}
        stream = container.add_stream("libx264", Fraction(rate).limit_denominator(1001), options)
        codec = stream.codec_context
        codec.width, codec.height = size
        codec.time_base, codec.colorspace, codec.thread_type = TICKS, BT601, "AUTO"
        last, intact = -1, True

        def write(image: Image, time: float) -> None:
            nonlocal last, intact
            planes: Image = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
            frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            frame.pts = last = max(round(time / TICKS), last + 1)
            frame.time_base, frame.colorspace = TICKS, BT601
            intact = False
            container.mux(stream.encode(frame))
            intact = True

        try:
            yield write
        finally:
            if intact:  # after a failed write the muxer takes no more, and its refusal would hide the cause
                container.mux(stream.encode())
