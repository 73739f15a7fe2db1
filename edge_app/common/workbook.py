"""A workbook's cells as text, the way its author saw them."""

import datetime
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import openpyxl

from edge_app.common.errors import InputError

EPOCH = datetime.datetime(1899, 12, 31)
MOST_BYTES = 200 << 20  # unpacked

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and validation rules, which do not matter here


def sheets(path: Path) -> Iterator[Iterator[list[str]]]:
    """Returns each sheet's rows, read only as they are asked for."""
    with _reading(path):
        with zipfile.ZipFile(path) as zipped:
            if sum(part.file_size for part in zipped.infolist() if part.filename.endswith(".xml")) > MOST_BYTES:
                raise InputError(f"{path} holds over {MOST_BYTES >> 20} MB of cells. Save it as CSV.")
        book = openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)
    with closing(book):
        yield from (_rows(sheet, path) for sheet in book.worksheets)


def _rows(sheet: Any, path: Path) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs write a wrong size
    with _reading(path):
        yield from ([_text(cell) for cell in row] for row in sheet.iter_rows())


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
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
