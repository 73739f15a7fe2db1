"""A procedure's outcome, with every correction made."""

from typing import Any

from edge_app.common.clock import clock
from edge_app.record.store import About, Record
from edge_app.reid.gallery.events import Pressed, Undone
from edge_app.reid.gallery.gallery import MOST_POLYPS, MOST_SIGHTINGS, Gallery, Sighting


def summary(record: Record) -> dict[str, Any]:
    gallery = Gallery(record.events)
    rows = gallery.by_polyp()
    numbered = [
        {
            "id": polyp,
            "status": gallery.status(polyp),
            "reminder": gallery.is_reminder(polyp),
            "sightings": list(map(_sighting, seen)),
        }
        for polyp, seen in rows.items()
        if polyp is not None
    ]
    about, tally = record.about, gallery.tally()
    warning = _patient_warning(about, gallery)
    return {
        **about.model_dump(mode="json", exclude={"heartbeat"}),
        "time_in": _date(about, 0),
        "time_out": None if about.ending == "open" else _date(about, about.last_inside),
        "patient_warning": warning,
        "notices": [*filter(None, [warning]), *_notices(about, gallery), *_damage(record)],
        "counts": {
            "polyps": tally.polyps,
            "removed": tally.removed,
            "reminders": sum(row["reminder"] and row["status"] != "dismissed" for row in numbered),
            "undecided": tally.undecided,
        },
        "specimens": _specimens(about, gallery),
        "amendments": [_amendment(press) for press in gallery.presses.amendments],
        "polyps": [polyp for polyp in numbered if polyp["status"] != "dismissed"],
        "dismissed": [polyp for polyp in numbered if polyp["status"] == "dismissed"],
        "undecided": list(map(_sighting, rows.get(None, []))),
    }


def _notices(about: About, gallery: Gallery) -> list[str]:
    """Returns what a reader must know before trusting the result."""
    end = f"{clock(about.seconds)} (frame {about.frames})"
    last_start = max((sighting.latest.start for sighting in gallery.sightings.values()), default=0.0)
    interrupted = about.ending == "interrupted"
    said = {
        f"The recording breaks off at {end}. The results cover it up to there.": about.ending == "broken",
        f"The analysis was interrupted at {end}. The results cover the procedure up to there.": interrupted,
        f"The procedure has not ended. The results cover it up to {end}.": about.ending == "open",
        f"Damaged frames skipped: {about.damaged_frames} of {about.frames}.": about.damaged_frames > 0,
        "No picture from inside a body was found, so no image was stored.": not about.frames_inside,
        "The file of boxes is empty, so no polyp could be followed.": about.no_boxes_given,
        f"Given boxes that lie on no readable frame, or outside it: {about.boxes_unused}.": about.boxes_unused > 0,
        f"The limit of {MOST_POLYPS} polyps or {MOST_SIGHTINGS} sightings was reached at {clock(last_start)}. "
        "Later sightings have no number, and are not listed.": gallery.full,
    }
    return [notice for notice, applies in said.items() if applies]


def _damage(record: Record) -> list[str]:
    return [f"Damaged pictures, which are left out: {record.damaged_views}."] if record.damaged_views else []


def _patient_warning(about: About, gallery: Gallery) -> str | None:
    """Returns a warning if nobody has said whether an absence was a change of patient."""
    said = [
        f"The scope was out {when} this record, and nobody confirmed whether {code} is the same patient."
        for when, code in (("before", about.earlier_record), ("after", about.later_record))
        if code
    ]
    # The tower parts its records at such an absence, but `run` has only one, and so has format 1.
    said += [
        f"The scope was out around {clock(since)}, and nobody confirmed that what follows is the same patient."
        for since in gallery.doubts.unconfirmed
        if any(sighting.latest.start >= since for sighting in gallery.sightings.values())
    ]
    return " ".join(said) or None


def _specimens(about: About, gallery: Gallery) -> list[dict[str, Any]]:
    amended = {(press.time, press.sighting) for press in gallery.presses.amendments if isinstance(press, Pressed)}
    return [
        {
            "polyp": polyp,
            "reminder": gallery.is_reminder(polyp),
            "time": round(note.time, 3),
            "date": _date(about, note.time),
            "amended": (note.time, note.sighting) in amended,
        }
        for polyp, note in gallery.removals().items()
    ]


def _amendment(press: Pressed | Undone) -> dict[str, Any]:
    said = press.said if isinstance(press, Pressed) else f"Undone: {press.press.said}"
    return {"time": round(press.time, 3), "said": said}


def _date(about: About, seconds: float | None) -> str | None:
    return date.isoformat() if (date := about.date_of(seconds)) else None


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
            "by_staff": match.by_staff,
        },
        "possibly": sighting.possibly,
        "rejected": sighting.rejected,
        "corrections": [{"time": round(time, 3), "was": polyp} for time, polyp in sighting.corrections],
    }
