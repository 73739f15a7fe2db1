"""python -m benchmarks.tower VIDEO...: the service's latency and drops, and how soon it shows trouble."""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import typer

from benchmarks.videos import remuxed
from edge_app.overlay.scene import SIZE
from tests.support import AGAIN, FIRST, phantom, standin_gpu
from tests.tower.rig import Signal, Tower, badge, until


def latency(folder: Path, video: Path, display: str) -> None:
    service, status = Tower(folder, source=str(video.resolve()), display=display).start(), {}
    process, megabytes = psutil.Process(service.process.pid), 0
    while service.process.poll() is None:
        megabytes = max(megabytes, process.memory_info().rss >> 20)
        time.sleep(1)
        status = service.status(may_have_ended=True) or status
    service.stop()
    print(f"display {display}: {status['frames']} frames, {status['dropped']} dropped, {status['latency_ms']} ms")
    print(f"  at most {megabytes} MB, with {len(status['procedure']['polyps'])} polyps in the gallery")


def reactions(folder: Path) -> None:
    """Timed on the pictures that reach the sink."""
    phantom()
    signal, screen, hang = Signal(folder / "signal").plug(), folder / "screen", folder / "hang"
    display = f"video/x-raw,format=RGB ! filesink buffer-mode=unbuffered location={screen}"
    env = standin_gpu(folder) | {"STANDIN_HANG": str(hang)}
    service, size = (
        Tower(folder, source=signal.address, display=display, backend="tensorrt").start(env),
        3 * SIZE[0] * SIZE[1],
    )

    def shown() -> str:
        last = screen.stat().st_size // size - 1
        return badge(np.memmap(screen, np.uint8, "r", last * size, (SIZE[1], SIZE[0], 3)))

    def after(name: str, act: Callable[[], object], state: str) -> None:
        start = time.monotonic()
        act()
        until(lambda: shown() == state)
        print(f"{name}: '{state}' on screen after {time.monotonic() - start:.2f} s")

    signal.showing = FIRST
    service.sees(1)
    after("signal lost", signal.unplug, "no signal")
    time.sleep(10)
    signal.showing = AGAIN
    after("signal back", signal.plug, "live")
    service.sees(1)
    after("inference stuck", hang.touch, "fault")
    service.stop(kill=True)
    signal.unplug()


def main(videos: list[Path]) -> None:
    """At 60 Hz the videos are played as one procedure, so that the gallery fills."""
    for sources, rate, display in ((videos, 60, "video/x-raw,format=BGRx ! fakesink"), (videos[:1], 30, "overlay.mp4")):
        with TemporaryDirectory() as folder:
            latency(Path(folder), remuxed(sources, Path(folder, "source.mp4"), rate=rate), display)
    with TemporaryDirectory() as folder:
        reactions(Path(folder))


if __name__ == "__main__":
    typer.run(main)
