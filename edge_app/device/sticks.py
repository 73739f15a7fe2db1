"""Copies new reports to the USB sticks that were enrolled, and to no other."""

import hashlib
import secrets
import shutil
from pathlib import Path

from pydantic import BaseModel

from edge_app.common.errors import InputError, listed
from edge_app.common.files import write_whole
from edge_app.common.machine import device_id
from edge_app.record.archive import Archive
from edge_app.record.export import FORMATS, export
from edge_app.record.store import read_about

MOUNTS = Path("/media/polyp-reid")  # where the udev rule puts them
KEY, KEY_BYTES = "key", 32


class Enrolment(BaseModel):
    done: set[str]  # records from before it was enrolled, and those that it has been given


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
                self._path(key), Enrolment(done={path.stem for path in self._archive.paths()}).model_dump_json()
            )
        return _own_folder(stick)

    def forget_all(self) -> None:
        if self._folder.exists():
            shutil.rmtree(self._folder)

    def deliver(self, mounts: Path) -> int:
        """Returns how many reports were copied. One that has been taken off the stick is not sent again."""
        count, problems = 0, []
        for stick in sorted(mounts.glob("*")):
            if not (path := self._enrolment(stick)):
                continue
            enrolment = Enrolment.model_validate_json(path.read_bytes())
            for record in (record for record in self._archive.paths() if record.stem not in enrolment.done):
                try:
                    if read_about(record).ending != "open":
                        missing = [
                            kind for kind in FORMATS if not (_own_folder(stick) / f"{record.stem}.{kind}").exists()
                        ]
                        export([record], missing, _own_folder(stick))
                        enrolment.done.add(record.stem)
                        write_whole(path, enrolment.model_dump_json())
                        count += 1
                except InputError as error:  # a damaged record must not hold up the later ones
                    problems.append(str(error))
        if problems:
            raise InputError(f"These are not delivered:{listed(problems)}")
        return count

    def _enrolment(self, stick: Path) -> Path | None:
        key = _own_folder(stick) / KEY
        path = self._path(key.read_bytes()) if key.is_file() and key.stat().st_size == KEY_BYTES else None
        return path if path and path.exists() else None

    def _path(self, key: bytes) -> Path:
        return self._folder / hashlib.sha256(key).hexdigest()


def _own_folder(stick: Path) -> Path:
    return stick / "polyp-reid" / device_id()
