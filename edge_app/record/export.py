"""A record as files that other people and programs can open."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from edge_app.common.errors import InputError
from edge_app.common.files import make_way, write_json, write_whole
from edge_app.common.tables import write_table
from edge_app.record.report import report
from edge_app.record.store import read_record
from edge_app.record.summary import summary

FORMATS = ("html", "json", "csv")
COLUMNS = (
    *("record", "polyp", "status", "sighting", "start", "end", "matched_sighting", "distance", "device"),
    *("kind", "removed_seconds", "removed_at", "amended", "time_in", "time_out", "patient_warning"),
)


def export(paths: list[Path], formats: Collection[str], out: Path) -> tuple[list[Path], list[str]]:
    """Writes each record under its code, with the suffix html, json or csv.

    Returns the files, and what is wrong with the records that were left out.
    """
    files = {path: {kind: out / f"{path.stem}.{kind}" for kind in formats} for path in paths}
    if wanted := [file for own in files.values() for file in own.values()]:
        make_way(*wanted)
    written, problems = list[Path](), list[str]()
    for path, own in files.items():
        try:
            record = read_record(path)
        except InputError as error:
            problems.append(str(error))
            continue
        outcome = summary(record)
        for kind, file in own.items():
            if kind == "html":
                write_whole(file, report(record))
            elif kind == "json":
                write_json(file, outcome)
            else:
                write_table(file, COLUMNS, sighting_rows(outcome))
        written += own.values()
    return written, problems


def sighting_rows(outcome: dict[str, Any]) -> list[list[object]]:
    """Returns the CSV's rows. The removed polyps come first, in the order of their removal."""
    specimens = {specimen["polyp"]: specimen for specimen in outcome["specimens"]}
    undecided = {"id": None, "status": "undecided", "sightings": outcome["undecided"]}
    groups = {polyp["id"]: polyp for polyp in (*outcome["polyps"], *outcome["dismissed"], undecided)}
    rows = []
    for polyp in (groups[id] for id in dict.fromkeys([*specimens, *groups])):
        specimen = specimens.get(polyp["id"], {})
        of_polyp = {
            "polyp": polyp["id"],
            "status": polyp["status"],
            "kind": _kind(polyp),
            "removed_seconds": specimen.get("time"),
            "removed_at": specimen.get("date"),
            "amended": "yes" if specimen.get("amended") else None,
        }
        for seen in polyp["sightings"]:
            match = seen["match"] or {}
            rows.append(of_polyp | seen | {"matched_sighting": match.get("earlier"), "distance": match.get("distance")})
    if not rows and outcome["patient_warning"]:
        rows.append({})
    return [[(outcome | row).get(column) for column in COLUMNS] for row in rows]


def _kind(polyp: dict[str, Any]) -> str:
    if polyp["status"] in ("dismissed", "undecided"):
        return polyp["status"]
    return "reminder" if polyp["reminder"] else "polyp"
