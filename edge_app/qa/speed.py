"""How fast the core is on this device, with a 1080p picture and a polyp always in view."""

from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

import cv2
import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.host import HostFrame, yuv_to_rgb
from edge_app.inference.backend import Models
from edge_app.inference.bundle import GOLDEN
from edge_app.reid.detector import Detection
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.scope import Scope, ScopeSettings
from edge_app.video.planes import WEIGHTS

RATE, FRAMES, RUNS = 60, 90, 20
PICTURE, POLYP = Box(560, 0, 1904, 1080), Box(1100, 400, 1400, 700)


def measure_speed(models: Models) -> dict[str, Any]:
    with np.load(models.bundle.folder / GOLDEN) as golden:
        wall = cv2.resize(golden["detector.image"][0], (int(PICTURE.width) + 4 * FRAMES, 1080))
    wall_planes = [cv2.cvtColor(wall, cv2.COLOR_RGB2YCrCb)[..., channel] for channel in (0, 2, 1)]
    pipeline, to_rgb, times = Pipeline(models, Scope(ScopeSettings())), yuv_to_rgb(*WEIGHTS["bt601"], True), []
    for index in range(FRAMES):
        planes = [np.full((1080, 1920), black, np.uint8) for black in (0, 128, 128)]
        for plane, source in zip(planes, wall_planes, strict=True):
            plane[PICTURE.slices()] = source[:, 4 * index :][:, : int(PICTURE.width)]
        frame = HostFrame([planes[0], *(plane[:, ::2].copy() for plane in planes[1:])], index / RATE, to_rgb=to_rgb)
        times.append(_milliseconds(partial(pipeline.step, frame, [Detection(POLYP, 1.0)])))
    stages = {"frame": times} | {
        name: [_milliseconds(runner.run) for _ in range(RUNS)] for name, runner in models.runners.items()
    }
    return {
        "fps": 1000 / float(np.mean(times)),
        "latency_ms": {
            name: {"median": float(np.median(ms)), "p99": float(np.percentile(ms, 99))} for name, ms in stages.items()
        },
    }


def _milliseconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return 1000 * (perf_counter() - start)
