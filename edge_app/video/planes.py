"""From a decoder's frame to a HostFrame. Planar YUV is neither copied nor converted."""

from functools import cache
from typing import Literal, cast

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from edge_app.common.settings import Settings
from edge_app.frames.frame import Image
from edge_app.frames.host import HostFrame, yuv_to_rgb

PLANAR = {f"yuv{range_}{chroma}p" for range_ in ("", "j") for chroma in (411, 420, 422, 444)}
WEIGHTS = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}  # of red and blue in luma
TAGS = {1: "bt709", 5: "bt601", 6: "bt601", 9: "bt2020", 10: "bt2020"}  # FFmpeg's numbers
LIMITED_RANGE, FULL_RANGE = 1, 2
COMBED = 1.1
TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}
_matrix = cache(yuv_to_rgb)


class Colour(Settings):
    """For a source that labels its colours wrongly."""

    matrix: Literal["auto", "bt601", "bt709", "bt2020"] = "auto"
    range: Literal["auto", "limited", "full"] = "auto"


class Unpacker:
    def __init__(self, colour: Colour) -> None:
        self._colour = colour
        self._reformatter = VideoReformatter()

    def host_frame(self, frame: av.VideoFrame, time: float, aspect: float = 1.0) -> HostFrame:
        """Returns the frame upright, as a player shows it. `aspect` is a pixel's width over its height."""
        size, interlaced, turn = (frame.width, frame.height), frame.interlaced_frame, frame.rotation % 360
        planes: list[Image]
        if frame.format.is_rgb or frame.format.has_palette:
            planes, to_rgb = [self._reformatter.reformat(frame, format="rgb24").to_ndarray()], None
        else:
            by_size = "bt709" if frame.height >= 720 else "bt601"
            matrix = TAGS.get(frame.colorspace, by_size) if self._colour.matrix == "auto" else self._colour.matrix
            if frame.format.name not in PLANAR:
                halved = frame.format.chroma_height(frame.height) < frame.height
                frame = self._reformatter.reformat(frame, format="yuv420p" if halved else "yuv422p")
            full = frame.color_range == FULL_RANGE or frame.format.name.startswith("yuvj")
            to_rgb = _matrix(*WEIGHTS[matrix], full if self._colour.range == "auto" else self._colour.range == "full")
            planes = [np.frombuffer(cast(bytes, p), np.uint8).reshape(p.height, -1)[:, : p.width] for p in frame.planes]
        planes = one_field(planes, interlaced)
        if turn in TURNS:
            planes = [cv2.rotate(plane, TURNS[turn]) for plane in planes]
            size, aspect = (size, aspect) if turn == 180 else (size[::-1], 1 / aspect)
        return HostFrame(planes, time, size, to_rgb, aspect)


def one_field(planes: list[Image], flagged: bool = False) -> list[Image]:
    """Returns one field's rows, if the frame is interlaced.

    Two fields are a moment apart, and comb wherever the scope moves. Cards and exported frames do not flag them.
    """
    return [plane[::2] for plane in planes] if flagged or _combed(planes[0]) else planes


def _combed(plane: Image) -> bool:
    """Returns whether a row is further from the next than from the next but one."""
    if len(plane) < 32:
        return False
    first, second, third = (plane[row::32][: len(plane) // 32] for row in range(3))
    return cv2.norm(first, second, cv2.NORM_L1) > COMBED * cv2.norm(first, third, cv2.NORM_L1) + first.size / 10
