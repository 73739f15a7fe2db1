"""A procedure's outcome, with every correction made."""

from typing import Any

from edge_app.common.clock import clock
from edge_app.record.store import About, Record
from edge_app.reid.gallery.gallery import MOST_POLYPS, MOST_SIGHTINGS, Gallery, Sighting


def summary(record: Record) -> dict[str, Any]:
    gallery = Gallery(record.events)
    rows = gallery.by_polyp()
    numbered = [
        {
            "id": polyp,
            "status": gallery.status(polyp),
            "reminder": seen[0].reminder,
            "sightings": list(map(_sighting, seen)),
        }
        for polyp, seen in rows.items()
        if polyp is not None
    ]
    return {
        **record.about.model_dump(mode="json", exclude={"heartbeat"}),
        "notices": notices(record.about, gallery),
        "polyps": [polyp for polyp in numbered if polyp["status"] != "dismissed"],
        "dismissed": [polyp for polyp in numbered if polyp["status"] == "dismissed"],
        "undecided": list(map(_sighting, rows.get(None, []))),
    }


def notices(about: About, gallery: Gallery) -> list[str]:
    """What a reader must know before trusting the result."""
    end = f"{clock(about.seconds)} (frame {about.frames})"
    last_start = max((sighting.latest.start for sighting in gallery.sightings.values()), default=0.0)
    said = {
        f"The recording breaks off at {end}. The results cover it up to there.": about.ending == "broken",
        f"The analysis was interrupted at {end}. The results cover the procedure up to there.": about.ending
        == "interrupted",
        f"The procedure has not ended. The results cover it up to {end}.": about.ending == "open",
        f"Damaged frames skipped: {about.damaged_frames} of {about.frames}.": about.damaged_frames > 0,
        "No picture from inside a body was found, so no image was stored.": not about.frames_inside,
        f"Given boxes that lie on no readable frame, or outside it: {about.boxes_unused}.": about.boxes_unused > 0,
        f"The limit of {MOST_POLYPS} polyps or {MOST_SIGHTINGS} sightings was reached at {clock(last_start)}. "
        "Later sightings have no number, and are not listed.": gallery.full,
    }
    for since in gallery.doubts:
        went_on = any(sighting.latest.start >= since for sighting in gallery.sightings.values())
        said[
            f"The scope was out around {clock(since)}, and nobody confirmed that what follows is the same patient."
        ] = went_on
    return [notice for notice, applies in said.items() if applies]


def _sighting(sighting: Sighting) -> dict[str, Any]:
    match = sighting.match
    return {
        "sighting": sighting.id,
        "start": round(sighting.latest.start, 3),
        "end": round(sighting.latest.end, 3),
        "match": match
        and {
            "time": round(match.time, 3),
            "earlier": match.earlier,
            "distance": round(match.distance, 4),
            "reason": match.reason,
            "joined": match.joined,
        },
        "possibly": sighting.possibly,
        "rejected": sighting.rejected,
        "corrections": [{"time": round(time, 3), "was": polyp} for time, polyp in sighting.corrections],
    }
