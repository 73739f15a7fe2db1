"""How fast this device is: the core stage by stage, the overlay, start-up, memory, power and temperature."""

import resource
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from itertools import count, islice
from time import perf_counter
from typing import Any

import cv2
import numpy as np

from edge_app.common.machine import on_jetson, power_mode, process_age, temperature, watts
from edge_app.common.timer import StageTimer
from edge_app.frames.box import Box
from edge_app.frames.host import HostFrame, yuv_to_rgb
from edge_app.inference.backend import Models
from edge_app.inference.bundle import GOLDEN
from edge_app.overlay.renderer import Renderer
from edge_app.overlay.scene import STANDARD, Scene, state_of
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.scope.scope import Scope, ScopeSettings
from edge_app.reid.tracking.detector import Detection
from edge_app.video.planes import WEIGHTS
from edge_app.video.source import Recording

RATE = 60
PICTURE, POLYP = Box(560, 0, 1904, 1080), Box(1100, 400, 1400, 700)
SWEEP, PACE = 90, 4  # frames from one side to the other, and pixels a frame
SENSOR_FRAMES = 30
LATE_FRAMES = 2  # a result that takes longer than this many frames is late
ORDER = (
    "source",
    "scope picture",
    "detector",
    "staging",
    "motion",
    "views",
    "gallery",
    "core",
    "overlay",
    "end to end",
)

Frames = Generator[tuple[HostFrame, list[Detection] | None], None, None]


def drawn_speed(models: Models, frames: int) -> dict[str, Any]:
    return _measure(models, _drawn_frames(models), frames, ScopeSettings(), RATE)


def recording_speed(models: Models, recording: Recording, frames: int, scope: ScopeSettings) -> dict[str, Any]:
    return _measure(models, ((frame, None) for _, frame in recording), frames, scope, recording.rate)


def _drawn_frames(models: Models) -> Frames:
    """Yields 1080p60 for ever, with a polyp always in view. The detector runs as usual, though the box is given."""
    with np.load(models.bundle.folder / GOLDEN) as golden:
        wall = cv2.resize(golden["detector.image"][0], (int(PICTURE.width) + PACE * SWEEP, 1080))
    luma, red, blue = cv2.split(cv2.cvtColor(wall, cv2.COLOR_RGB2YCrCb))
    sources, to_rgb = (luma, blue[:, ::2].copy(), red[:, ::2].copy()), yuv_to_rgb(*WEIGHTS["bt601"], True)
    for index in count():
        planes, shift = [], PACE * abs(index % (2 * SWEEP) - SWEEP)
        for source, black, step in zip(sources, (0, 128, 128), (1, 2, 2), strict=True):
            planes.append(plane := np.full((1080, 1920 // step), black, np.uint8))
            left, width = int(PICTURE.x0) // step, int(PICTURE.width) // step
            plane[:, left : left + width] = source[:, shift // step :][:, :width]
        yield HostFrame(planes, index / RATE, to_rgb=to_rgb), [Detection(POLYP, 1.0)]


def _measure(models: Models, frames: Frames, most: int, scope: ScopeSettings, rate: float) -> dict[str, Any]:
    """Times the stages one after the other, so that each has a core to itself.

    The tower reads, analyses and draws side by side.
    """
    timer, renderer, powers, heats = StageTimer(kept=most), Renderer(), list[float](), list[float]()
    pipeline, start_up, size = Pipeline(replace(models, timer=timer), Scope(scope)), 0.0, (0, 0)
    with closing(frames):
        timer.start()
        for index, (frame, given) in enumerate(islice(frames, most)):
            timer.lap("source")
            began, size = perf_counter(), frame.size
            result = pipeline.step(frame, given, STANDARD.viewport(stored=False))
            timer.add("core", perf_counter() - began)
            renderer.follow(scene := Scene(result, state_of(result), result.viewport_image))
            renderer.draw(scene)
            timer.lap("overlay")
            timer.add("end to end", perf_counter() - began)
            start_up = start_up or process_age()
            if on_jetson() and not index % SENSOR_FRAMES:
                powers += filter(None, [watts()])
                heats += filter(None, [temperature()])
            timer.start()
    stages, rates = timer.figures(), {s: 1000 / timer.milliseconds(s).mean() for s in ("source", "core", "overlay")}
    return {
        "backend": models.backend,
        "frames": len(timer.milliseconds("core")),
        "size": size,
        "rate": rate,
        "fps": round(float(min(rates.values())), 1),
        "keeps_up": bool(min(rates.values()) >= rate and stages["end to end"]["p99"] <= 1000 * LATE_FRAMES / rate),
        "latency_ms": dict(sorted(stages.items(), key=lambda stage: ORDER.index(stage[0]))),
        "start_up_s": round(start_up, 2),
        "peak_memory_mb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024),
        "power_mode": power_mode(),
        "power_w": {"mean": round(float(np.mean(powers)), 1), "most": round(max(powers), 1)} if powers else None,
        "temperature_c": max(heats, default=None),
    }
