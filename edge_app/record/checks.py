"""Checksums in a record, by which it can tell that it is damaged. SQLite has none, and reads a flipped bit as data."""

import json
import sqlite3
from collections.abc import Iterable
from zlib import crc32

CHECKS = "CREATE TABLE IF NOT EXISTS checks (name TEXT PRIMARY KEY, crc INTEGER NOT NULL)"


def keep(database: sqlite3.Connection, name: str, crc: int) -> None:
    database.execute("REPLACE INTO checks VALUES (?, ?)", (name, crc))


def kept(database: sqlite3.Connection) -> dict[str, int]:
    """Returns the stored checksums by name. A record of format 1 has none."""
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'checks'").fetchone():
        return {}
    return dict(database.execute("SELECT name, crc FROM checks"))


def of_texts(texts: Iterable[str], crc: int = 0) -> int:
    """Returns the checksum of the texts. `crc` is that of the texts before them."""
    for text in texts:
        crc = crc32(text.encode(), crc)
    return crc


def of_about(text: str) -> int:
    """Returns the checksum of a procedure's details, less the heartbeat, which is no part of the result."""
    return of_texts([json.dumps(json.loads(text) | {"heartbeat": None})])
