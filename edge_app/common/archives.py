"""Unpacks an archive: plain files only, inside the folder only, and not too much."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from stat import S_ISLNK
from typing import IO

from edge_app.common.errors import InputError

MOST_BYTES, MOST_FILES = 200 << 20, 1000
DAMAGE = tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError


def unpack(archive: Path, folder: Path) -> None:
    total = 0
    try:
        for count, (name, size, is_folder, content) in enumerate(_members(archive)):
            path = PureWindowsPath(name)  # which parts a path at either slash
            if (total := total + size) > MOST_BYTES or count >= MOST_FILES:
                raise InputError(f"{archive} is refused: it holds over {MOST_BYTES >> 20} MB or {MOST_FILES} files.")
            if is_folder:
                continue
            if path.anchor or ".." in path.parts or content is None:
                raise InputError(f"{archive} is refused: '{name}' is a link, or leaves its folder.")
            (target := folder.joinpath(*path.parts)).parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as file:
                shutil.copyfileobj(content, file)
    except DAMAGE as error:
        raise InputError(f"{archive} is damaged, or is not a zip or tar archive. Copy it again.") from error


def _members(archive: Path) -> Iterator[tuple[str, int, bool, IO[bytes] | None]]:
    """Yields each member's name and size, whether it is a folder, and its content. A link or a device has none."""
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                content = None if S_ISLNK(info.external_attr >> 16) else zipped.open(info)
                yield info.filename, info.file_size, info.filename.endswith("/"), content
    else:
        with tarfile.open(archive) as tarred:
            for member in tarred:
                yield member.name, member.size, member.isdir(), tarred.extractfile(member) if member.isfile() else None
