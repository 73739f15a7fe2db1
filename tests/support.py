"""What several test files need: the real command, and recordings made on the spot."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from edge_app.frames.box import Box
from edge_app.video.phantom import Phantom

ROOT = Path(__file__).parents[1]
STANDINS = ROOT / "tests/standins"
FORMAT_1 = ROOT / "tests/formats/format-1/bundle"
# Stretches of the phantom: polyp 1, polyp 2, polyp 1 from another angle, and plain wall.
FIRST, OTHER, AGAIN, WALL = (50, 80), (170, 200), (290, 320), (120, 135)
COMMAND = str(Path(sys.executable).with_name("polyp-reid"))


def polyp_reid(*arguments, status=0, env=None, **options):
    done = subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, env=os.environ | (env or {}), **options
    )
    assert "Traceback" not in done.stderr
    assert done.returncode == status, done.stderr
    return done


def standin_gpu(cache):
    """The environment for a machine that has TensorRT, pycuda and nvcc."""
    path = f"{STANDINS / 'gpu'}{os.pathsep}{os.environ['PATH']}"
    return {"PYTHONPATH": str(STANDINS / "gpu"), "PATH": path, "XDG_CACHE_HOME": str(cache)}


def read_json(path):
    return json.loads(path.read_text())


def read_tracks(out):
    return [[float(cell) for cell in line.split(",")] for line in (out / "tracks.txt").read_text().splitlines()]


def write_video(path, images, codec="libx264", rate=30, pixels="yuv420p", options=None, muxer=None, **context):
    with av.open(str(path), "w", options=muxer) as container:
        stream = container.add_stream(codec, rate, options or {"preset": "veryfast", "crf": "18"})
        for index, image in enumerate(images):
            if not index:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
                stream.codec_context.pix_fmt = pixels
                for name, value in context.items():
                    setattr(stream.codec_context, name, value)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")))
        container.mux(stream.encode())
    return path


def read_video(path):
    with av.open(str(path)) as container:
        for frame in container.decode(video=0):
            yield frame.to_ndarray(format="rgb24")


@cache
def phantom():
    """The demo's procedure at half size: each frame's screen, and its polyps' boxes by number."""
    return [
        (cv2.resize(screen, (640, 360)), {number: Box(*np.divide(box, 2).tolist()) for number, box in boxes.items()})
        for screen, boxes in Phantom().frames()
    ]


def screens(start=0, stop=None):
    return [screen.copy() for screen, _ in phantom()[start:stop]]


def mot_text(boxes_by_frame):
    return "".join(
        f"{frame},{id},{box.x0:.1f},{box.y0:.1f},{box.width:.1f},{box.height:.1f},1,-1,-1,-1\n"
        for frame, boxes in enumerate(boxes_by_frame, 1)
        for id, box in boxes.items()
    )


def read_lettering(image):
    if not shutil.which("tesseract"):
        pytest.skip("needs tesseract on the PATH")
    picture = cv2.imencode(".png", cv2.normalize(image.max(2), None, 0, 255, cv2.NORM_MINMAX))[1].tobytes()
    command, env = ["tesseract", "-", "-", "--psm", "6"], os.environ | {"OMP_THREAD_LIMIT": "1"}
    return subprocess.run(command, input=picture, capture_output=True, check=True, env=env).stdout.decode()
