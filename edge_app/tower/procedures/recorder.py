"""Writes records in a thread of its own, so that no trouble with the disk can stop the overlay."""

import logging
import os
import shutil
from collections import deque
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event, Thread
from time import monotonic

from edge_app.common.errors import ProductError
from edge_app.common.files import locked
from edge_app.common.machine import in_ram, wall_clock
from edge_app.frames.frame import Image
from edge_app.record.archive import Archive
from edge_app.record.journal import Journal
from edge_app.record.retention import expired
from edge_app.record.store import About, jpegs
from edge_app.reid.gallery import events
from edge_app.tower.health import Health
from edge_app.tower.procedures.pause import Pause, write_pause

log = logging.getLogger(__name__)
CHECK_SECONDS, HUNG_SECONDS, TIDY_SECONDS = 1.0, 3.0, 3600.0
LEAST_FREE_BYTES = 50 << 20
MOST_UNWRITTEN = 100  # procedures that wait in memory for the disk to come back


class Recorder:
    def __init__(self, data_dir: Path, retention_days: int | None, health: Health) -> None:
        self._archive, self.retention_days, self._health = Archive(data_dir), retention_days, health
        self._inbox: deque[tuple[Journal, About, list[events.Event], dict[int, Image]]] = deque()
        self.unwritten: list[Journal] = []
        self._data_dir, self._pauses = data_dir, deque[Pause | None]()
        self._lock, self._latest = ExitStack(), Journal()
        self._locked: os.stat_result | None = None
        self._wake, self._stopping = Event(), False
        self._checked, self._tidied = monotonic(), -TIDY_SECONDS
        self._thread = Thread(target=self._work, name="recorder", daemon=True)

    def __enter__(self) -> "Recorder":
        with suppress(OSError):  # a disk that cannot be used is a fault to show, not a reason to stay dark
            self._claim()
        self._thread.start()
        self._wake.set()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._wake.set()
        self._thread.join(10)
        self._lock.close()

    def add(self, journal: Journal, about: About, new_events: list[events.Event], views: dict[int, Image]) -> None:
        self._inbox.append((journal, about.model_copy(deep=True), new_events, views))
        self._wake.set()

    def keep_pause(self, pause: Pause | None) -> None:
        self._pauses.append(pause)
        self._wake.set()

    def watch(self) -> None:
        """Reports a disk that hangs.

        It is called from another thread, because a write that never returns cannot report itself.
        """
        self._health.report(
            "recorder", "The disk does not answer" if monotonic() - self._checked > HUNG_SECONDS else None
        )

    def _work(self) -> None:
        last_round = False
        while not last_round:
            self._wake.wait(CHECK_SECONDS)
            self._wake.clear()
            last_round = self._stopping
            self._collect()
            try:
                self._claim()
                self._write_pause()
                self._tidy()
                self._write_all()
                self._health.report("disk", self._inspect())
            except (OSError, ProductError) as error:
                cause = error.strerror if isinstance(error, OSError) else error.__cause__ or error
                self._health.report("disk", f"Not recording: {cause}")
            self._checked = monotonic()

    def _claim(self) -> None:
        """Locks the data folder, or two services would share a record.

        That is done before every write, because the folder may come late or be replaced.
        """
        self._data_dir.mkdir(mode=0o750, parents=True, exist_ok=True)
        folder = self._data_dir.stat()
        if not (self._locked and os.path.samestat(folder, self._locked)):
            self._lock.close()
            refusal = f"Another service is using {self._data_dir}. Stop it, or set another data_dir."
            self._lock.enter_context(locked(self._data_dir, refusal))
            self._locked = folder

    def _collect(self) -> None:
        while self._inbox:
            journal, about, new_events, views = self._inbox.popleft()
            self._latest = journal
            journal.add(about, new_events, jpegs(views))
            if journal not in self.unwritten:
                self.unwritten.append(journal)
        while len(self.unwritten) > MOST_UNWRITTEN:
            log.error("A procedure that could not be recorded is given up")
            del self.unwritten[0]

    def _write_all(self) -> None:
        """Writes every journal that has changed.

        One record that has been damaged must not hold up the next patients', nor pass for a fault in theirs.
        """
        for journal in list(self.unwritten):
            try:
                journal.write(self._archive)
                self.unwritten.remove(journal)
            except ProductError:
                if journal is self._latest:
                    raise

    def _write_pause(self) -> None:
        while self._pauses:
            write_pause(self._data_dir, self._pauses[0])
            self._pauses.popleft()

    def _inspect(self) -> str | None:
        """Returns what is wrong with the disk, so that staff learn of trouble before the next
        procedure needs the disk.
        """
        folder = self._archive.folder
        folder.mkdir(mode=0o750, parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            return "Not recording: the data folder is read-only"
        if in_ram(folder):
            return "The data folder is in RAM: records are lost at power-off"
        return "The disk is full, or nearly" if shutil.disk_usage(folder).free < LEAST_FREE_BYTES else None

    def _tidy(self) -> None:
        if (days := self.retention_days) and monotonic() - self._tidied >= TIDY_SECONDS and (now := wall_clock()):
            self._tidied = monotonic()
            for path in expired(self._archive, days, now):
                self._archive.delete(path)
                log.info("Deleted %s, which was older than %d days", path.stem, days)
