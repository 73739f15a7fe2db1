"""The record of one procedure: an SQLite file of its events and views, written as they happen."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from importlib.metadata import version
from pathlib import Path
from typing import Literal
from zlib import crc32

from pydantic import BaseModel, Field, TypeAdapter

from edge_app.common.errors import DeviceError, InputError
from edge_app.common.files import put_in_place
from edge_app.common.machine import identity
from edge_app.frames.frame import Image
from edge_app.frames.host import encode_image
from edge_app.record import checks
from edge_app.reid.gallery.events import Event, Sighted
from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.matching.wide_view import WideView

FORMAT = 2  # format 1 has no wide views. Its events lack some fields, whose defaults hold for it
# Apart from the events, because they are large, only each sighting's latest count, and only resuming needs them.
WIDE_VIEWS = "CREATE TABLE IF NOT EXISTS wide_views (sighting INTEGER PRIMARY KEY, described TEXT NOT NULL)"
SCHEMA = f"""
    BEGIN;
    PRAGMA user_version = {FORMAT};
    CREATE TABLE procedure (about TEXT NOT NULL);
    CREATE TABLE events (id INTEGER PRIMARY KEY, event TEXT NOT NULL);
    CREATE TABLE views (id INTEGER PRIMARY KEY, jpeg BLOB NOT NULL);
    {WIDE_VIEWS};
    {checks.CHECKS};
    COMMIT;
"""
LONGEST_SECONDS = 1e7  # a time beyond this is damage
VERSION = version("polyp-reid")
_events: TypeAdapter[Event] = TypeAdapter(Event)
_wide_views = TypeAdapter(tuple[WideView, ...])

Ending = Literal["open", "complete", "broken", "interrupted"]


class Counts(BaseModel):
    """How far a procedure has come."""

    ending: Ending = "open"
    frames: int = 0
    damaged_frames: int = 0
    dropped_frames: int = 0
    frames_inside: int = 0
    seconds: float = 0.0
    last_inside: float | None = None  # when the scope was last in the patient. Format 1 does not say

    def count(self, end: float, damaged: bool, inside: bool) -> None:
        self.frames, self.seconds = self.frames + 1, round(end, 3)
        self.damaged_frames += damaged
        self.frames_inside += inside

    def counts(self) -> "Counts":
        """Returns a copy of these fields alone."""
        return Counts(**{name: getattr(self, name) for name in Counts.model_fields})


class Heartbeat(BaseModel):
    """What the tower needs to go on with an open procedure after a crash. Times count from its first record's start."""

    boot: str
    uptime: float
    outside_seconds: float
    seal: str = ""  # see tower/procedures/seal.py
    turns: list[Counts] = []  # as they stood each time that the scope came back after a doubt
    whole: Counts | None = None  # of all of its records together
    records: dict[float, str] = {}  # their codes, by when each starts


class About(Counts):
    """What a record says beside its events. Never a file's name, which may be the patient's."""

    version: str = VERSION
    device: str = Field(default_factory=identity)
    bundle: str
    backend: str
    record: str | None = None  # the tower's code for it
    started: datetime | None = None  # on the tower, if its clock was set
    boxes_unused: int = 0  # of those that another system gave
    no_boxes_given: bool = False  # its file was empty
    # The records on the other side of an absence, while nobody has said whether the patient changed.
    earlier_record: str | None = None
    later_record: str | None = None
    heartbeat: Heartbeat | None = None

    def date_of(self, seconds: float | None) -> datetime | None:
        """Returns that moment by the tower's clock, if it was set."""
        return self.started + timedelta(seconds=int(seconds)) if self.started and seconds is not None else None


@dataclass(frozen=True)
class Record:
    about: About
    events: list[Event]
    views: dict[int, bytes]
    damaged_views: int = 0  # they are left out


def jpegs(views: Mapping[int, Image]) -> dict[int, bytes]:
    return {id: encode_image(image) for id, image in views.items()}


def create_record(path: Path, about: About, events: Sequence[Event] = (), views: Mapping[int, bytes] = {}) -> None:
    """Writes a whole record. It gets its name, or takes the place of an earlier version, only once it is whole."""
    partial = path.with_name(f".{path.name}.partial")
    for leftover in (partial, partial.with_name(f"{partial.name}-journal")):
        leftover.unlink(missing_ok=True)
    partial.touch(mode=0o640)
    with _writing(partial) as database:
        database.executescript(SCHEMA)
    add_to_record(partial, about, events, views)
    put_in_place(partial, path)


def add_to_record(path: Path, about: About, events: Sequence[Event] = (), views: Mapping[int, bytes] = {}) -> None:
    """Appends to a record in one transaction, so that no event is ever stored without its views."""
    with _writing(path) as database, database:
        database.execute("BEGIN IMMEDIATE")
        # A procedure that was begun in format 1 may be going on.
        for statement in (WIDE_VIEWS, checks.CHECKS, f"PRAGMA user_version = {FORMAT}"):
            database.execute(statement)
        text = about.model_dump_json()
        database.execute("REPLACE INTO procedure (rowid, about) VALUES (1, ?)", (text,))
        checks.keep(database, "about", checks.of_about(text))
        _add_events(database, events)
        for id, jpeg in views.items():
            database.execute("INSERT INTO views VALUES (?, ?)", (id, jpeg))
            checks.keep(database, f"view {id}", crc32(jpeg))


