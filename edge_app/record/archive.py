"""The tower's records. They are named by sequence number, because its clock can read 1970."""

import re
from contextlib import suppress
from pathlib import Path

from edge_app.common.errors import InputError
from edge_app.common.files import write_whole
from edge_app.record.store import read_about

CODE = re.compile(r"R?0*([0-9]{1,9})", re.IGNORECASE)


class Archive:
    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir / "records"
        self._counter = self.folder / "last-number"

    def paths(self) -> list[Path]:
        """Returns the records' files, oldest first."""
        found = self.folder.iterdir() if self.folder.exists() else ()
        return sorted((path for path in found if path.suffix == ".sqlite" and CODE.fullmatch(path.stem)), key=_number)

    def find(self, code: str) -> Path:
        """Returns a record's file by its code as staff may have noted it: R00012, r12 or 12."""
        found = CODE.fullmatch(code.strip())
        if not found or not (path := self._path(int(found[1]))).exists():
            raise InputError(f"There is no record {code} in {self.folder}. 'polyp-reid records list' shows them.")
        return path

    def locate(self, given: Path) -> Path:
        """Returns the record with that code, unless a file or folder has that name."""
        return self.find(str(given)) if CODE.fullmatch(str(given)) and not given.exists() else given

    def find_closed(self, code: str) -> Path:
        """As `find`, but refuses a record that is still open.

        A damaged record counts as closed, so that it can be deleted.
        """
        path, is_open = self.find(code), False
        with suppress(InputError):
            is_open = read_about(path).ending == "open"
        if is_open:
            raise InputError(
                f"The record {path.stem} is still open. End its procedure first, with 'polyp-reid ctl end'."
            )
        return path

    def reserve(self) -> Path:
        """Returns the path for a new record.

        A code is never given twice, even after its record is deleted: it stands in a patient's chart.
        """
        self.folder.mkdir(mode=0o750, parents=True, exist_ok=True)
        last = max(map(_number, self.paths()), default=0)
        with suppress(FileNotFoundError, ValueError):
            last = max(last, int(self._counter.read_text()))
        write_whole(self._counter, f"{last + 1}\n")
        return self._path(last + 1)

    def delete(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        path.with_name(f"{path.name}-journal").unlink(missing_ok=True)

    def _path(self, number: int) -> Path:
        return self.folder / f"R{number:05}.sqlite"


def _number(path: Path) -> int:
    return int(path.stem.lstrip("Rr"))
