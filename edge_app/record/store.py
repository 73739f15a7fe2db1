"""The record of one procedure: an SQLite file of its events and views, written as they happen."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
from pydantic import BaseModel, TypeAdapter, ValidationError

from edge_app.common.errors import DeviceError, InputError
from edge_app.frames.frame import Image
from edge_app.reid.events import Event

FORMAT = 1
SCHEMA = f"""
    PRAGMA synchronous = FULL;
    BEGIN;
    PRAGMA user_version = {FORMAT};
    CREATE TABLE procedure (about TEXT NOT NULL);
    CREATE TABLE events (id INTEGER PRIMARY KEY, event TEXT NOT NULL);
    CREATE TABLE views (id INTEGER PRIMARY KEY, jpeg BLOB NOT NULL);
"""
_events: TypeAdapter[Event] = TypeAdapter(Event)


class About(BaseModel):
    """What a record says beside its events. Never a file's name, which may be the patient's."""

    version: str
    bundle: str
    backend: str
    ending: Literal["complete", "broken", "interrupted"] = "interrupted"  # until something better is written
    frames: int = 0
    damaged_frames: int = 0
    seconds: float = 0.0
    frames_inside: int = 0
    boxes_unused: int = 0  # of those that another system gave

    def count(self, frame: int, end: float, damaged: bool, inside: bool) -> None:
        self.frames, self.seconds = frame, round(end, 3)
        self.damaged_frames += damaged
        self.frames_inside += inside


@dataclass(frozen=True)
class Record:
    about: About
    events: list[Event]
    views: dict[int, bytes]


class RecordWriter:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add(self, about: About, events: Sequence[Event] = (), views: Mapping[int, Image] = {}) -> None:
        """In one transaction, so that no event is ever stored without its views."""
        with self._database as database:
            database.executemany("INSERT INTO views VALUES (?, ?)", [(id, jpeg(image)) for id, image in views.items()])
            database.executemany("INSERT INTO events (event) VALUES (?)", [(e.model_dump_json(),) for e in events])
            database.execute("REPLACE INTO procedure (rowid, about) VALUES (1, ?)", (about.model_dump_json(),))


def jpeg(image: Image) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, 88))[1].tobytes()


@contextmanager
def create_record(path: Path, about: About) -> Iterator[RecordWriter]:
    path.touch(mode=0o640, exist_ok=False)
    try:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(SCHEMA)
            writer = RecordWriter(database)
            writer.add(about)
            yield writer
    except sqlite3.Error as error:
        raise DeviceError(f"Cannot write {path}: {error}.") from error


def read_record(path: Path) -> Record:
    try:
        # Not read-only: after a power cut, SQLite has to undo the transaction that was under way.
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)) as database:
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise InputError(f"The record {path} has format {version}, not {FORMAT}. Update polyp-reid.")
            return Record(
                About.model_validate_json(database.execute("SELECT about FROM procedure").fetchone()[0]),
                [_events.validate_json(text) for (text,) in database.execute("SELECT event FROM events ORDER BY id")],
                dict(database.execute("SELECT id, jpeg FROM views")),
            )
    except (sqlite3.Error, ValidationError) as error:
        raise InputError(f"{path} is damaged, or is not a record: {error}") from error
