"""After a crash or a power cut: goes on with the open procedure if that is safe, and closes it if not."""

import logging
from pathlib import Path
from typing import NamedTuple

from edge_app.common.errors import ProductError
from edge_app.common.machine import boot_id, uptime
from edge_app.inference.backend import Models
from edge_app.record.archive import Archive
from edge_app.record.store import Record, add_to_record, read_about, read_record
from edge_app.reid.scope.absence import END_SECONDS

log = logging.getLogger(__name__)
LOOK_BACK = 20  # records. Each start closes what the last one left, so older ones are closed already


class Recovered(NamedTuple):
    path: Path
    record: Record
    down_for: float | None  # seconds, if the procedure goes on. None if it has been closed


def recover(archive: Archive, models: Models) -> Recovered | None:
    """The newest record, if it was left open."""
    try:
        paths = archive.paths()[-LOOK_BACK:]
    except OSError:
        return None  # the recorder reports the disk
    recovered = None
    for path in paths:
        try:
            recovered = _recover(path, models, newest=path == paths[-1]) if read_about(path).ending == "open" else None
        except ProductError as error:
            recovered = None
            log.error("%s", error)
    return recovered


def _recover(path: Path, models: Models, newest: bool) -> Recovered:
    record = read_record(path, to_resume=True)
    about, beat = record.about, record.about.heartbeat
    # Only within one boot does the uptime say how long nobody was watching.
    if (
        newest
        and beat
        and beat.boot == boot_id()
        and (about.bundle, about.backend) == (models.bundle.hash, models.backend)
    ):
        down_for = uptime() - beat.uptime
        if down_for >= 0 and beat.outside_seconds + down_for < END_SECONDS:
            log.info("Resuming %s after %.1f s", path.stem, down_for)
            return Recovered(path, record, down_for)
    about.ending = "interrupted"
    add_to_record(path, about)
    log.warning("Closed %s as interrupted", path.stem)
    return Recovered(path, record, None)
