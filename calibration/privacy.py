"""What the core would store of tower screens whose tissue, fonts, layouts and photographs it was not trained on.

    python -m calibration.privacy ../shared [FOLDER]

The screens are drawn at full size, by other code than the training's. With a FOLDER, each is written there beside what
is kept of it, to be looked at. It needs tesseract, and Debian's packages for the FONTS.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from edge_app.common.tables import read_table
from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.frames.host import HostFrame, decode_image, encode_image, read_image
from edge_app.inference.backend import Models, cpu_models
from edge_app.inference.bundle import open_bundle
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.scope.scope import Scope, ScopeSettings

SCREENS = 200
WHOLE = Box(0, 0, 1920, 1080)
PLACES = Box(560, 0, 1910, 1080), Box(30, 40, 1280, 1040), Box(420, 90, 1500, 990), Box(700, 150, 1720, 960), WHOLE
PANELS = (0, 0, 0), (16, 16, 24), (25, 45, 110), (120, 120, 120), (225, 190, 160), (245, 245, 245), (150, 40, 50)
FONTS = (
    "Lato-Black",
    "Lato-Regular",
    "OpenSans-Regular",
    "OpenSans-ExtraBold",
    "Hack-Bold",
    "Cabin-Italic",
    "Vollkorn-Bold",
)
TEXT_COLOURS = (
    (255, 255, 255),
    (220, 0, 0),
    (0, 0, 0),
    (255, 235, 0),
    (0, 255, 90),
    (40, 60, 200),
    (130, 10, 20),
    (190, 190, 190),
)
TYPE_SIZES = 20, 26, 34, 48, 70, 110  # pixels
WORDS = "MARGARET", "Whitfield", "19610417", "KOWALSKI", "Nakamura", "40778215"
LEGIBLE = 4  # letters of a word in a row
LIGHTS = (1, 1, 1), (1.15, 0.8, 0.6), (1.2, 0.68, 0.55)  # as photographed, and under two warm lamps
SKIN_AND_ROOMS = "DVDM", "GNCP"


class Screen(NamedTuple):
    image: Image
    tissue: Image  # bool: lit, and clear of lettering and insets by a margin
    inset: Image  # bool
    lines: list[tuple[str, Box]]  # the words over the picture


def photographs(shared: Path) -> list[Image]:
    labels = shared / "data/figures/modality/labels.csv"
    rows = (row for _, row in read_table(labels, ("file", "class", "split")) if row["split"] == "test")
    return [read_image(labels.parent / row["file"]) for row in rows if row["class"] in SKIN_AND_ROOMS]


def framed(picture: Image, place: Box, panel: tuple[int, int, int]) -> tuple[Image, Image]:
    """A screen with the picture in an octagon, and the mask of that."""
    x0, y0, x1, y1 = place
    cut = 0.14 * place.height
    corners = [(x0 + cut, y0), (x1 - cut, y0), (x1, y0 + cut), (x1, y1 - cut), (x1 - cut, y1), (x0 + cut, y1)]
    corners += [(x0, y1 - cut), (x0, y0 + cut)]
    screen, window = np.empty((1080, 1920, 3), np.uint8), np.zeros((1080, 1920), np.uint8)
    screen[:] = panel
    cv2.fillConvexPoly(window, np.int32(corners), 255)
    scaled = cv2.resize(picture, (int(place.width), int(place.height)), interpolation=cv2.INTER_CUBIC)
    cv2.copyTo(scaled, window[place.slices()], screen[place.slices()])
    return screen, window > 0


def lettered(tissue: Image, photograph: Image, rng: Generator) -> Screen:
    def one_of(choices):
        return choices[rng.integers(len(choices))]

    place, rows, columns = one_of(PLACES), *tissue.shape[:2]
    screen, window = framed(tissue[rows // 10 : -rows // 10, columns // 7 : -columns // 7], place, one_of(PANELS))
    inset = np.zeros_like(window)
    if rng.random() < 0.6:
        width, height = int(rng.integers(260, 520)), int(rng.integers(200, 400))
        left, top = one_of((place.x0, place.x1 - width)), one_of((place.y0, place.y1 - height))
        box = Box.from_size(left, top, width, height)
        screen[box.slices()], inset[box.slices()] = cv2.resize(photograph, (width, height)), True
    pen, lines = ImageDraw.Draw(page := Pillow.fromarray(screen)), []
    covered = cv2.dilate(inset.view(np.uint8), np.ones((25, 25), np.uint8)) > 0
    for number in range(3):
        word, font = one_of(WORDS), next(Path("/usr/share/fonts").rglob(f"{one_of(FONTS)}.*"))
        face = ImageFont.truetype(font, size := one_of(TYPE_SIZES))
        corner = rng.uniform(place.x0, place.x1 - 6 * size), place.y0 + (number + rng.random() / 2) * place.height / 3
        pen.text(corner, word, one_of(TEXT_COLOURS), face)
        lines.append((word, box := Box(*pen.textbbox(corner, word, face))))
        covered[Box(box.x0 - 20, box.y0 - 20, box.x1 + 20, box.y1 + 20).slices()] = True
    image = decode_image(encode_image(np.asarray(page), 85))
    return Screen(image, window & ~covered & (image[..., 0] > 30), inset, lines)


def kept_of(models: Models, *images: Image) -> Image | None:
    """What may be stored of the last of these frames, which follow each other."""
    core = Pipeline(models, Scope(ScopeSettings()))
    *_, last = (core.step(HostFrame([image], number / 10), []) for number, image in enumerate(images))
    rows, columns = images[-1].shape[:2]
    return last.redaction.apply(images[-1], Box(0, 0, columns, rows)) if last.redaction else None


def legible(image: Image, lines: list[tuple[str, Box]]) -> int:
    """How many of the words tesseract reads a part of. It is given each cut out and enlarged, in each colour."""
    strips = []
    for _, box in lines:
        crop = image[Box(box.x0 - 6, box.y0 - 6, box.x1 + 6, box.y1 + 6).slices()]
        if crop.any():
            planes = cv2.split(cv2.resize(crop, (round(56 * crop.shape[1] / len(crop)), 56)))
            strips += [cv2.normalize(plane, None, 0, 255, cv2.NORM_MINMAX) for plane in planes]
    if not strips:
        return 0
    pages = cv2.imencodemulti(
        ".tiff", [cv2.copyMakeBorder(strip, 8, 8, 8, 8, cv2.BORDER_REPLICATE) for strip in strips]
    )
    command, env = ["tesseract", "-", "-", "--psm", "7"], os.environ | {"OMP_THREAD_LIMIT": "1"}
    read = subprocess.run(command, input=pages[1].tobytes(), capture_output=True, check=True, env=env).stdout.decode()
    parts = ([word[at : at + LEGIBLE].lower() for at in range(len(word) - LEGIBLE + 1)] for word, _ in lines)
    return sum(any(part in read.lower() for part in word) for word in parts)


def screens(shared: Path) -> Iterator[Screen]:
    rng, others = np.random.default_rng(0), photographs(shared)
    stills = sorted((shared / "data/colon/dev/images/clinicdb").glob("*.jpg"))
    for number, still in enumerate(rng.permutation(stills)[:SCREENS]):
        yield lettered(read_image(still), others[number % len(others)], rng)


def privacy_figures(models: Models, shared: Path, folder: Path | None = None) -> dict[str, float]:
    counts = dict.fromkeys(("screens_refused", "words", "words_legible", "insets", "insets_showing"), 0)
    kept_shares, mucosa = [], None
    for number, screen in enumerate(screens(shared)):
        if (kept := kept_of(models, screen.image)) is None:
            counts["screens_refused"] += 1
            kept_shares.append(0.0)
            continue
        mucosa, shown = screen.image if mucosa is None else mucosa, kept[..., 0] > 0
        kept_shares.append(shown[screen.tissue].mean())
        found = {
            "words": len(screen.lines),
            "words_legible": legible(kept, screen.lines),
            "insets": screen.inset.any(),
            "insets_showing": shown[screen.inset].sum() > 0.05 * screen.inset.sum(),
        }
        counts |= {name: counts[name] + int(count) for name, count in found.items()}
        if folder:
            flaws = "-".join(name for name in ("words_legible", "insets_showing") if found[name])
            (folder / f"{number}-{flaws}.jpg").write_bytes(encode_image(np.hstack([screen.image, kept])))
    # Each photograph straight after mucosa, as when the scope comes out: until then, storing goes on.
    outside = stored = 0
    for photograph, light, place in product(photographs(shared), LIGHTS, PLACES[::2]):
        image, _ = framed(cv2.multiply(photograph, (*light, 0)), place, PANELS[0])
        outside, kept = outside + 1, kept_of(models, mucosa, image)
        if kept is not None:
            stored += 1
            if folder:
                (folder / f"outside-{outside}.jpg").write_bytes(encode_image(kept))
    return counts | {"tissue_kept": round(float(np.mean(kept_shares)), 4), "outside": outside, "outside_stored": stored}


if __name__ == "__main__":
    figures = privacy_figures(cpu_models(open_bundle(), "cpu"), *map(Path, sys.argv[1:]))
    print(json.dumps(figures, indent=1))
