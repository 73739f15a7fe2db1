"""From records to a page on which a rater labels pairs of sightings, and from two raters' files to one."""

import hashlib
import random
from itertools import combinations
from pathlib import Path

from edge_app.common.errors import InputError, listed
from edge_app.common.files import make_way, write_whole
from edge_app.common.pages import render
from edge_app.common.tables import read_table, write_table
from edge_app.frames.box import Box
from edge_app.qa.pair_set import NAMED, PAIR_COLUMNS, VIEW_COLUMNS, label_of
from edge_app.record.store import read_record
from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.tracking.collector import STORED_CONTEXT, STORED_SIZE

MOST_PAIRS = 40  # of one record
WORDS = {1: "same", 0: "different", None: "unsure"}


def write_labelling(records: list[Path], out: Path) -> int:
    """The page holds no number, distance or order that could give the model's answer away."""
    rng, pairs, views = random.Random(0), [], dict[str, list[bytes]]()
    for place, path in enumerate(dict.fromkeys(records), 1):
        record = read_record(path)
        gallery = Gallery(record.events)
        # Two towers give the same codes, and the name of a run's folder may be the patient's.
        procedure = f"P{place}-{record.about.record}" if record.about.record else f"P{place}"
        seen = {f"{procedure}-{s.id}": s for s in gallery.sightings.values() if s.latest.views and not s.reminder}
        possible = list(combinations(seen, 2))
        chosen = rng.sample(possible, min(len(possible), MOST_PAIRS))
        pairs += [(a, b, procedure) for a, b in chosen]
        views |= {name: [record.views[view] for view in seen[name].latest.views] for pair in chosen for name in pair}
    if not pairs:
        raise InputError("No record has two sightings with views, so there is nothing to label. Give other records.")
    rng.shuffle(pairs)

    (out / "views").mkdir(mode=0o750)
    box, rows = Box(0, 0, *STORED_SIZE).square(1 / STORED_CONTEXT), []
    for name, images in views.items():
        for place, image in enumerate(images, 1):
            (out / (file := f"views/{name}-{place}.jpg")).write_bytes(image)
            rows.append((name, file, None, *(round(side, 2) for side in box)))
    write_table(out / "segments.csv", VIEW_COLUMNS, rows)
    key = hashlib.sha256(repr((pairs, views)).encode()).hexdigest()
    write_whole(out / "label.html", render("qa/label.html", pairs=pairs, views=views, key=key, columns=PAIR_COLUMNS))
    return len(pairs)


def merge_raters(first: Path, second: Path, out: Path) -> int:
    """Returns how many pairs both have labelled. One that only the second has labelled gets that as its label."""
    problems: list[str] = []
    ones, others = _labelled(first, problems), _labelled(second, problems)
    if problems:
        raise InputError(f"Correct these:{listed(problems)}")
    make_way(out)
    both = ones.keys() & others.keys()
    merged = [cells | {"label_2": others[key]["label"] if key in both else ""} for key, cells in ones.items()]
    merged += [cells for key, cells in others.items() if key not in both]
    columns = list(dict.fromkeys([*NAMED, "label_2", *filter(None, (name for cells in merged for name in cells))]))
    write_table(out, columns, [[cells.get(name, "") for name in columns] for cells in merged])
    return len(both)


def _labelled(path: Path, problems: list[str]) -> dict[frozenset[str], dict[str, str]]:
    pairs: dict[frozenset[str], dict[str, str]] = {}
    for number, cells in read_table(path, NAMED):
        try:
            label, key = WORDS[label_of(cells["label"])], frozenset((cells["segment_a"], cells["segment_b"]))
            if cells.get("label_2"):
                raise ValueError("it has a second rater's label already")
            if pairs.setdefault(key, cells | {"label": label})["label"] != label:
                raise ValueError("an earlier row labels this pair differently")
        except ValueError as error:
            problems.append(f"{path}, row {number}: {error}")
    return pairs
