"""A workbook's cells as text, the way its author saw them."""

import datetime
import warnings
from pathlib import Path
from typing import Any

import openpyxl

from edge_app.common.errors import InputError

EPOCH = datetime.datetime(1899, 12, 31)


def sheets(path: Path) -> list[list[list[str]]]:
    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and validation rules, which do not matter here
            grids = []
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs write a wrong size
                grids.append([[_text(cell) for cell in row] for row in sheet.iter_rows()])
            return grids
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except Exception as error:  # a damaged workbook raises errors of zip, XML and openpyxl alike
        raise InputError(f"{path} is damaged, has a password, or is not a workbook. Save it again as .xlsx.") from error


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(EPOCH, value) - EPOCH
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        hours, minutes = divmod(int(minutes), 60)
        # Excel takes a typed 1:23 for hours and minutes, but goes on showing 1:23.
        return f"{hours}:{minutes:02}" + (f":{seconds:06.3f}" if seconds or "s" in cell.number_format.lower() else "")
    if isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0:
        return str(int(value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return str(value)
