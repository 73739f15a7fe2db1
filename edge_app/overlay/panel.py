"""The panel beside the picture: the polyp that matters now, or else a list of this procedure's polyps."""

import math

import cv2
import numpy as np

from edge_app.common.palette import colour_of
from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.frames.host import decode_image
from edge_app.overlay.card import SAID, Card
from edge_app.overlay.drawing import AMBER, BLACK, GREY, WHITE, fill, outline, write
from edge_app.overlay.memory import Memory
from edge_app.overlay.scene import Handover, Layout
from edge_app.reid.gallery.gallery import Sighting

MARGIN = 14
ROWS = 6  # in the list, at the usual size of type
STRIP = 84  # pixels below the card, for the list in small


def draw_panel(
    memory: Memory, layout: Layout, card: Card | None, handover: Handover | None, highlighted: int | None
) -> Image:
    panel = np.full((int(layout.panel.height), int(layout.panel.width), 3), 18, np.uint8)
    sighting = memory.gallery.sightings.get(highlighted or 0)
    chosen = sighting.polyp if sighting else None
    if not (card or handover):
        _list(panel, memory, _listed(memory, chosen, round(ROWS / layout.text_scale)), chosen)
        return panel
    # In large type the banner alone names the open marks.
    above = panel[:-STRIP] if layout.text_scale == 1 else panel
    if card:
        draw_card(above, memory, card, layout.text_scale)
    elif handover:
        _handover(above, handover, layout.text_scale)
    if layout.text_scale == 1:
        _strip(panel[-STRIP:], memory, _listed(memory, chosen, ROWS), chosen)
    return panel


def draw_card(canvas: Image, memory: Memory, card: Card, text_scale: float) -> None:
    lines = [(card.reason, WHITE, 0.95 * text_scale)]
    if text_scale == 1:  # large type leaves no room for the caption
        lines.append((card.caption, GREY, 0.8))
    top, line = 46 * text_scale, 33 * text_scale
    side = canvas.shape[0] - top - line * len(lines) - MARGIN
    write(canvas, card.title, MARGIN, 36 * text_scale, colour_of(card.sighting.polyp), 1.25 * text_scale)
    paste(canvas, memory, card.sighting, Box.from_size(MARGIN, top, side, side))
    for place, (text, colour, scale) in enumerate(lines, 1):
        write(canvas, text, MARGIN, top + side + place * line, colour, scale)


def draw_row(canvas: Image, memory: Memory, polyp: int, row: Box, chosen: bool) -> None:
    """Draws a polyp's picture, with its name, status and times beside it."""
    gallery = memory.gallery
    seen, status = gallery.sightings_of(gallery.firsts[polyp]), gallery.status(polyp)
    tile, size = Box.from_size(row.x0 + 6, row.y0 + 4, row.height - 8, row.height - 8), math.sqrt(row.height / 100)
    paste(canvas, memory, seen[0], tile)
    if chosen:
        outline(canvas, row, WHITE, 2)
    times = [memory.clock(start) for start in sorted(sighting.latest.start for sighting in seen)]
    when = f"{times[0]}, again {times[-1]}" if times[1:] else times[0]
    lines = (
        (gallery.name(polyp), colour_of(polyp), 1.0),
        (SAID[status], AMBER if status == "marked" else GREY, 0.8),
        ("before the scope was out" if gallery.in_doubt(seen[0]) else when, WHITE, 0.7),
    )
    for place, (text, colour, scale) in enumerate(lines, 1):
        write(canvas[:, : int(row.x1)], text, tile.x1 + 10, tile.y0 + 0.31 * place * tile.height, colour, scale * size)


def paste(canvas: Image, memory: Memory, sighting: Sighting, tile: Box) -> None:
    place = canvas[tile.slices()]
    if sighting.id in memory.pictures and place.size:
        picture = decode_image(memory.pictures[sighting.id])
        blend = cv2.INTER_AREA if len(place) < len(picture) else cv2.INTER_CUBIC
        place[:] = cv2.resize(picture, place.shape[1::-1], interpolation=blend)
    outline(canvas, tile, colour_of(sighting.polyp), 2)


def _listed(memory: Memory, chosen: int | None, room: int) -> list[int]:
    """Returns every open mark, however many there are, and as many of the latest others as there is room for."""
    gallery, marked = memory.gallery, memory.gallery.open_marks()
    others = [polyp for polyp in gallery.marked_first() if gallery.status(polyp) in ("seen", "removed")]
    last_seen = {sighting.polyp: sighting.latest.end for sighting in gallery.sightings.values()}
    others.sort(key=lambda polyp: (polyp != chosen, -last_seen[polyp]))
    return marked + sorted(others[: max(room - len(marked), 1)])


def _list(panel: Image, memory: Memory, polyps: list[int], chosen: int | None) -> None:
    rows, columns = panel.shape[:2]
    height = max(min((rows - 32) / max(len(polyps), 1), columns / 3.8), 12)
    for place, polyp in enumerate(polyps):
        draw_row(panel, memory, polyp, Box.from_size(8, 4 + place * height, columns - 16, height), polyp == chosen)
    gallery = memory.gallery
    if (more := sum(gallery.status(polyp) != "dismissed" for polyp in gallery.marked_first()) - len(polyps)) > 0:
        write(panel, f"and {more} more", MARGIN, rows - 8, GREY, 0.6)


def _strip(strip: Image, memory: Memory, polyps: list[int], chosen: int | None) -> None:
    step = min((strip.shape[1] - MARGIN) / max(len(polyps), 1), STRIP - 6)
    for place, polyp in enumerate(polyps):
        tile = Box.from_size(MARGIN + place * step, 4, max(step - 8, 2), max(step - 8, 2))
        paste(strip, memory, memory.gallery.firsts[polyp], tile)
        marked = memory.gallery.status(polyp) == "marked"
        fill(strip, Box.from_size(tile.x0, tile.y0, 26, 22), AMBER if marked else colour_of(polyp))
        write(strip, str(polyp), tile.x0 + 2, tile.y0 + 18, BLACK, 0.6)
        if polyp == chosen:
            outline(strip, tile.square(1.08), WHITE, 2)


def _handover(canvas: Image, handover: Handover, text_scale: float) -> None:
    lines = (
        ("The last procedure ended", GREY, 1.0),
        (f"Record {handover.record}" if handover.record else "NOT RECORDED", WHITE, 1.7),
        (f"Polyps: {handover.polyps}   Removed: {handover.removed}", WHITE, 1.0),
        ("Marked, and not cleared:" if handover.marked else "", AMBER, 1.1),
        (", ".join(map(str, handover.marked)), AMBER, 1.7),
    )
    for place, (text, colour, scale) in enumerate(lines, 1):
        write(canvas, text, MARGIN, 70 * math.sqrt(text_scale) * place, colour, scale * text_scale)
