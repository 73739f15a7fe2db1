"""`figures split`: the run file, and beside it a folder with each panel's image and a preview."""

from collections.abc import Callable, Iterable
from pathlib import Path

from edge_app.common.files import make_way, result_folder, write_whole
from edge_app.common.pages import render
from edge_app.figures.reading.collection import Figure
from edge_app.figures.reading.images import png_of, thumbnail_of
from edge_app.figures.reading.runs import write_panels
from edge_app.frames.box import Box
from edge_app.frames.frame import Image


def cut_out(
    pictures: Iterable[tuple[Figure, Image]], panels_of: Callable[[Figure, Image], list[Box]], out: Path
) -> tuple[Path, int]:
    """Returns the preview's path, and how many panels there are."""
    folder, done = out.with_name(f"{out.stem}-panels"), []
    make_way(out, folder)
    with result_folder(folder):
        for figure, image in pictures:
            panels = panels_of(figure, image)
            for number, panel in enumerate(panels, 1):
                (folder / f"{figure.id}-{number}.png").write_bytes(png_of(image[panel.slices()]))
            done.append((figure.id, panels, (image.shape[1], image.shape[0]), thumbnail_of(image)))
        write_whole(preview := folder / "preview.html", render("figures/splitting/preview.html", figures=done))
    write_panels(out, {id: panels for id, panels, *_ in done})
    return preview, sum(len(panels) for _, panels, *_ in done)
