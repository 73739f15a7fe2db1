"""One recording, as one procedure, into a folder of results."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from threading import Event
from typing import Any

from edge_app.common.files import write_json, write_whole
from edge_app.inference.backend import Models
from edge_app.overlay.renderer import Renderer
from edge_app.overlay.scene import SIZE, STANDARD, Scene, state_of
from edge_app.procedure.loop import play
from edge_app.procedure.mot import GivenBoxes, mot_line, track_row
from edge_app.record.report import report
from edge_app.record.store import About, add_to_record, create_record, jpegs, read_record
from edge_app.record.summary import summary
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.scope.absence import Absence
from edge_app.reid.scope.scope import Scope, ScopeSettings
from edge_app.video.capture.live import LiveRecording
from edge_app.video.output.writer import video_writer
from edge_app.video.source import Recording


@dataclass
class Run:
    recording: Recording
    out: Path
    boxes: GivenBoxes | None = None
    video: bool = False
    stop: Event = field(default_factory=Event)  # set it to end early, with the results so far

    def through(self, models: Models, scope: ScopeSettings, progress: Callable[[int], None]) -> dict[str, Any]:
        """Writes the results, and returns the summary."""
        # A file is one procedure, but a live source can go on to the next patient.
        pipeline = Pipeline(models, Scope(scope), Absence() if isinstance(self.recording, LiveRecording) else None)
        record, about = self.out / "record.sqlite", About(bundle=models.bundle.hash, backend=models.backend)
        with ExitStack() as stack:
            steps = stack.enter_context(
                closing(play(self.recording, pipeline, self.boxes, STANDARD.viewport() if self.video else None))
            )
            first = next(steps)  # input that cannot be used fails here, before anything is written
            tracks = stack.enter_context((self.out / "tracks.txt").open("x"))
            create_record(record, about)
            renderer, annotated = Renderer(), self.out / "annotated.mp4"
            write = stack.enter_context(video_writer(annotated, SIZE, self.recording.rate)) if self.video else None
            for number, frame, result in chain([first], steps):
                about.count(result.time + 1 / self.recording.rate, frame is None, result.picture is not None)
                about.last_inside = about.seconds if result.picture else about.last_inside
                tracks.writelines(mot_line(track_row(number, shown)) for shown in result.shown)
                if result.events:
                    add_to_record(record, about, result.events, jpegs(result.views))
                if write:
                    renderer.follow(
                        scene := Scene(result, state_of(result) if frame else "damaged", result.viewport_image)
                    )
                    write(renderer.draw(scene), result.time)
                progress(number)
                if self.stop.is_set():
                    break
            about.no_boxes_given = self.boxes is not None and self.boxes.empty
            if self.stop.is_set():
                about.ending = "interrupted"
            else:
                about.ending = "broken" if self.recording.broken else "complete"
                about.frames, about.damaged_frames = self.recording.frames, self.recording.damaged
                about.boxes_unused = self.boxes.unused if self.boxes else 0
            last = pipeline.tick(about.seconds)
            add_to_record(record, about, last.events, jpegs(last.views))
        stored = read_record(record)
        write_json(self.out / "summary.json", outcome := summary(stored))
        write_whole(self.out / "report.html", report(stored))
        return outcome
