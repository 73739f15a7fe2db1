"""From procedures' sightings to a set of pairs, and a page on which raters label them."""

import hashlib
import random
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from edge_app.common.errors import InputError
from edge_app.common.files import write_whole
from edge_app.common.pages import render
from edge_app.common.tables import write_table
from edge_app.qa.labelling.sightings import RecordedProcedure, ShownSighting
from edge_app.qa.pairs.pair_set import VIEW_COLUMNS, Kind

MOST_PAIRS = 40  # of one procedure, for a rater
WANTED_DIFFERENT = 246  # as the published study had: enough to show the default limit for a false "same"
SHOWN_PICTURES = 6
STAFF_PAIRS = "staff-pairs.csv"


class PairRow(NamedTuple):
    segment_a: str
    segment_b: str
    label: str  # empty where a rater has to give it
    procedure: str
    procedure_b: str
    kind: Kind


def write_labelling(recorded: Sequence[RecordedProcedure], out: Path) -> Counter[Kind]:
    """Returns how many pairs there are of each kind. The page holds nothing that gives the model's answer away."""
    rng = random.Random(0)
    # Two towers give the same codes, and a file's name may be the patient's.
    procedures = {f"P{n}-{one.code}" if one.code else f"P{n}": one for n, one in enumerate(recorded, 1)}
    seen = {f"{name}-{id}": one for name, procedure in procedures.items() for id, one in procedure.sightings.items()}
    pairs = [pair for name, procedure in procedures.items() for pair in _within(name, procedure, rng)]
    rng.shuffle(pairs)
    numbers = ({seen[pair.segment_a].polyp, seen[pair.segment_b].polyp} for pair in pairs if pair.kind == "within")
    pairs += _across(procedures, WANTED_DIFFERENT - sum(len(both - {None}) == 2 for both in numbers), rng)
    if not pairs:
        raise InputError("There are not two sightings with pictures, so there is nothing to label. Give more.")
    seen = {name: seen[name] for pair in pairs for name in pair[:2]}
    _write_segments(seen, out)
    if by_staff := [pair for pair in pairs if pair.kind == "staff"]:
        write_table(out / STAFF_PAIRS, PairRow._fields, by_staff)
    asked = [pair for pair in pairs if not pair.label]
    page = render(
        "qa/labelling/label.html",
        pairs=asked,
        given=[pair for pair in pairs if pair.label],
        columns=PairRow._fields,
        views={
            name: [picture.jpeg for picture in seen[name].pictures[:SHOWN_PICTURES]] for p in asked for name in p[:2]
        },
        key="set-" + hashlib.sha256(repr((pairs, seen)).encode()).hexdigest()[:12],
    )
    write_whole(out / "label.html", page)
    return Counter(pair.kind for pair in pairs)


def _within(name: str, procedure: RecordedProcedure, rng: random.Random) -> list[PairRow]:
    said = {frozenset(pair) for pair in procedure.staff_said}
    open_pairs = [pair for pair in combinations(procedure.sightings, 2) if frozenset(pair) not in said]
    asked = rng.sample(open_pairs, min(len(open_pairs), MOST_PAIRS))
    return [
        *(PairRow(f"{name}-{a}", f"{name}-{b}", "", name, name, "within") for a, b in asked),
        *(
            PairRow(f"{name}-{a}", f"{name}-{b}", "same" if same else "different", name, name, "staff")
            for (a, b), same in procedure.staff_said.items()
        ),
    ]


def _across(procedures: dict[str, RecordedProcedure], wanted: int, rng: random.Random) -> list[PairRow]:
    """Returns pairs across procedures, which need no rater, since two patients never share a polyp.

    Each pair of procedures gives one in turn.
    """
    sources = [
        (first, second)
        for first, second in combinations((name for name, one in procedures.items() if one.sightings), 2)
        if procedures[first].code not in procedures[second].neighbours
    ]
    rng.shuffle(sources)
    left = {
        (first, second): [(a, b) for a in procedures[first].sightings for b in procedures[second].sightings]
        for first, second in sources[: max(wanted, 0)]
    }
    pairs: list[PairRow] = []
    while len(pairs) < wanted and any(left.values()):
        for (first, second), choices in left.items():
            if choices:
                a, b = choices.pop(rng.randrange(len(choices)))
                pairs.append(PairRow(f"{first}-{a}", f"{second}-{b}", "different", first, second, "across"))
    return pairs[: max(wanted, 0)]


def _write_segments(seen: dict[str, ShownSighting], out: Path) -> None:
    (out / "views").mkdir(mode=0o750)
    rows = []
    for name, (pictures, _, size) in seen.items():
        for place, (jpeg, box) in enumerate(pictures, 1):
            (out / (file := f"views/{name}-{place}.jpg")).write_bytes(jpeg)
            rows.append((name, file, None, *(round(side, 2) for side in box), round(size, 3) if size else "unknown"))
    write_table(out / "segments.csv", (*VIEW_COLUMNS, "size"), rows)
