"""From a decoder's frame to a HostFrame, without copying or converting its pixels."""

from functools import cache
from typing import cast

import av
import numpy as np

from edge_app.frames.host import HostFrame, yuv_to_rgb

PLANAR = {f"yuv{range_}{chroma}p" for range_ in ("", "j") for chroma in (411, 420, 422, 444)}
# The weights of red and blue in luma, by FFmpeg's number for the standard.
BT601, BT709, BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)
STANDARDS = {1: BT709, 5: BT601, 6: BT601, 9: BT2020, 10: BT2020}
FULL_RANGE = 2
_matrix = cache(yuv_to_rgb)


def host_frame(frame: av.VideoFrame, time: float) -> HostFrame:
    # The two fields are a moment apart, and comb wherever the scope moves.
    rows = slice(None, None, 2 if frame.interlaced_frame else 1)
    size = frame.width, frame.height
    if frame.format.is_rgb or frame.format.has_palette:
        return HostFrame([frame.to_ndarray(format="rgb24")[rows]], time, size)
    weights = STANDARDS.get(frame.colorspace, BT709 if frame.height >= 720 else BT601)
    if frame.format.name not in PLANAR:
        frame = frame.reformat(format="yuv422p")
    full_range = frame.color_range == FULL_RANGE or frame.format.name.startswith("yuvj")
    planes = [np.frombuffer(cast(bytes, p), np.uint8).reshape(p.height, -1)[rows, : p.width] for p in frame.planes]
    return HostFrame(planes, time, size, _matrix(*weights, full_range))
