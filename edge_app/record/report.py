"""A procedure's report, made from its record alone."""

from edge_app.common.pages import render
from edge_app.common.palette import colour_of
from edge_app.record.store import Record
from edge_app.record.summary import summary
from edge_app.reid.gallery.gallery import Gallery

BLANKS = ("Pot", "Site", "Size", "Method")
# Up to each cosine distance. With the shipped bundle, different polyps are seldom nearer than the first.
LIKENESS = ((0.3, "very like"), (0.45, "like"), (0.6, "somewhat like"))


def report(record: Record) -> str:
    gallery = Gallery(record.events)
    rows = {polyp: seen for polyp, seen in gallery.by_polyp().items() if gallery.status(polyp) != "dismissed"}
    numbers = sorted(filter(None, rows), key=lambda polyp: gallery.status(polyp) != "marked")
    return render(
        "record/report.html",
        about=record.about,
        outcome=summary(record),
        views=record.views,
        sightings=gallery.sightings,
        firsts=gallery.firsts,
        rows=rows,
        polyps={polyp: rows[polyp] for polyp in numbers},
        dismissed=[seen for polyp, seen in gallery.by_polyp().items() if polyp not in rows],
        status=gallery.status,
        name=gallery.name,
        blanks=BLANKS,
        likeness=_likeness,
        colour_of=colour_of,
    )


def _likeness(distance: float) -> str:
    return next((word for most, word in LIKENESS if distance <= most), "unlike")
