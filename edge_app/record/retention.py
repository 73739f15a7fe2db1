"""Which records have outlived the retention rule. Time by which the clock has jumped ahead does not age them."""

from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import AwareDatetime, BaseModel

from edge_app.common.errors import InputError
from edge_app.common.files import write_whole
from edge_app.common.machine import boot_id, uptime
from edge_app.record.archive import Archive
from edge_app.record.store import read_about

# Within a boot the uptime shows how much time has passed. Across boots nothing does, so a longer gap counts as a jump.
DRIFT, LONGEST_OFF = timedelta(hours=1), timedelta(days=31)


class _Clock(BaseModel):
    """The clock as it was last seen, and the jumps that it has made."""

    time: AwareDatetime
    boot: str = ""
    uptime: float = 0.0
    jumps: list[tuple[AwareDatetime, AwareDatetime]] = []  # from and to


def expired(archive: Archive, days: int, now: datetime) -> list[Path]:
    """Returns the records that are older than `days`.

    One that is open, damaged, or dated by a clock that was not set is never among them.
    """
    records = archive.paths()
    jumps, paths = _jumps(archive.folder / "clock", records, now) if records else [], []
    for path in records:
        with suppress(InputError):
            about = read_about(path)
            if about.ending != "open" and about.started:
                started = about.started.astimezone()  # an early record's has no time zone
                skipped = sum((to - since for since, to in jumps if started <= since), timedelta())
                if now - started - skipped > timedelta(days):
                    paths.append(path)
    return paths


def _jumps(path: Path, records: list[Path], now: datetime) -> list[tuple[datetime, datetime]]:
    last = _Clock(time=datetime.fromtimestamp(max(record.stat().st_mtime for record in records)).astimezone())
    with suppress(FileNotFoundError, ValueError):
        last = _Clock.model_validate_json(path.read_bytes())
    same_boot = last.boot == boot_id()
    expected = last.time + timedelta(seconds=uptime() - last.uptime if same_boot else 0)
    # A jump that has been put right is forgotten.
    jumps = [(since, to) for since, to in last.jumps if to <= now]
    if now - expected > (DRIFT if same_boot else LONGEST_OFF):
        jumps.append((expected, now))
    with suppress(OSError):  # on a full disk, deleting is what helps
        write_whole(path, _Clock(time=now, boot=boot_id(), uptime=uptime(), jumps=jumps).model_dump_json())
    return jumps
