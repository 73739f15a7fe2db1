"""Tables as people save them, and as spreadsheets can safely open them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from edge_app.common.errors import InputError
from edge_app.common.files import read_text, write_whole

MOST_ROWS, MOST_CELLS = 500_000, 8_000_000
MOST_LINES = 1 << 20  # empty ones included: all that a sheet can have
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    cells: dict[str, str]


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    if (rows := find_table(path, required)) is None:
        raise InputError(f"{path} has no header row with the columns {', '.join(required)}. Add one.")
    return rows


def find_table(path: Path, *layouts: Sequence[str]) -> list[Row] | None:
    """Returns a table's rows, with every cell as text, or None if it has no header.

    The header is the first row that holds one layout's columns, in any case or order.
    """
    for grid in _grids(path):
        rows = _filled(grid, path)
        for _, row in rows:
            header = [re.sub(r"[\s_-]+", "_", cell.strip().lower()) for cell in row]
            if any(set(required) <= set(header) for required in layouts):
                if twice := [name for layout in layouts for name in layout if header.count(name) > 1]:
                    raise InputError(f"{path} has two columns named {twice[0]}. Remove one.")
                columns, body = {name: place for place, name in enumerate(header)}, list(rows)
                if len(columns) * len(body) > MOST_CELLS:
                    raise _too_large(path)
                return [
                    Row(number, {name: _plain(cells[at]) if at < len(cells) else "" for name, at in columns.items()})
                    for number, cells in body
                ]
    return None


def _grids(path: Path) -> Iterator[Iterator[list[str]]]:
    """Yields a workbook's sheets, or a text file as each separator splits it."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        from edge_app.common.workbook import sheets

        yield from sheets(path)
        return
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is in a format that is not read. Save it as .xlsx or as CSV.")
    text = read_text(path)
    if text.count("\n") > MOST_LINES or max(map(text.count, ",;\t")) > 2 * MOST_CELLS:  # before they become lists
        raise _too_large(path)
    for delimiter in ",;\t":
        yield csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)


def _filled(grid: Iterator[list[str]], path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yields the rows that are not empty, with their numbers.

    A sheet that is formatted down to its last row has a million empty ones.
    """
    rows = cells = 0
    try:
        for number, row in enumerate(grid, 1):
            cells += len(row) or 1
            if any(cell.strip() for cell in row):
                rows += 1
                yield number, row
            if number > MOST_LINES or rows > MOST_ROWS + 1 or cells > 2 * MOST_CELLS:
                raise _too_large(path)
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file: {error}.") from error


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} has over {MOST_ROWS:,} rows or {MOST_CELLS:,} cells. Split it.")


def number(cell: str) -> float:
    """Reads a number with a decimal point or a decimal comma. Raises ValueError for anything else."""
    if not math.isfinite(value := float(cell.replace(",", "."))):
        raise ValueError(cell)
    return value


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([header, *([inert(cell) for cell in row] for row in rows)])
    write_whole(path, text.getvalue())


def inert(cell: object) -> object:
    """Returns the cell with an apostrophe in front if it starts like a formula, which a spreadsheet would run."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def _plain(cell: str) -> str:
    cell = unicodedata.normalize("NFC", cell.strip())  # macOS spells accents in two parts
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell
