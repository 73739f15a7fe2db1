"""python -m tests.frames.on_gpu CHECK: what test_cuda.py runs in a process with a real or a stand-in pycuda."""

import json
import sys
import time
from itertools import islice

import cv2
import numpy as np
from pycuda import driver

from edge_app.common.errors import DeviceError
from edge_app.frames.box import Box
from edge_app.frames.host import HostFrame, yuv_to_rgb
from edge_app.inference.context import open_kernels, open_stream
from edge_app.video.phantom import Phantom

BOXES = {
    "picture": (Box(380, 0, 1280, 720), (288, 224)),
    "polyp": (Box(700.3, 250.6, 1010.2, 560.5), (128, 128)),
    "enlarged": (Box(800.5, 300.5, 840.5, 340.5), (128, 128)),
    "over the corner": (Box(1100, 600, 1400, 900), (192, 192)),
    "off the frame": (Box(-300, -300, -100, -100), (17, 9)),
}


def frames():
    screen = next(islice(Phantom().frames(every=60), 1, None))[0]
    luma, red, blue = cv2.split(cv2.cvtColor(screen, cv2.COLOR_RGB2YCrCb))
    planes, to_rgb = [luma, *(cv2.resize(plane, (640, 360)) for plane in (blue, red))], yuv_to_rgb(0.299, 0.114, True)
    yield "rgb", HostFrame([screen])
    yield "4:2:0", HostFrame(planes, to_rgb=to_rgb)
    yield "one field", HostFrame([plane[::2] for plane in planes], size=(1280, 720), to_rgb=to_rgb)
    yield "4K", HostFrame([cv2.resize(plane, None, fx=3, fy=3) for plane in planes], size=(1280, 720), to_rgb=to_rgb)


def kernels():
    """For each kernel and kind of frame: the mean difference from the CPU, in grey levels or as a share."""
    found, mask = {}, cv2.circle(np.zeros((270, 480), np.uint8), (310, 135), 120, 255, -1)
    with open_stream() as stream:
        opened, engine_input = open_kernels(stream), stream.allocate(3 * 288 * 224)
        for kind, host in frames():
            frame = opened.load(host)
            pairs = {"thumbnail": (frame.thumbnail(), host.thumbnail())}
            for name, (box, size) in BOXES.items():
                ordered, grey_view = frame.order(box, size), frame.grey_view(box)
                frame.fill(engine_input, box, size, mask)
                masked = stream.fetch(engine_input, (*size[::-1], 3), np.uint8)
                ours, theirs = grey_view(), host.grey_view(box)()
                pairs[name] = ordered(), host.sample(box, size)
                pairs[f"{name}, masked"] = masked(), host.sample(box, size, mask)
                pairs[f"{name}, miniature"] = ours.miniature, theirs.miniature
                found[f"{kind}, {name}, sharpness"] = abs(ours.sharpness() - theirs.sharpness()) / (
                    1 + theirs.sharpness()
                )
            found |= {f"{kind}, {name}": np.abs(a.astype(int) - b).mean() for name, (a, b) in pairs.items()}
    return found


def traffic():
    """The stand-in's counts for each frame of two polyps in view, what is left at the end, and a fault's message."""
    from edge_app.inference.backend import open_models
    from edge_app.inference.bundle import open_bundle
    from edge_app.overlay.scene import STANDARD
    from edge_app.reid.pipeline import Pipeline
    from edge_app.reid.scope.scope import Scope, ScopeSettings
    from edge_app.reid.tracking.buffer import TrackletBuffer
    from edge_app.reid.tracking.detector import Detection

    kept, settle, found = [], TrackletBuffer.settle, []
    TrackletBuffer.settle = lambda buffer, view, quality: kept.append(view) or settle(buffer, view, quality)
    with open_models(open_bundle(), "tensorrt") as models:
        pipeline = Pipeline(models, Scope(ScopeSettings(picture=Box(190, 0, 640, 360))))
        for index, (screen, boxes) in enumerate(islice(Phantom().frames(), 45, 90)):
            driver.calls.clear()
            kept.clear()
            screen, polyp = cv2.resize(screen, (640, 360)), Box(*(side / 2 for side in boxes[1]))
            given = [Detection(polyp, 1.0), Detection(Box(230, 200, 290, 260), 1.0)]
            result = pipeline.step(HostFrame([screen], index / 30), given, STANDARD.viewport())
            views = {"kept": len(kept), "wide": sum(view.wide is not None for view in kept)}
            shown = {**views, "staged": result.viewport_image.image.nbytes, "polyps": [s.polyp for s in result.shown]}
            found.append({"allocate": 0, **driver.calls, **shown})
    left, fault = len(driver.alive), None
    try:
        with open_models(open_bundle(), "tensorrt", checked=False) as models:
            driver.faults.append("an illegal memory access was encountered")
            Pipeline(models, Scope(ScopeSettings())).step(HostFrame([screen]))
    except DeviceError as error:
        fault = str(error)
    return {"frames": found, "left": left, "fault": fault}


def speed():
    """On a real GPU: the milliseconds that a 1080p frame's kernels take, and that Python takes to order them."""
    planes = [np.full(shape, 128, np.uint8) for shape in ((1080, 1920), (540, 960), (540, 960))]
    host, mask, times = HostFrame(planes, to_rgb=yuv_to_rgb(0.2126, 0.0722, False)), np.ones((270, 480), np.uint8), []
    with open_stream() as stream:
        opened, engine_input = open_kernels(stream), stream.allocate(3 * 288 * 224)
        for _ in range(200):
            began, frame = time.perf_counter(), opened.load(host)
            start = driver.Event().record(stream.native)
            frame.fill(engine_input, Box(560, 0, 1904, 1080), (288, 224), mask)
            frame.fill(engine_input, Box(1000, 300, 1400, 700), (128, 128), mask)
            grey_view = frame.grey_view(Box(1050, 350, 1350, 650))
            end, ordered = driver.Event().record(stream.native), time.perf_counter()
            grey_view()
            times.append((end.time_since(start), 1000 * (ordered - began)))
    return dict(zip(("kernels_ms", "python_ms"), np.median(times, 0).tolist(), strict=True))


if __name__ == "__main__":
    print(json.dumps({"kernels": kernels, "traffic": traffic, "speed": speed}[sys.argv[1]]()))
