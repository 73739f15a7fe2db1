"""A procedure's outcome, with every correction made."""

from typing import Any

from edge_app.common.clock import clock
from edge_app.record.store import About, Record
from edge_app.reid.gallery import Gallery, Sighting


def summary(record: Record) -> dict[str, Any]:
    polyps = Gallery(record.events).by_polyp()
    undecided = polyps.pop(None, [])
    return {
        **record.about.model_dump(),
        "notices": notices(record.about),
        "polyps": [{"id": polyp, "sightings": list(map(_sighting, seen))} for polyp, seen in polyps.items()],
        "undecided": list(map(_sighting, undecided)),
    }


def notices(about: About) -> list[str]:
    """What a reader must know before trusting the result."""
    end = f"{clock(about.seconds)} (frame {about.frames})"
    said = {
        f"The recording breaks off at {end}. The results cover it up to there.": about.ending == "broken",
        f"The run was stopped at {end}. The results cover the recording up to there.": about.ending == "interrupted",
        f"Damaged frames skipped: {about.damaged_frames} of {about.frames}.": about.damaged_frames > 0,
        "No picture from inside a body was found, so no image was stored.": not about.frames_inside,
        f"Given boxes that lie on no readable frame, or outside it: {about.boxes_unused}.": about.boxes_unused > 0,
    }
    return [notice for notice, applies in said.items() if applies]


def _sighting(sighting: Sighting) -> dict[str, Any]:
    match = sighting.match
    return {
        "sighting": sighting.id,
        "start": round(sighting.latest.start, 3),
        "end": round(sighting.latest.end, 3),
        "match": match
        and {"time": round(match.time, 3), "earlier": match.earlier, "distance": round(match.distance, 4)},
        "corrections": [{"time": round(time, 3), "was": polyp} for time, polyp in sighting.corrections],
    }
