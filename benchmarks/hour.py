"""python -m benchmarks.hour VIDEO: does a frame cost more, or memory grow, in a long procedure or a crowded one?"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import typer

from benchmarks.videos import remuxed
from edge_app.frames.box import Box
from edge_app.inference.backend import Models, open_models
from edge_app.inference.bundle import open_bundle
from edge_app.overlay.renderer import Renderer
from edge_app.overlay.scene import STANDARD, Scene, state_of
from edge_app.procedure.run import Run
from edge_app.record.export import export
from edge_app.reid.gallery.events import Numbered, Sighted
from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.scope.scope import Scope, ScopeSettings
from edge_app.reid.tracking.detector import Detection
from edge_app.video.source import open_recording


def megabytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 >> 20


def long_procedure(video: Path, models: Models, folder: Path, loops: int) -> None:
    """Every loop has the same frames, so only what has piled up can make one dearer."""
    frames, marks = open_recording(video).expected, [(time.process_time(), 0)]

    def progress(number: int) -> None:
        if number % frames == 0:
            marks.append((time.process_time(), megabytes()))

    recording = open_recording(remuxed([video] * loops, folder / "long.mp4"))
    marks[0] = time.process_time(), 0
    summary = Run(recording, folder).through(models, ScopeSettings(), progress)
    costs = 1000 * np.diff([seconds for seconds, _ in marks]) / frames
    print(
        f"{summary['seconds'] / 60:.0f} minutes, {len(summary['polyps'])} polyps, {len(summary['undecided'])} undecided"
    )
    print("processor ms a frame, loop by loop:", *costs.round(2), "\nMB:", *(size for _, size in marks[1:]))
    start = time.perf_counter()
    export([folder / "record.sqlite"], ["html", "json", "csv"], folder / "export")
    print(f"its report, summary and table: {time.perf_counter() - start:.2f} s")


def crowd(video: Path, models: Models, in_view: int, known: int) -> None:
    rng, gallery = np.random.default_rng(0), Gallery()
    for id, vector in enumerate(rng.normal(size=(known, 256)), 1):
        times, nothing = (
            dict.fromkeys(("time", "start", "end"), 0),
            dict.fromkeys(("views", "view_times", "companions"), ()),
        )
        gallery.apply(
            Sighted(sighting=id, contrast=1, ended=True, embedding=vector / np.linalg.norm(vector), **times, **nothing)
        )
        gallery.apply(Numbered(time=0, sighting=id, polyp=id))
    pipeline, renderer, times = Pipeline(models, Scope(ScopeSettings()), gallery=gallery), Renderer(), []
    renderer._memory.gallery.sightings, renderer._memory.gallery.firsts = dict(gallery.sightings), dict(gallery.firsts)
    boxes = [Detection(Box.from_size(680 + 220 * n, 200 + 120 * n, 200, 200), 1.0) for n in range(in_view)]
    for _, (_, frame) in zip(range(600), open_recording(video), strict=False):
        start = time.thread_time()
        result = pipeline.step(frame, boxes, STANDARD.viewport(stored=False))
        renderer.follow(scene := Scene(result, state_of(result), result.viewport_image))
        renderer.draw(scene)
        times.append(1000 * (time.thread_time() - start))
    mean, p99 = np.mean(times), np.percentile(times, 99)
    print(f"{in_view} in view, {known} known, with the overlay: mean {mean:.1f} ms, 99th percentile {p99:.1f} ms")


def main(video: Path, loops: int = 60) -> None:
    cv2.setNumThreads(1)
    with open_models(open_bundle()) as models, TemporaryDirectory() as folder:
        if loops:
            long_procedure(video, models, Path(folder), loops)
        for in_view, known in ((1, 0), (1, 200), (5, 0), (5, 200)):
            crowd(video, models, in_view, known)


if __name__ == "__main__":
    typer.run(main)
