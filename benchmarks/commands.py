"""python -m benchmarks.commands SHARED PROCEDURE: the commands, on small and large inputs."""

import os
import random
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.videos import scaled
from edge_app.common.tables import read_table, write_table
from edge_app.qa.pairs.pair_set import PAIR_COLUMNS, VIEW_COLUMNS
from tests.support import COMMAND, read_json


def timed(name: str, *arguments: object) -> None:
    with TemporaryDirectory() as out:
        start = time.perf_counter()
        process = subprocess.Popen(
            [COMMAND, *map(str, arguments), "--out", out], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        *_, usage = os.wait4(process.pid, 0)
        seconds, summary = time.perf_counter() - start, Path(out, "summary.json")
        assert any(Path(out).glob("*.html")), f"{name} failed"
        rate = f", {read_json(summary)['frames'] / seconds:.0f} frames/s" if summary.exists() else ""
        print(f"{name}: {seconds:.1f} s{rate}, {usage.ru_maxrss / 1024:.0f} MB", flush=True)


def write_pairs(source: Path, folder: Path, count: int) -> Path:
    """Every segment has eight image files of its own, so that nothing can be read only once."""
    rows, rng, views = read_table(source / "segments.csv", VIEW_COLUMNS), random.Random(0), []
    folder.mkdir()
    for segment in range(2 * count):
        first = rng.randrange(len(rows) - 8)
        for place, (_, cells) in enumerate(rows[first : first + 8]):
            (folder / (name := f"{segment}-{place}.jpg")).symlink_to((source / cells["path"]).resolve())
            views.append((segment, name, *(cells[column] for column in VIEW_COLUMNS[2:])))
    write_table(folder / "segments.csv", VIEW_COLUMNS, views)
    write_table(folder / "pairs.csv", PAIR_COLUMNS, [(2 * n, 2 * n + 1, n % 2, n // 12) for n in range(count)])
    return folder / "pairs.csv"


def main(shared: Path, procedure: Path, tenfold: bool = True, peer: Path | None = None) -> None:
    """--peer is the Python of an environment for SHARED/tools/peer_speed.py."""
    video = procedure / "procedure.mp4"
    for _ in range(5):
        timed("run", "run", video)
        if peer:
            tool = [
                peer,
                shared / "tools/peer_speed.py",
                video,
                procedure / "boxes.txt",
                "--models",
                peer.parent / "models",
            ]
            print(
                "the peer:", subprocess.check_output(tool, stderr=subprocess.DEVNULL, text=True).split()[-1], "frames/s"
            )
    start = time.perf_counter()
    subprocess.check_output([COMMAND, "--help"])
    print(f"--help: {time.perf_counter() - start:.2f} s")
    timed("run --video", "run", video, "--video")
    timed("mine", "mine", video)
    with TemporaryDirectory() as scratch:
        timed(
            "run, 4K", "run", scaled(video, Path(scratch, "4k.mp4"), (3840, 2160), 300, options={"preset": "ultrafast"})
        )
        fields = {"codec": "mpeg2video", "rate": 25, "options": {"flags": "+ildct+ilme", "b": "6M"}}
        timed("run, 576i", "run", scaled(video, Path(scratch, "576i.mpg"), (720, 576), 900, **fields))
    timed("run, the real clip", "run", shared / "data/clips/ldpolypvideo.mp4")
    timed("qa detect", "qa", "detect", shared / "data/colon/dev/boxes.json")
    with TemporaryDirectory() as scratch:
        for count in (444, 4440) if tenfold else (444,):
            table = write_pairs(shared / "data/colon/dev/pairs-plain", Path(scratch, str(count)), count)
            timed(f"qa pairs --ablate, {count} pairs", "qa", "pairs", table, "--ablate")


if __name__ == "__main__":
    typer.run(main)
