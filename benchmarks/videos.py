"""Other recordings, made from one."""

from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import cv2

from tests.support import read_video, write_video


def remuxed(sources: list[Path], target: Path, rate: int = 30) -> Path:
    """The same coded frames, one video after the other, and perhaps at another rate."""
    with av.open(str(target), "w") as out:
        stream, before = None, 0
        for source in sources:
            with av.open(str(source)) as container:
                video = container.streams.video[0]
                stream = stream or out.add_stream_from_template(video)
                ticks = round(1 / (video.average_rate * video.time_base))
                for packet in filter(lambda packet: packet.size, container.demux(video)):
                    packet.pts, packet.dts = (stamp // ticks + before for stamp in (packet.pts, packet.dts))
                    packet.time_base, packet.duration, packet.stream = Fraction(1, rate), 1, stream
                    out.mux(packet)
                before += video.frames
    return target


def scaled(source: Path, target: Path, size: tuple[int, int], frames: int, **coding: object) -> Path:
    """In a process of its own: a command that is started later would inherit this one's peak memory."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(_scaled, source, target, size, frames, coding).result()


def _scaled(source: Path, target: Path, size: tuple[int, int], frames: int, coding: dict[str, object]) -> Path:
    return write_video(target, (cv2.resize(image, size) for image in islice(read_video(source), frames)), **coding)
