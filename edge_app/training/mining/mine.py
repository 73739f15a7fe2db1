"""`mine`: a folder of recordings and records, several at a time, into a folder of training segments."""

import hashlib
import os
import shutil
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

from edge_app.common.errors import DeviceError, InputError
from edge_app.common.files import files_under, locked, put_in_place, result_folder, write_whole
from edge_app.common.pages import render
from edge_app.common.progress import Progress
from edge_app.inference.backend import Backend, open_models
from edge_app.inference.bundle import open_bundle
from edge_app.reid.scope.scope import ScopeSettings
from edge_app.training.data.segments import mined_folders, read_mined
from edge_app.training.mining.extract import STRIP, from_record, from_recording
from edge_app.video.capture.camera import CaptureSettings
from edge_app.video.source import open_recording

VIDEOS = {
    *(".asf", ".avi", ".dcm", ".flv", ".m2ts", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ts", ".vob", ".webm", ".wmv"),
}
RECORD = ".sqlite"
SAMPLED_BYTES = 1 << 20
INDEX, SHEET = "index.html", "sheet.html"


@dataclass(frozen=True)
class Mine:
    out: Path
    bundle: Path | None
    backend: Backend
    scope: ScopeSettings
    capture: CaptureSettings

    def through(
        self, sources: list[Path], jobs: int | None, progress: Progress, skip: Callable[[str], None]
    ) -> dict[str, int]:
        """Mines the sources, and returns the counts.

        What is in `out` already is not done again. `skip` is told of each file that cannot be used.
        """
        skipped: list[str] = []

        def count_and_skip(problem: str) -> None:
            skipped.append(problem)
            skip(problem)

        files = [file for source in sources for file in recordings_in(source, count_and_skip)]
        named: dict[str, Path] = {}
        if not files:
            raise InputError(f"{sources[0]} holds no video and no record. Give the folder that holds them.")
        with open_models(open_bundle(self.bundle), self.backend):
            pass  # a fault shows once, and engines are built once
        with result_folder(self.out), locked(self.out, f"Another 'mine' is writing to {self.out}. Wait for it."):
            for file in files:
                try:
                    named[content_name(file)] = file
                except OSError as error:
                    count_and_skip(f"{file}: {error.strerror}.")
            waiting = {name: file for name, file in named.items() if not (self.out / name).exists()}
            for done, problem in enumerate(self._in_parallel(waiting, jobs), len(files) - len(waiting) + 1):
                if problem:
                    count_and_skip(problem)
                progress(done, len(files))
            if not any((self.out / name).exists() for name in named):
                raise InputError("None of the files can be used.")
            counts = {folder.name: len(mined_folders(folder)) for folder in mined_folders(self.out)}
            write_whole(self.out / INDEX, render("training/mining/mined.html", counts=counts, sheet=SHEET))
        return {"Procedures": len(counts), "Segments": sum(counts.values()), "Skipped": len(skipped)}

    def _in_parallel(self, waiting: dict[str, Path], jobs: int | None) -> Iterator[str | None]:
        # Not forked: neither CUDA nor ONNX Runtime's threads survive that.
        pool = ProcessPoolExecutor(jobs or len(os.sched_getaffinity(0)), get_context("spawn"), _start_worker)
        try:
            for future in as_completed([pool.submit(self._one, file, name) for name, file in waiting.items()]):
                yield future.result()
        except BrokenProcessPool as error:
            raise DeviceError("A worker was killed, perhaps for want of memory. Go on with fewer --jobs.") from error
        finally:
            pool.shutdown(cancel_futures=True)

    def _one(self, file: Path, name: str) -> str | None:
        """Returns what is wrong with the file. Its folder gets its name only once it is whole."""
        shutil.rmtree(partial := self.out / f".{name}", ignore_errors=True)
        partial.mkdir()
        try:
            if file.suffix.lower() == RECORD:
                from_record(file, partial)
            else:
                with open_models(open_bundle(self.bundle), self.backend, checked=False) as models:
                    from_recording(open_recording(file, capture=self.capture), models, self.scope, partial)
        except InputError as error:
            shutil.rmtree(partial)
            return str(error) if str(file) in str(error) else f"{file}: {error}"
        rows = [(folder.name, read_mined(folder), (folder / STRIP).read_bytes()) for folder in mined_folders(partial)]
        write_whole(partial / SHEET, render("training/mining/sheet.html", name=name, rows=rows))
        put_in_place(partial, self.out / name)
        return None


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once and quietly


def recordings_in(source: Path, skip: Callable[[str], None]) -> Iterator[Path]:
    if not source.exists():
        raise InputError(f"{source} does not exist. Give a recording, a record, or a folder of them.")
    if not source.is_dir():
        yield source
        return
    for path in files_under(source, skip):
        # A run's annotated.mp4 has boxes drawn in, and its record is taken instead.
        if path.suffix.lower() in {*VIDEOS, RECORD} and path.name != "annotated.mp4":
            yield path


def content_name(file: Path) -> str:
    """Returns a name made from a file's content.

    Its own name may be the patient's, and a copy must not count as another procedure.
    """
    size = file.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with file.open("rb") as opened:
        for start in (0, size // 2, max(size - SAMPLED_BYTES, 0)):
            opened.seek(start)
            digest.update(opened.read(SAMPLED_BYTES))
    return digest.hexdigest()[:16]
