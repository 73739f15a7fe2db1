"""After a crash or a power cut: finds the open procedure, and how long the scope may have been out of its patient."""

import logging
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from edge_app.common.errors import ProductError
from edge_app.common.machine import boot_id, uptime, wall_clock
from edge_app.inference.backend import Models
from edge_app.record.archive import Archive
from edge_app.record.journal import Journal
from edge_app.record.store import About, Record, add_to_record, read_about
from edge_app.reid.scope.absence import DOUBT_SECONDS, END_SECONDS
from edge_app.tower.procedures.seal import Seal

log = logging.getLogger(__name__)
LOOK_BACK = 20  # records. Each start closes what the last one left, so older ones are closed already
UNPROVEN_SECONDS = DOUBT_SECONDS + 1  # the absence that is assumed where nothing shows a shorter one
LONGEST_POWER_CUT = timedelta(minutes=30)  # if the clock says that it was longer, the patient has left


class Recovered(NamedTuple):
    journal: Journal
    record: Record  # the whole of the journal
    down_for: float | None  # the seconds that count as an absence. None if the procedure cannot go on


def recover(archive: Archive, models: Models, seal: Seal) -> Recovered | None:
    """Returns the newest record, if it was left open. Any other that was left open is closed."""
    try:
        paths = archive.paths()[-LOOK_BACK:]
    except OSError:
        return None  # the recorder reports the disk
    recovered = None
    for path in reversed(paths):
        try:
            if (about := read_about(path)).ending != "open":
                continue
            if path == paths[-1]:
                recovered = _resumed(path, models, seal)
            if not (recovered and path.stem in recovered.journal.codes()):
                add_to_record(path, about.model_copy(update={"ending": "interrupted"}))
                log.warning("Closed %s as interrupted", path.stem)
        except ProductError as error:
            log.error("%s", error)
    return recovered


def _resumed(path: Path, models: Models, seal: Seal) -> Recovered | None:
    try:
        journal, record = Journal.read(path)
    except ProductError as error:
        log.error("%s", error)
        return None
    about = record.about
    # Other models' embeddings cannot be compared with these.
    same_models = (about.bundle, about.backend) == (models.bundle.hash, models.backend)
    return Recovered(journal, record, _down_for(about, seal) if same_models else None)


def _down_for(about: About, seal: Seal) -> float | None:
    if not (beat := about.heartbeat):
        return None
    # Only within one boot does the uptime say how long nobody was watching.
    if beat.boot == boot_id() and (seconds := uptime() - beat.uptime) >= 0:
        if beat.outside_seconds + seconds >= END_SECONDS:
            return None
        return seconds if seal.holds(beat.seal) else max(seconds, UNPROVEN_SECONDS)
    then, now = about.date_of(about.seconds), wall_clock()
    return None if then and now and now - then > LONGEST_POWER_CUT else UNPROVEN_SECONDS
