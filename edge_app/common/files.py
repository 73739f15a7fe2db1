"""Reading users' files, and writing results without losing earlier ones."""

import fcntl
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from edge_app.common.errors import InputError

MOST_TEXT = 128 << 20  # characters
RESULTS = (
    *("summary.json", "result.json", "report.html", "record.sqlite", "tracks.txt"),
    *("annotated.mp4", "scores.csv", "detections.json", "junit.xml", "manifest.json"),
)


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            # By the megabyte: a pipe or a device has no size to ask for, and may have no end.
            text = "".join(islice(iter(lambda: file.read(1 << 20), ""), (MOST_TEXT >> 20) + 1))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    if len(text) > MOST_TEXT:
        raise InputError(f"{path} is over {MOST_TEXT >> 20} MB. Split it, or give another file.")
    return text


def beside(file: Path, name: str) -> Path:
    """Returns a path as `file` gives it: relative to that file, and perhaps written on Windows."""
    return file.parent / name.replace("\\", "/")


def files_under(folder: Path, skip: Callable[[str], None]) -> Iterator[Path]:
    """Yields the files at any depth, in order. `skip` is told of each folder that cannot be read.

    Hidden files are left out: macOS leaves one beside each file on a USB stick. A link to a folder is followed once.
    """
    visited: set[Path] = set()
    for parent, folders, names in os.walk(
        folder, onerror=lambda error: skip(f"Cannot read {error.filename}: {error.strerror}."), followlinks=True
    ):
        if (real := Path(parent).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def write_whole(path: Path, content: bytes | str) -> None:
    """Writes a file so that, after a power cut, it is either complete or absent."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    with partial.open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())
    put_in_place(partial, path)


def put_in_place(partial: Path, path: Path) -> None:
    partial.replace(path)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    """Flushes a folder to disk, so that the names in it outlast a power cut."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def write_json(path: Path, content: object) -> None:
    write_whole(path, json.dumps(content, indent=1, allow_nan=False) + "\n")


@contextmanager
def locked(folder: Path, refusal: str) -> Iterator[None]:
    """Locks a folder against other processes. The lock ends with its process, however that ends."""
    opened = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(refusal) from None
        yield
    finally:
        os.close(opened)


def make_way(*paths: Path) -> None:
    """Makes the folder for results that go side by side, and refuses to go on if any of them exists."""
    if earlier := [path for path in paths if os.path.lexists(path)]:
        raise InputError(f"{earlier[0]} exists already. Give --out another name.")
    paths[0].parent.mkdir(mode=0o750, parents=True, exist_ok=True)


@contextmanager
def result_folder(path: Path, also: tuple[str, ...] = ()) -> Iterator[Path]:
    """Gives a folder that holds no result, nor any of `also`.

    A new one is taken away again if the command wrote nothing.
    """
    if earlier := [name for name in (*RESULTS, *also) if os.path.lexists(path / name)]:
        raise InputError(f"{path} already holds a result ({earlier[0]}). Give --out another folder.")
    is_new = not os.path.lexists(path)
    try:
        path.mkdir(mode=0o750, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path}: {error.strerror}. Give --out another folder.") from error
    try:
        yield path
    finally:
        if is_new:
            with suppress(OSError):
                path.rmdir()
