"""The summary that stays up between procedures, for staff to note in the patient's chart, and to put right."""

import math
from datetime import timedelta

import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.overlay.card import Card
from edge_app.overlay.drawing import AMBER, GREY, VERMILION, WHITE, write
from edge_app.overlay.memory import Memory
from edge_app.overlay.panel import draw_card, draw_row
from edge_app.overlay.scene import SIZE, Layout, Scene

PAGE_SECONDS = 6.0
LEFT, TOP = 24, 190  # of the rows of polyps
ROW_HEIGHT, LINE_HEIGHT = 100, 38


def page_at(scene: Scene) -> int:
    """Returns the summary's page. The pages turn by themselves, so that a summary can be read without a keypad."""
    return int(scene.result.time // PAGE_SECONDS)


def draw_closing(memory: Memory, layout: Layout, scene: Scene, card: Card | None) -> Image:
    canvas = np.zeros((int(layout.picture.height), SIZE[0], 3), np.uint8)
    left, right = canvas[layout.picture.slices()], canvas[layout.panel.slices()]
    _heading(left, memory, scene)
    _polyps(left, memory, layout, card.sighting.polyp if card else None, page_at(scene))
    if card:
        draw_card(right, memory, card, layout.text_scale)
    else:
        _specimens(right, memory, layout, scene)
    return canvas


def _heading(canvas: Image, memory: Memory, scene: Scene) -> None:
    gallery, start = memory.gallery, memory.gallery.doubts.part_start
    tally = gallery.tally(part=len(gallery.doubts.cuts()))
    times = f"In {_time(memory, scene, start)}"
    if scene.last_inside is not None:
        times += f", out {_time(memory, scene, scene.last_inside)}"
    amended = ", and amended" if gallery.presses.amendments else ""
    write(canvas, f"Procedure ended{amended}.  {times}", LEFT, 44, GREY, 0.95)
    record, colour = (f"Record {scene.record}", WHITE) if scene.record else ("NOT RECORDED", VERMILION)
    write(canvas, record, LEFT, 118, colour, 2.4)
    counts = f"Polyps: {tally.polyps}   Removed: {tally.removed}   Undecided sightings: {tally.undecided}"
    write(canvas, counts, LEFT, 166, WHITE, 1)


def _polyps(canvas: Image, memory: Memory, layout: Layout, chosen: int | None, turn: int) -> None:
    polyps = memory.gallery.marked_first()
    height, across = ROW_HEIGHT * layout.text_scale**0.65, round(2 / layout.text_scale)
    room = across * int((len(canvas) - TOP - 30) // height)
    pages = max(math.ceil(len(polyps) / room), 1)
    page = polyps.index(chosen) // room if chosen in polyps else turn % pages
    width = (canvas.shape[1] - LEFT) / across
    for place, polyp in enumerate(polyps[page * room :][:room]):
        row = Box.from_size(LEFT - 6 + place % across * width, TOP + place // across * height, width - 8, height)
        draw_row(canvas, memory, polyp, row, polyp == chosen)
    if pages > 1:
        write(canvas, f"Page {page + 1} of {pages}", LEFT, len(canvas) - 10, GREY, 0.8)


def _specimens(canvas: Image, memory: Memory, layout: Layout, scene: Scene) -> None:
    gallery, ended = memory.gallery, memory.gallery.presses.ended
    removals = [(polyp, note) for polyp, note in gallery.removals().items() if polyp in gallery.marked_first()]
    line = LINE_HEIGHT * layout.text_scale
    date = f", {scene.started + timedelta(seconds=gallery.doubts.part_start):%Y-%m-%d}" if scene.started else ""
    write(canvas, f"Removed, in order{date}" if removals else "", 14, 44, GREY, 0.95)
    room = int((len(canvas) - 60) // line)
    page = page_at(scene) % max(math.ceil(len(removals) / room), 1)
    for place, (polyp, note) in enumerate(removals[page * room :][:room], 1):
        amended = ended is not None and note.time >= ended
        text = f"{gallery.name(polyp)}  {'amended' if amended else _time(memory, scene, note.time)}"
        write(canvas, text, 14, 54 + place * line, AMBER if amended else WHITE, layout.text_scale)


def _time(memory: Memory, scene: Scene, seconds: float) -> str:
    """Returns a time as text, by the tower's clock, or from the procedure's start where that is not set."""
    return f"{scene.started + timedelta(seconds=seconds):%H:%M:%S}" if scene.started else memory.clock(seconds)
