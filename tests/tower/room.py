"""The tower's lifecycle and the real core behind toy networks, with real records, and its own account of them."""

import shutil
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

import numpy as np

from edge_app.frames.host import HostFrame
from edge_app.record.archive import Archive
from edge_app.record.store import jpegs, read_record
from edge_app.record.summary import summary
from edge_app.reid.controls.commands import Action, Command
from edge_app.tower.procedures.lifecycle import Lifecycle
from edge_app.tower.procedures.pause import read_pause, write_pause
from edge_app.tower.procedures.recovery import recover
from edge_app.tower.procedures.seal import Seal
from tests.reid.painted import SIZE, painted, whole_scope


class Room:
    """It stands where the recorder's thread does, and the machine's uptime is its own."""

    def __init__(self, models, folder):
        self.models, self.folder, self.archive = models, folder, Archive(folder)
        self.time = self.uptime = 0.0
        self.boot, self.disk_full = "first", False
        self.history, self.together, self._unwritten = [], set(), []

    def start(self):
        seal, self.time, self._unwritten = Seal(self.folder), 0.0, []
        self.lifecycle = Lifecycle(self.models, whole_scope(), self, seal, lambda procedure, result: None)
        self.lifecycle.take_over(recover(self.archive, self.models, seal), read_pause(self.folder))
        return self

    def add(self, journal, about, events, views):
        journal.add(about.model_copy(deep=True), events, jpegs(views))
        self.history += events
        self._unwritten += [journal] * (journal not in self._unwritten)
        self.write()

    def write(self):
        while self._unwritten and not self.disk_full:
            self._unwritten.pop(0).write(self.archive)

    def keep_pause(self, pause):
        write_pause(self.folder, pause)

    @property
    def gallery(self):
        return self.lifecycle.latest.gallery

    def step(self, frame):
        self.time, self.uptime = self.time + 0.1, self.uptime + 0.1
        self.last = self.lifecycle.step(frame(self.time), 0, 0)
        core = self.lifecycle.current
        self.together |= {(core, *pair) for pair in combinations([shown.sighting for shown in self.last.shown], 2)}

    def look(self, *angles, frames=6, drift=0):
        """The numbers in view at the end."""
        for frame in range(frames):
            self.step(lambda time, turn=drift * frame: painted(time, [a if a is None else a + turn for a in angles]))
        return [shown.polyp for shown in self.last.shown]

    def wall(self, seconds=2):
        self.look(frames=round(10 * seconds))

    def visit(self, *angles):
        self.wall(1.2)
        return self.look(*angles)

    def outside(self, seconds):
        for _ in range(round(10 * seconds)):
            self.step(lambda time: HostFrame([np.zeros((*SIZE[::-1], 3), np.uint8)], time))

    def wait(self, seconds):
        """Without a signal."""
        for part in (min(seconds, 30), max(seconds - 30, 0)):
            self.time, self.uptime = self.time + part, self.uptime + part
            self.lifecycle.tick(self.time)

    def press(self, action, *polyps):
        return self.lifecycle.apply(Command(Action(action), *polyps))

    def crash(self, down_for, reboot=False):
        self.uptime, self.disk_full = self.uptime + down_for, False
        self.boot += " again" * reboot
        self.start()

    def stored(self):
        return [read_record(path) for path in self.archive.paths()]

    def records(self):
        return list(map(summary, self.stored()))

    def statuses(self):
        """Of each record."""
        return [{polyp["id"]: polyp["status"] for polyp in record["polyps"]} for record in self.records()]


@contextmanager
def opened_room(models):
    """In RAM, because every event is synced."""
    room = Room(models, Path(mkdtemp(dir="/dev/shm")))
    with (
        patch.dict("os.environ", RUNTIME_DIRECTORY=str(room.folder)),
        patch("edge_app.tower.procedures.lifecycle.uptime", lambda: room.uptime),
        patch("edge_app.tower.procedures.procedure.uptime", lambda: room.uptime),
        patch("edge_app.tower.procedures.recovery.uptime", lambda: room.uptime),
        patch("edge_app.tower.procedures.procedure.boot_id", lambda: room.boot),
        patch("edge_app.tower.procedures.recovery.boot_id", lambda: room.boot),
    ):
        try:
            yield room.start()
        finally:
            shutil.rmtree(room.folder)
