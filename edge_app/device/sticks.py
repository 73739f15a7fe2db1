"""Copies new reports to the USB sticks that were enrolled, and to no other."""

import hashlib
import secrets
from pathlib import Path

from pydantic import BaseModel

from edge_app.common.errors import InputError, listed
from edge_app.common.files import sync_folder, write_whole
from edge_app.common.machine import device_id
from edge_app.record.archive import Archive
from edge_app.record.export import FORMATS, export
from edge_app.record.store import read_about, read_record

MOUNTS = Path("/media/polyp-reid")  # where the udev rule puts them
KEY, KEY_BYTES = "key", 32
NAME_LETTERS = 8


class Enrolment(BaseModel):
    done: set[str]  # records from before it was enrolled, and those that it has been given
    given: dict[str, int] = {}  # the latter, each with its file's time, so that an amended record is sent again
    withdrawn: set[str] = set()  # deleted records whose copies it may still hold
    mounted: Path | None = None  # where it was last seen


class Sticks:
    def __init__(self, data_dir: Path) -> None:
        self._archive, self._folder = Archive(data_dir), data_dir / "sticks"

    def enrol(self, stick: Path) -> Path:
        """Returns the folder on it that will receive the reports."""
        if not stick.is_dir():
            raise InputError(f"No stick is mounted at {stick}. Sticks appear in {MOUNTS}.")
        if not self._enrolment(stick):
            _own_folder(stick).mkdir(parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o750, parents=True, exist_ok=True)
            write_whole(_own_folder(stick) / KEY, key := secrets.token_bytes(KEY_BYTES))
            write_whole(
                self._path(key),
                Enrolment(
                    done={path.stem for path in self._archive.paths()}, mounted=stick.resolve()
                ).model_dump_json(),
            )
        return _own_folder(stick)

    def enrolled(self) -> dict[str, Enrolment]:
        """Returns the enrolled sticks, by the name that each has here."""
        return {path.name[:NAME_LETTERS]: Enrolment.model_validate_json(path.read_bytes()) for path in self._paths()}

    def forget(self, stick: str | None) -> int:
        """Revokes one stick, by its name or where it is mounted, or else all. Returns how many are still enrolled."""
        paths = self._paths()
        chosen = [p for p in paths if stick in (None, p.name[:NAME_LETTERS]) or p == self._enrolment(Path(stick or ""))]
        if stick and not chosen:
            raise InputError(f"{stick} is no enrolled stick. 'polyp-reid stick list' shows them.")
        for path in chosen:
            path.unlink()
        return len(paths) - len(chosen)

    def deliver(self, mounts: Path) -> int:
        """Returns how many reports were copied. One that has been taken off the stick is sent again only if amended."""
        count, problems = 0, []
        for stick in sorted(mounts.glob("*")):
            if not (path := self._enrolment(stick)):
                continue
            enrolment = Enrolment.model_validate_json(path.read_bytes())
            if enrolment.withdrawn or enrolment.mounted != stick.resolve():
                enrolment.mounted = stick.resolve()
                _take_off(stick, enrolment, path)
            for record in self._archive.paths():
                code, changed = record.stem, record.stat().st_mtime_ns
                try:
                    amended = enrolment.given.get(code, changed) != changed
                    if (amended or code not in enrolment.done) and read_about(record).ending != "open":
                        read_record(record)  # a damaged one must not cost the stick its good copies
                        _delete_copies(stick, code)
                        export([record], FORMATS, _own_folder(stick))
                        enrolment.done.add(code)
                        enrolment.given[code] = changed
                        write_whole(path, enrolment.model_dump_json())
                        count += 1
                except InputError as error:  # a damaged record must not hold up the later ones
                    problems.append(str(error))
        if problems:
            raise InputError(f"These are not delivered:{listed(problems)}")
        return count

    def withdraw(self, code: str) -> tuple[list[Path], int]:
        """Deletes a record's copies. Returns the sticks that this is done on, and how many others may hold some."""
        taken_off, elsewhere = [], 0
        for path in self._paths():
            enrolment = Enrolment.model_validate_json(path.read_bytes())
            if code not in enrolment.done:
                continue
            enrolment.withdrawn.add(code)
            write_whole(path, enrolment.model_dump_json())
            places = filter(None, (enrolment.mounted, *MOUNTS.glob("*")))
            if stick := next((place for place in places if self._enrolment(place) == path), None):
                taken_off += [stick] if _take_off(stick, enrolment, path) else []
            else:
                elsewhere += 1
        return taken_off, elsewhere

    def _enrolment(self, stick: Path) -> Path | None:
        key = _own_folder(stick) / KEY
        path = self._path(key.read_bytes()) if key.is_file() and key.stat().st_size == KEY_BYTES else None
        return path if path and path.exists() else None

    def _paths(self) -> list[Path]:
        return sorted(self._folder.glob("[0-9a-f]*"))

    def _path(self, key: bytes) -> Path:
        return self._folder / hashlib.sha256(key).hexdigest()


def _own_folder(stick: Path) -> Path:
    return stick / "polyp-reid" / device_id()


def _take_off(stick: Path, enrolment: Enrolment, path: Path) -> bool:
    """Deletes the copies of withdrawn records, and saves the enrolment. Returns whether there were any."""
    deleted = [code for code in enrolment.withdrawn if _delete_copies(stick, code)]
    enrolment.withdrawn = set()
    write_whole(path, enrolment.model_dump_json())
    return bool(deleted)


def _delete_copies(stick: Path, code: str) -> bool:
    copies = [copy for kind in FORMATS if (copy := _own_folder(stick) / f"{code}.{kind}").exists()]
    for copy in copies:
        copy.unlink()
    sync_folder(_own_folder(stick))
    return bool(copies)