def _add_events(database: sqlite3.Connection, events: Sequence[Event]) -> None:
    stored = database.execute("SELECT crc FROM checks WHERE name = 'events'").fetchone()
    before = stored[0] if stored else checks.of_texts(_event_texts(database))
    texts = [event.model_dump_json(exclude={"wide_views"}) for event in events]
    database.executemany("INSERT INTO events (event) VALUES (?)", zip(texts))
    checks.keep(database, "events", checks.of_texts(texts, before))
    for sighted in (event for event in events if isinstance(event, Sighted)):
        described = _wide_views.dump_json(sighted.wide_views).decode()
        database.execute("REPLACE INTO wide_views VALUES (?, ?)", (sighted.sighting, described))
        checks.keep(database, f"wide views {sighted.sighting}", checks.of_texts([described]))


def read_about(path: Path) -> About:
    with _reading(path) as database:
        return _about(database)


def read_record(path: Path, with_views: bool = True, to_resume: bool = False) -> Record:
    """Reads a record, and refuses a damaged one. `to_resume` gives each sighting's last event its wide views."""
    with _reading(path) as database:
        about, texts, kept = _about(database), _event_texts(database), checks.kept(database)
        _check(kept, "events", checks.of_texts(texts))
        events = list(map(_events.validate_json, texts))
        _check_replay(events)
        if to_resume and _format(database) > 1:
            _add_wide_views(events, database, kept)
        stored = dict(database.execute("SELECT id, jpeg FROM views") if with_views else ())
        views = {id: jpeg for id, jpeg in stored.items() if kept.get(f"view {id}", crc32(jpeg)) == crc32(jpeg)}
        written = {name for name in kept if with_views and name.startswith("view ")}
        return Record(about, events, views, len(written - {f"view {id}" for id in views}))


def _event_texts(database: sqlite3.Connection) -> list[str]:
    return [text for (text,) in database.execute("SELECT event FROM events ORDER BY id")]


def _check(kept: dict[str, int], name: str, crc: int) -> None:
    if kept.get(name, crc) != crc:
        raise ValueError(f"the checksum of its {name} is wrong")


def _check_replay(events: list[Event]) -> None:
    """For a record without checksums, this finds at least the damage that would stop a reader."""
    gallery = Gallery(events)
    for sighting in gallery.sightings.values():
        numbered = {sighting.polyp, sighting.possibly} - {None} <= gallery.firsts.keys()
        if not numbered or (sighting.match and sighting.match.earlier not in gallery.sightings):
            raise ValueError("its events do not fit together")
    spans = (time for one in gallery.sightings.values() for time in (one.latest.start, one.latest.end))
    if not all(abs(time) < LONGEST_SECONDS for time in (*spans, *(event.time for event in events))):
        raise ValueError("a time is out of range")


def _add_wide_views(events: list[Event], database: sqlite3.Connection, kept: dict[str, int]) -> None:
    """Puts the stored wide views back into the events.

    Damaged ones are left out: without them a polyp is only harder to recognise.
    """
    stored = dict(database.execute("SELECT sighting, described FROM wide_views"))
    for place, event in reversed(list(enumerate(events))):
        if isinstance(event, Sighted) and (described := stored.pop(event.sighting, None)):
            with suppress(ValueError):
                _check(kept, f"wide views {event.sighting}", checks.of_texts([described]))
                events[place] = event.model_copy(update={"wide_views": _wide_views.validate_json(described)})


def _format(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]


def _about(database: sqlite3.Connection) -> About:
    (text,) = database.execute("SELECT max(about) FROM procedure").fetchone()
    _check(checks.kept(database), "about", checks.of_about(text))
    return About.model_validate_json(text)


def _connect(path: Path) -> closing[sqlite3.Connection]:
    # Never read-only: after a power cut, SQLite has to undo the transaction that was under way.
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True))


@contextmanager
def _writing(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with _connect(path) as database:
            # synchronous=FULL and more: the folder is synced too, or a power cut could undo the last commit.
            database.execute("PRAGMA synchronous = EXTRA")
            yield database
    except sqlite3.Error as error:
        raise DeviceError(f"Cannot write {path}: {error}.") from error


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    if not path.exists():
        raise InputError(f"The record {path} does not exist.")
    try:
        with _connect(path) as database:
            database.execute("BEGIN")  # one moment of a record that may still be growing
            if (found := _format(database)) > FORMAT:
                raise InputError(f"The record {path} has format {found}, not {FORMAT}. Update polyp-reid.")
            yield database
    except (sqlite3.Error, ValueError, LookupError, TypeError, AttributeError) as error:  # damage can cause any of them
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path} is damaged, or is not a record: {cause}") from error
