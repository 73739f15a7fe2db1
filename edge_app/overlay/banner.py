"""The one line that must be read from across the room: open marks, the question about the patient, or an opt-out."""

from typing import NamedTuple

from edge_app.overlay.drawing import AMBER, VERMILION, WHITE, Colour
from edge_app.overlay.memory import Memory
from edge_app.overlay.scene import Scene


class Notice(NamedTuple):
    text: str
    colour: Colour


def notices(memory: Memory, scene: Scene) -> list[Notice]:
    gallery, found = memory.gallery, []
    earlier = [polyp for polyp in gallery.open_marks() if gallery.in_doubt(gallery.firsts[polyp])]
    own = [polyp for polyp in gallery.open_marks() if polyp not in earlier]
    if scene.kept_out:
        found.append(Notice(f"{scene.kept_out} procedure is not recorded", WHITE))
    if gallery.doubts.asking and not scene.ended:
        found.append(Notice("Same patient? Confirm, or end", WHITE))
    if own and scene.ended:
        found.append(Notice(f"Marked, and not cleared: {_numbers(own)}", VERMILION))
    elif own and scene.state in ("outside", "no signal"):
        found.append(Notice(f"Scope out. Still marked: {_numbers(own)}", VERMILION))
    elif own:
        found.append(Notice(f"FIND AGAIN: {_numbers(own)}", AMBER))
    if earlier:
        found.append(Notice(f"Marked before the scope was out: {_numbers(earlier)}", VERMILION))
    if scene.handover and scene.handover.marked:
        found.append(Notice(f"Last patient, still marked: {_numbers(list(scene.handover.marked))}", VERMILION))
    return found


def _numbers(polyps: list[int]) -> str:
    return ", ".join(map(str, polyps))
