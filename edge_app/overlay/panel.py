"""The panel beside the picture: the polyp that matters now, above a strip of this procedure's polyps."""

import math
import textwrap
from typing import NamedTuple

import cv2
import numpy as np

from edge_app.common.clock import clock
from edge_app.common.palette import colour_of
from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.frames.host import decode_image
from edge_app.overlay.ink import AMBER, GREY, WHITE, outline, write
from edge_app.overlay.memory import Memory
from edge_app.overlay.scene import SIZE, STAGE
from edge_app.reid.gallery.gallery import Sighting

WIDTH, HEIGHT = SIZE[0] - int(STAGE.width), int(STAGE.height)
CARD, STRIP_TOP = 192, 276
REASON_LETTERS = 12  # in a line beside the card's picture
ROWS = 5
SAID = {"seen": "", "marked": "FIND AGAIN", "removed": "removed"}


class Card(NamedTuple):
    title: str
    sighting: Sighting  # whose picture it shows
    caption: str
    reason: str = ""


def card_for(memory: Memory, highlighted: int | None) -> Card | None:
    matches = [sighting for sighting in memory.in_view() if sighting.match]
    if matches and (match := max(matches, key=lambda sighting: sighting.id == highlighted).match):
        earlier = memory.gallery.sightings[match.earlier]
        ago = clock(memory.time - earlier.latest.end)
        title = (
            f"{match.joined} is {earlier.name.lower()}: joined" if match.joined else f"{earlier.name}, as seen before"
        )
        return Card(title, earlier, f"at {clock(earlier.latest.start)}, {ago} ago", match.reason)
    if unsure := [sighting for sighting in memory.in_view() if sighting.possibly]:
        first = memory.gallery.firsts[max(unsure, key=lambda sighting: sighting.id == highlighted).possibly or 0]
        return Card(f"Possibly {first.name.lower()}", first, f"as first seen, at {clock(first.latest.start)}")
    if lost := memory.lost():
        title = f"{lost.sighting.name if lost.sighting.polyp else 'Undecided polyp'} lost"
        return Card(title, lost.sighting, f"at the {lost.edge} edge" if lost.edge else "within the picture")
    return None


def draw_panel(memory: Memory, card: Card | None, highlighted: int | None) -> Image:
    panel = np.full((HEIGHT, WIDTH, 3), 18, np.uint8)
    if card:
        write(panel, card.title, 12, 30, colour_of(card.sighting.polyp), 0.75)
        paste(panel, memory, card.sighting, Box.from_size(14, 42, CARD, CARD))
        for line, words in enumerate(textwrap.wrap(card.reason, REASON_LETTERS)):
            write(panel, words, CARD + 22, 64 + 26 * line, WHITE, 0.6)
        write(panel, card.caption, 12, 262, WHITE, 0.65)
    gallery = memory.gallery
    polyps = {polyp: seen for polyp, seen in gallery.by_polyp().items() if polyp and not memory.quiet(seen[0])}
    marked = [polyp for polyp in polyps if gallery.status(polyp) == "marked"]
    chosen = gallery.sightings[highlighted].polyp if highlighted in gallery.sightings else None
    others = sorted(polyps.keys() - marked, key=lambda polyp: (polyp != chosen, -polyps[polyp][-1].latest.end))
    # A marked polyp never leaves the screen: the rows shrink instead.
    listed = marked + sorted(others[: max(ROWS - len(marked), 1)])
    row = min((HEIGHT - STRIP_TOP - 20) / max(len(listed), 1), 76)
    for place, polyp in enumerate(listed):
        _row(
            panel, memory, polyps[polyp], Box.from_size(14, STRIP_TOP + place * row, row - 6, row - 6), polyp == chosen
        )
    if len(polyps) > len(listed):
        write(panel, f"and {len(polyps) - len(listed)} more", 14, HEIGHT - 6, GREY, 0.5)
    return panel


def _row(panel: Image, memory: Memory, seen: list[Sighting], tile: Box, chosen: bool) -> None:
    first, size = seen[0], math.sqrt(max(tile.height, 1) / 70)
    status = memory.gallery.status(first.polyp)
    paste(panel, memory, first, tile)
    if chosen:
        outline(panel, Box(6, tile.y0 - 3, WIDTH - 6, tile.y1 + 3), WHITE, 1)
    again = f", seen again {clock(seen[-1].latest.start)}" if seen[1:] else ""
    detail = "same patient?" if memory.gallery.in_doubt(first) else f"{clock(first.latest.start)}{again}"
    write(panel, first.name, tile.x1 + 10, tile.y0 + 0.4 * tile.height, colour_of(first.polyp), 0.7 * size)
    write(panel, SAID[status], 226, tile.y0 + 0.4 * tile.height, AMBER if status == "marked" else GREY, 0.6 * size)
    write(panel, detail, tile.x1 + 10, tile.y0 + 0.85 * tile.height, WHITE, 0.55 * size)


def paste(canvas: Image, memory: Memory, sighting: Sighting, tile: Box) -> None:
    place = canvas[tile.slices()]
    if sighting.id in memory.pictures and place.size:
        picture = decode_image(memory.pictures[sighting.id])
        place[:] = cv2.resize(picture, place.shape[1::-1], interpolation=cv2.INTER_AREA)
    outline(canvas, tile, colour_of(sighting.polyp), 2)
