"""Labelled pairs of segments, from a CSV file or a workbook."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from edge_app.common.errors import InputError, listed
from edge_app.common.tables import Row, find_table
from edge_app.qa.pairs.segments import CORNERS, GivenView, Stretch, given_view, located, stretch

LABELS: dict[str, int | None] = {
    **dict.fromkeys(("1", "same", "yes", "y", "true"), 1),
    **dict.fromkeys(("0", "different", "no", "n", "false"), 0),
    **dict.fromkeys(("unsure", "?")),
}
NAMED = ("segment_a", "segment_b", "label")
INLINE = ("start_a", "end_a", "start_b", "end_b", "label")
VIEWS, STRETCHES = ("segment", "path", *CORNERS), ("segment", "video", "start", "end")
PAIR_COLUMNS, VIEW_COLUMNS = (*NAMED, "procedure"), ("segment", "path", "frame", *CORNERS)  # as they are written


# Of one procedure; across two, which is easier; or labelled by staff where the device erred, which is harder.
Kind = Literal["within", "across", "staff"]


class Pair(NamedTuple):
    a: str
    b: str
    label: int | None  # None where the rater was unsure
    label_2: int | None = None  # None also where there was no second rater
    unsure_2: bool = False
    procedure_a: str = ""
    procedure_b: str = ""
    by_staff: bool = False

    @property
    def kind(self) -> Kind:
        if self.by_staff:
            return "staff"
        return "within" if self.procedure_a == self.procedure_b else "across"


@dataclass
class PairSet:
    tables: list[Path]
    pairs: list[Pair] = field(default_factory=list)
    sources: list[GivenView | Stretch] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # raised later, together with those in the pictures
    notices: list[str] = field(default_factory=list)

    def refuse_problems(self) -> None:
        if self.problems:
            raise InputError(f"Correct these in {self.tables[0].parent.absolute()}:{listed(self.problems, most=200)}")


def read_pair_set(path: Path) -> PairSet:
    rows = find_table(path, NAMED, INLINE)
    if not rows:
        raise InputError(f"{path} has no pairs under a header with the columns {', '.join(NAMED)}. Add them.")
    pair_set, defined = PairSet([path]), _definitions(path)
    pair_set.tables += {table for found in defined.values() for table, _ in found} - {path}
    videos: dict[str, str] = {}  # of the segments met so far
    labelled: defaultdict[frozenset[str], dict[int, int]] = defaultdict(dict)
    for row in rows:
        place, names = f"{path.name}, row {row.number}", [_name(row.cells, side) for side in "ab"]
        for name in names:
            if name not in videos:
                videos[name] = _add_segment(pair_set, name, place, defined)
        try:
            label, second = label_of(row.cells["label"]), row.cells.get("label_2")
            label_2 = label_of(second) if second else None
        except ValueError as error:
            pair_set.problems.append(f"{place}: {error}")
            continue
        if label is not None:
            labelled[frozenset(names)][label] = row.number
            if other := labelled[frozenset(names)].get(1 - label):
                pair_set.problems.append(f"{place}: row {other} labels this pair the other way")
        named = row.cells.get("procedure") or row.cells.get("procedure_a")
        procedures = (named, row.cells.get("procedure_b") or named) if named else [videos[name] for name in names]
        pair = Pair(names[0], names[1], label, label_2, bool(second) and label_2 is None, procedures[0], procedures[1])
        pair_set.pairs.append(pair._replace(by_staff=row.cells.get("kind") == "staff"))
    if unused := [rows[0] for name, rows in defined.items() if name not in videos]:
        named_rows = ", ".join(f"'{row.cells['segment']}' in row {row.number}" for _, row in unused[:5])
        pair_set.notices.append(
            f"Segments in {unused[0][0].name} that no pair uses: {len(unused)}, such as {named_rows}. "
            "If a name is misspelt, its views are missing from the segment that was meant."
        )
    return pair_set


def label_of(cell: str) -> int | None:
    if (word := re.sub(r"(?<=^[01])([.,]0+)?(e\+0+)?$", "", cell.lower())) not in LABELS:
        raise ValueError(f"the label '{cell}' is not same, different or unsure")
    return LABELS[word]


def _name(cells: dict[str, str], side: str) -> str:
    if f"start_{side}" not in cells:
        return cells[f"segment_{side}"]
    video = cells.get(f"video_{side}") or cells.get("video") or cells.get("video_a", "")
    return ",".join([video, *(cells.get(f"{end}_{side}", "").replace(",", ".") for end in ("start", "end"))])


def _definitions(pairs: Path) -> dict[str, list[tuple[Path, Row]]]:
    """Returns the rows that define each segment, from another sheet of the workbook, or else from segments.csv or
    segments.xlsx beside the file.
    """
    own = [pairs] if pairs.suffix.lower() in (".xlsx", ".xlsm") else []
    defined = defaultdict(list)
    beside = sorted(path for path in pairs.parent.iterdir() if path.name.lower() in ("segments.csv", "segments.xlsx"))
    for table in [*own, *beside]:
        rows = find_table(table, VIEWS, STRETCHES)
        if rows is None and table != pairs:
            raise InputError(
                f"{table} needs a header with {', '.join(VIEWS)}, or with {', '.join(STRETCHES)}. Add one."
            )
        for row in rows or ():
            defined[row.cells["segment"]].append((table, row))
        if rows is not None:
            break
    return dict(defined)


def _add_segment(pair_set: PairSet, name: str, place: str, defined: dict[str, list[tuple[Path, Row]]]) -> str:
    """Returns the video that the segment is a part of, which then stands for its procedure."""
    pairs, before = pair_set.tables[0], len(pair_set.sources)
    for table, row in defined.get(name, []):
        cells, where = row.cells, f"{table.name}, row {row.number}"
        try:
            if set(VIEWS) <= cells.keys():
                pair_set.sources.append(given_view(name, where, table, cells))
            else:
                pair_set.sources.append(stretch(name, where, table, cells["video"], cells["start"], cells["end"]))
        except ValueError as error:
            pair_set.problems.append(f"{where}: {error}")
    if name not in defined:
        try:
            if parts := re.fullmatch(r"(.*),\s*([\d:;.]*)\s*,\s*([\d:;.]*)", name):
                pair_set.sources.append(stretch(name, place, pairs, parts[1].strip(), parts[2], parts[3]))
            elif defined:
                raise ValueError("it is not in the table of segments")
            else:
                pair_set.sources.append(Stretch(name, place, located(pairs, name)))
        except ValueError as error:
            pair_set.problems.append(f"{place}: segment '{name}': {error}")
    parts_of = [
        s.path for s in pair_set.sources[before:] if (s.frame if isinstance(s, GivenView) else s.start or s.end)
    ]
    return str(parts_of[0]) if parts_of else ""
