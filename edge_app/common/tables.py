"""Tables as people save them, and as spreadsheets can safely open them."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from edge_app.common.errors import InputError
from edge_app.common.files import read_text, write_whole


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    cells: dict[str, str]


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """Every cell is text. The header is the first row that holds the required columns, in any case or order."""
    text = read_text(path)
    for delimiter in ",;\t":
        try:
            rows = [[cell.strip() for cell in row] for row in csv.reader(io.StringIO(text), delimiter=delimiter)]
        except csv.Error as error:
            raise InputError(f"{path} is not a CSV file: {error}.") from error
        for place, row in enumerate(rows):
            header = [cell.lower() for cell in row]
            if set(required) <= set(header):
                if twice := [name for name in required if header.count(name) > 1]:
                    raise InputError(f"{path} has two columns named {twice[0]}. Remove one.")
                return [
                    Row(number, dict(zip(header, cells + [""] * len(header), strict=False)))
                    for number, cells in enumerate(rows[place + 1 :], place + 2)
                    if any(cells)
                ]
    raise InputError(f"{path} has no header row with the columns {', '.join(required)}. Add one.")


def number(cell: str) -> float:
    """With a decimal point or a decimal comma. Raises ValueError."""
    if not math.isfinite(value := float(cell.replace(",", "."))):
        raise ValueError(cell)
    return value


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([header, *([_inert(cell) for cell in row] for row in rows)])
    write_whole(path, text.getvalue())


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
