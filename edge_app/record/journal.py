"""All that one core has recorded, and the record files that it is kept in: one for each patient that it may be."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from edge_app.record.archive import Archive
from edge_app.record.parts import Parts, shifted
from edge_app.record.store import About, Record, add_to_record, create_record, read_record
from edge_app.reid.gallery.events import Event, Sighted
from edge_app.reid.gallery.gallery import Gallery

log = logging.getLogger(__name__)


@dataclass
class _File:
    path: Path
    about: About | None = None  # as it was last written. None until it exists
    places: list[int] = field(default_factory=list)  # of its events, among the journal's


class Journal:
    def __init__(self) -> None:
        self._about: About | None = None
        self._events: list[Event] = []
        self._gallery = Gallery()
        self._last_sighted: dict[int, int] = {}  # by sighting: the place of its latest such event
        self._unwritten_views: dict[int, bytes] = {}
        self._files: dict[float, _File] = {}  # by the start of their parts

    def code(self, start: float) -> str:
        """Returns the record's code for the part that begins at `start`, once that record exists.

        Any thread may ask.
        """
        file = self._files.get(start)
        return file.path.stem if file and file.about else ""

    def codes(self) -> set[str]:
        return {file.path.stem for file in self._files.values()}

    def add(self, about: About, events: Iterable[Event], views: Mapping[int, bytes]) -> None:
        self._about = about
        self._unwritten_views |= views
        for event in events:
            if isinstance(event, Sighted):
                # Wide views are large, and a record keeps only each sighting's latest.
                if (place := self._last_sighted.get(event.sighting)) is not None:
                    self._events[place] = self._events[place].model_copy(update={"wide_views": ()})
                self._last_sighted[event.sighting] = len(self._events)
            self._events.append(event)
            self._gallery.apply(event)

    def write(self, archive: Archive) -> None:
        """Brings the files up to date. Stopped at any point, it leaves every event that was stored in one of them."""
        assert self._about
        parts = Parts(self._events, self._gallery)
        for start in parts.places:
            if start not in self._files:
                self._files[start] = _File(archive.reserve())
        codes = {start: self._files[start].path.stem for start in parts.places}
        # The latest goes first, so that what a split takes out of a record is in another by then.
        for start in reversed(parts.places):
            self._write_part(parts, start, parts.about(start, self._about, codes))
        for start in self._files.keys() - parts.places.keys():
            archive.delete(self._files[start].path)
            log.info("Joined %s to the record before it", self._files.pop(start).path.stem)

    @classmethod
    def read(cls, newest: Path) -> tuple["Journal", Record]:
        """Returns the journal that this record is the last of, and all of it as one record."""
        journal, last = cls(), read_record(newest, to_resume=True)
        beat = last.about.heartbeat
        timed: list[tuple[Event, _File]] = []
        views: dict[int, bytes] = {}
        abouts: list[About] = []
        reached = 0.0
        for start, code in sorted((beat.records if beat and beat.records else {0.0: newest.stem}).items()):
            path = newest.with_stem(code)
            record = last if path == newest else read_record(path, to_resume=True)
            journal._files[start] = file = _File(path, record.about)
            if start >= reached - 1e-3:  # or else a crash came between joining this one and deleting it
                timed += [(shifted(event, start), file) for event in record.events]
                views |= record.views
                abouts.append(record.about)
                reached = start + record.about.seconds
        timed.sort(key=lambda pair: round(pair[0].time, 6))
        for place, (_, file) in enumerate(timed):
            file.places.append(place)
        beat, events = abouts[-1].heartbeat, [event for event, _ in timed]
        whole = abouts[0].model_copy(update={"heartbeat": beat, **dict(beat.whole if beat and beat.whole else {})})
        journal.add(whole.model_copy(deep=True), events, {})
        return journal, Record(whole, events, views)

    def _write_part(self, parts: Parts, start: float, about: About) -> None:
        file, places = self._files[start], parts.places[start]
        if (about, places) == (file.about, file.places):
            return
        exists = file.about is not None and file.path.exists()
        appended = exists and places[: len(file.places)] == file.places
        events = parts.events(start, places[len(file.places) :] if appended else places)
        named = _named_views(events) - _named_views(self._events[place] for place in file.places if appended)
        if appended:
            add_to_record(file.path, about, events, self._views(named))
        elif exists or file.about is None or about.ending == "open":  # one that was deleted after its end stays so
            create_record(file.path, about, events, self._views(named))
            log.info("Recording as %s", file.path.stem)
        file.about, file.places = about, places
        for view in named:
            self._unwritten_views.pop(view, None)

    def _views(self, wanted: set[int]) -> dict[int, bytes]:
        """Returns the wanted views.

        Those that have been written already are read back, which only a join or a split needs.
        """
        views = dict(self._unwritten_views)
        for file in self._files.values():
            if wanted - views.keys() and file.about and file.path.exists():
                views |= read_record(file.path).views
        return {view: views[view] for view in sorted(wanted & views.keys())}


def _named_views(events: Iterable[Event]) -> set[int]:
    sighted = (event for event in events if isinstance(event, Sighted))
    return {view for event in sighted for view in (*event.views, event.portrait) if view}
