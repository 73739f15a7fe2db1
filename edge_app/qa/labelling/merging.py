"""From two raters' files to one."""

from pathlib import Path

from edge_app.common.errors import InputError, listed
from edge_app.common.files import make_way
from edge_app.common.tables import read_table, write_table
from edge_app.qa.pairs.pair_set import NAMED, label_of

WORDS = {1: "same", 0: "different", None: "unsure"}

Labelled = dict[frozenset[str], dict[str, str]]


def merge_raters(first: Path, second: Path, out: Path) -> int:
    """Returns how many pairs both have labelled. One that only the second has labelled gets that as its label."""
    problems: list[str] = []
    ones, others = _labelled(first, problems), _labelled(second, problems)
    if problems:
        raise InputError(f"Correct these:{listed(problems)}")
    # Labels that came with the set are no rater's, and would flatter the raters' agreement.
    both = {key for key in ones.keys() & others.keys() if ones[key].get("kind") not in ("across", "staff")}
    sets, raters = ([_column(pairs, name) for pairs in (ones, others)] for name in ("set", "rater"))
    if first.samefile(second) or raters[0] & raters[1]:
        raise InputError(f"{first} and {second} are one rater's. Give the second rater's file.")
    if not both or (all(sets) and sets[0] != sets[1]):
        raise InputError(f"{first} and {second} are not of the same set of pairs. Give two raters' files of one.")
    make_way(out)
    merged = [
        cells | ({"label_2": others[key]["label"], "rater_2": others[key].get("rater", "")} if key in both else {})
        for key, cells in ones.items()
    ]
    merged += [cells for key, cells in others.items() if key not in ones]
    used = (name for cells in merged for name, cell in cells.items() if name and (cell or name != "rater_2"))
    columns = list(dict.fromkeys([*NAMED, "label_2", *used]))
    write_table(out, columns, [[cells.get(name, "") for name in columns] for cells in merged])
    return len(both)


def _column(pairs: Labelled, name: str) -> set[str]:
    return {cells[name].casefold() for cells in pairs.values() if cells.get(name)}


def _labelled(path: Path, problems: list[str]) -> Labelled:
    pairs: Labelled = {}
    rows = read_table(path, NAMED)
    if not rows:
        problems.append(f"{path} has no labelled pair")
    for number, cells in rows:
        try:
            label, key = WORDS[label_of(cells["label"])], frozenset((cells["segment_a"], cells["segment_b"]))
            if cells.get("label_2"):
                raise ValueError("it has a second rater's label already")
            if pairs.setdefault(key, cells | {"label": label})["label"] != label:
                raise ValueError("an earlier row labels this pair differently")
        except ValueError as error:
            problems.append(f"{path}, row {number}: {error}")
    return pairs
