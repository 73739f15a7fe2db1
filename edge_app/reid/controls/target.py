"""The sighting that a press acts on. A box that was too brief for the gallery, or a picture, is brought into it."""

from typing import Any, NamedTuple

from edge_app.reid.controls.attention import Attention
from edge_app.reid.controls.commands import RefusedError
from edge_app.reid.gallery.changes import Changes
from edge_app.reid.gallery.events import Sighted
from edge_app.reid.gallery.gallery import Sighting
from edge_app.reid.gallery.identifier import Identifier
from edge_app.reid.tracking.collector import ViewCollector
from edge_app.reid.tracking.tracker import Tracker, Tracklet


class Target(NamedTuple):
    sighting: Sighting
    changes: Changes  # what it took to bring it into the gallery


class Targets:
    def __init__(
        self, attention: Attention, identifier: Identifier, tracker: Tracker, collector: ViewCollector
    ) -> None:
        self._attention, self._identifier, self._gallery = attention, identifier, identifier.gallery
        self._tracker, self._collector = tracker, collector

    def numbered(self, polyp: int) -> Sighting:
        """Returns that polyp's first sighting."""
        if polyp not in self._gallery.firsts or self._gallery.handed_over(self._gallery.firsts[polyp]):
            raise RefusedError(f"There is no polyp {polyp}")
        return self._gallery.firsts[polyp]

    def known(self, id: int | None) -> Sighting:
        if id is None:
            raise RefusedError("No polyp is highlighted. Choose one with 'next'")
        if id not in self._gallery.sightings:
            raise RefusedError("The highlighted box has no number")
        sighting = self._gallery.sightings[id]
        if sighting.reminder and sighting.polyp is None:
            raise RefusedError("That reminder has been undone")
        return sighting

    def highlighted(self, time: float) -> Target:
        id, recent = self._attention.highlighted(time), self._attention.recent(time)
        if recent and recent.id == id and id not in self._gallery.sightings:
            return self._announced(recent, time)
        return Target(self.known(id), Changes())

    def reminder(self, time: float) -> Target:
        """Makes a reminder, which is a sighting that has the whole picture and no polyp."""
        if self._gallery.presses.paused:
            raise RefusedError("Paused: no picture is kept")
        self._need_room()
        if (image := self._collector.whole_picture()) is None:
            raise RefusedError("No polyp to mark, and no picture from inside the body")
        id, view = self._tracker.new_id(), self._gallery.last_view + 1
        nothing: dict[str, Any] = {"embedding": (), "contrast": 0, "view_times": (time,), "companions": ()}
        sighted = Sighted(time=time, sighting=id, start=time, end=time, ended=True, views=(view,), **nothing)
        changes = Changes(views={view: image}) + self._gallery.change(sighted)
        return Target(self._gallery.sightings[id], changes)

    def _announced(self, tracklet: Tracklet, time: float) -> Target:
        self._need_room()
        changes = self._identifier.announce(tracklet, time, ended=tracklet not in self._tracker.open)
        return Target(self._gallery.sightings[tracklet.id], changes)

    def _need_room(self) -> None:
        if self._gallery.full:
            raise RefusedError("There is no room for another polyp. End the procedure to start afresh")
