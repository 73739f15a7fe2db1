"""The one large picture beside the live one: an earlier view to compare with, and what to make of it."""

from typing import NamedTuple

from edge_app.overlay.memory import Memory
from edge_app.reid.gallery.gallery import Sighting
from edge_app.reid.result import FrameResult

SAID = {"seen": "", "marked": "FIND AGAIN", "removed": "removed", "dismissed": "dismissed"}


class Card(NamedTuple):
    title: str
    sighting: Sighting  # whose picture it shows
    reason: str
    caption: str = ""


def card_for(memory: Memory, result: FrameResult) -> Card | None:
    """Returns the card for the highlighted polyp, or failing that for another in view.

    A match is shown beside the polyp's first sighting, because the nearest might be a wrong match itself, and bear this
    one out.
    """
    gallery = memory.gallery
    highlighted = gallery.sightings.get(result.highlighted or 0)
    if highlighted and highlighted.polyp and result.chosen:
        said = SAID[gallery.status(highlighted.polyp)]
        return Card(f"{gallery.name(highlighted.polyp)} chosen", highlighted, said, _first_seen(memory, highlighted))
    for sighting in sorted(memory.in_view(), key=lambda sighting: sighting is not highlighted):
        if sighting.possibly:
            first, name = gallery.firsts[sighting.possibly], gallery.name(sighting.possibly).lower()
            return Card(f"Possibly {name}", first, "If it is, press 'same'", _first_seen(memory, first))
        if match := sighting.match:
            first, name = gallery.firsts[match.polyp], gallery.name(match.polyp)
            title = f"{match.joined} is {name.lower()}: joined" if match.joined else f"{name} again"
            return Card(title, first, match.reason.capitalize(), _first_seen(memory, first))
    if highlighted and (lost := memory.lost(result.highlighted)):
        title = f"{gallery.name(highlighted.polyp) if highlighted.polyp else 'Undecided polyp'} lost"
        first = gallery.sightings_of(highlighted)[0]
        return Card(title, first, f"At the {lost.edge} edge" if lost.edge else "Within the picture")
    return None


def _first_seen(memory: Memory, first: Sighting) -> str:
    if memory.gallery.in_doubt(first):
        return "From before the scope was out"
    return f"First seen at {memory.clock(first.latest.start)}"
