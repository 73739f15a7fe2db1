"""A check without labels: how a tower's procedures have gone, month by month."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edge_app.common.errors import InputError
from edge_app.common.files import write_json, write_whole
from edge_app.common.pages import render
from edge_app.record.store import Record, read_record
from edge_app.reid.gallery.gallery import Gallery

UNDATED = "clock not set"
# Each figure is a count, as a share of another.
FIGURES = {
    "undecided": ("Undecided sightings", "sightings"),
    "rejected": ("Matches that staff rejected", "matches"),
    "joined_by_staff": ("Joined by staff", "sightings"),
    "joined": ("Numbers that the device joined", "numbers"),
    "dismissed": ("Dismissed", "numbers"),
    "dropped_frames": ("Dropped frames", "frames"),
}


def write_trend(records: Sequence[Path], out: Path) -> dict[str, Any]:
    months: defaultdict[str, Counter[str]] = defaultdict(Counter)
    bundles: defaultdict[str, set[str]] = defaultdict(set)
    problems = []
    for path in records:
        try:
            record = read_record(path, with_views=False)
        except InputError as error:
            problems.append(str(error))
            continue
        month = f"{record.about.started:%Y-%m}" if record.about.started else UNDATED
        months[month].update(_counts(record))
        bundles[month].add(record.about.bundle[:16])
    if not months:
        raise InputError(problems[0] if problems else "There are no records. Give --config the tower's settings.")
    rows = [{"month": month, **months[month], "bundles": sorted(bundles[month])} for month in sorted(months)]
    result = {"months": rows, "left_out": problems}
    write_whole(out / "report.html", render("qa/trend.html", **result, figures=FIGURES))
    write_json(out / "result.json", result)
    return result


def _counts(record: Record) -> dict[str, int]:
    """Counts what a record holds as its procedure ended, so a press that was undone does not count."""
    gallery = Gallery(record.events)
    sightings = [sighting for sighting in gallery.sightings.values() if not sighting.reminder]
    matches = [sighting.match for sighting in sightings if sighting.match]
    rejected = sum(sighting.rejected for sighting in sightings)
    staff_joined = {match.joined for match in matches if match.by_staff}
    given_up = {match.joined for match in matches if match.joined}
    numbers = [polyp for polyp in gallery.firsts if not gallery.is_reminder(polyp)]
    return {
        "procedures": 1,
        "sightings": len(sightings),
        "undecided": sum(sighting.polyp is None for sighting in sightings),
        "matches": sum(not match.by_staff for match in matches) + rejected,
        "rejected": rejected,
        "joined_by_staff": sum(match.by_staff for match in matches),
        "numbers": len(numbers) + len(given_up),
        "joined": len(given_up - staff_joined),
        "dismissed": sum(gallery.status(polyp) == "dismissed" for polyp in numbers),
        "frames": record.about.frames,
        "dropped_frames": record.about.dropped_frames,
    }
