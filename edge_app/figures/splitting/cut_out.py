"""`figures split`: the run file, and beside it a folder with each panel's image and a preview."""

import os
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from edge_app.common.files import make_way, result_folder, write_whole
from edge_app.common.pages import render
from edge_app.figures.heads import load_head
from edge_app.figures.reading.collection import Figure
from edge_app.figures.reading.images import png_of, thumbnail_of
from edge_app.figures.reading.runs import write_panels
from edge_app.figures.splitting.splitter import split
from edge_app.frames.box import Box
from edge_app.frames.frame import Image, Size

PAGE = "preview.html"
MOST_AT_ONCE = 4  # each holds a whole figure in memory


def cut_out(pictures: Iterable[tuple[Figure, Image]], heads: Path | None, out: Path) -> tuple[Path, int]:
    """Returns the preview's path, and how many panels there are."""
    head, folder = load_head(heads, "cuts"), out.with_name(f"{out.stem}-panels")
    make_way(out, folder)

    def one(figure: Figure, image: Image) -> tuple[str, list[Box], Size, bytes]:
        panels = split(image, head).panels
        for number, panel in enumerate(panels, 1):
            (folder / f"{figure.id}-{number}.png").write_bytes(png_of(image[panel.slices()]))
        return figure.id, panels, (image.shape[1], image.shape[0]), thumbnail_of(image)

    threads, done = min(len(os.sched_getaffinity(0)), MOST_AT_ONCE), []
    with result_folder(folder), ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[tuple[str, list[Box], Size, bytes]]] = deque()
        for figure, image in pictures:
            waiting.append(pool.submit(one, figure, image))
            if len(waiting) > threads:
                done.append(waiting.popleft().result())
        done += [future.result() for future in waiting]
        write_whole(folder / PAGE, render("figures/splitting/preview.html", figures=done))
    write_panels(out, {id: panels for id, panels, *_ in done})
    return folder / PAGE, sum(len(panels) for _, panels, *_ in done)
