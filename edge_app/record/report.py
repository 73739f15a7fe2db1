"""A procedure's report, made from its record alone."""

from itertools import chain, zip_longest

from edge_app.common.pages import render
from edge_app.common.palette import colour_of
from edge_app.record.store import Record
from edge_app.record.summary import notices
from edge_app.reid.gallery.gallery import Gallery, Sighting

BEST_VIEWS = 6


def report(record: Record) -> str:
    gallery = Gallery(record.events)
    rows = {polyp: seen for polyp, seen in gallery.by_polyp().items() if gallery.status(polyp) != "dismissed"}
    return render(
        "record/report.html",
        about=record.about,
        notices=notices(record.about, gallery),
        views=record.views,
        sightings=gallery.sightings,
        rows=rows,
        polyps={polyp: rows[polyp] for polyp in gallery.marked_first() if polyp in rows},
        dismissed=[seen for polyp, seen in gallery.by_polyp().items() if polyp not in rows],
        status=gallery.status,
        best_views=_best_views,
        colour_of=colour_of,
    )


def _best_views(sightings: list[Sighting]) -> list[int]:
    """Each sighting's sharpest, then each one's second sharpest, and so on."""
    ranked = chain(*zip_longest(*(sighting.latest.views for sighting in sightings)))
    return [view for view in ranked if view is not None][:BEST_VIEWS]
