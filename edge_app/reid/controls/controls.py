"""What each of the endoscopist's commands does to the gallery, and how it is undone."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple, cast

from edge_app.reid.controls.attention import Attention
from edge_app.reid.controls.commands import Action, Command, RefusedError
from edge_app.reid.gallery.changes import Changes
from edge_app.reid.gallery.events import Confirmed, Doubted, Note, Noted, Numbered, Sighted, Unnoted, Withdrawn
from edge_app.reid.gallery.gallery import AFTER_NOTE, Sighting
from edge_app.reid.gallery.identifier import Identifier
from edge_app.reid.tracking.collector import ViewCollector
from edge_app.reid.tracking.tracker import Tracker

SAID = {
    "mark": "marked: find again on withdrawal",
    "removed": "removed",
    "dismiss": "dismissed: not a polyp",
    "clear": "cleared",
}
MOST_UNDONE = 100

Undo = Callable[[float], Changes]  # given the time


class Done(NamedTuple):
    reply: str
    changes: Changes
    undo: Undo | None = None


class Controls:
    def __init__(self, identifier: Identifier, tracker: Tracker, collector: ViewCollector) -> None:
        self.attention = Attention(identifier.gallery)
        self.paused = False
        self._identifier, self._gallery = identifier, identifier.gallery
        self._tracker, self._collector = tracker, collector
        self._undoable: deque[tuple[str, Undo]] = deque(maxlen=MOST_UNDONE)

    def apply(self, command: Command, time: float) -> Done:
        handlers = {
            Action.undo: self._undo,
            Action.next: self._next,
            Action.reject: self._reject,
            Action.confirm: self._confirm,
            Action.pause: self._pause,
        }
        done = handlers.get(command.action, self._note)(command, time)
        if done.undo:
            self._undoable.append((done.reply, done.undo))
        return done

    def _undo(self, _: Command, time: float) -> Done:
        if not self._undoable:
            raise RefusedError("Nothing to undo")
        said, undo = self._undoable.pop()
        return Done(f"Undone: {said}", undo(time))

    def _next(self, _: Command, time: float) -> Done:
        polyp = self.attention.choose_next(time)
        return Done(f"{self._gallery.firsts[polyp].name} chosen" if polyp else "No polyp chosen", Changes())

    def _pause(self, _: Command, time: float) -> Done:
        def toggle(_: float) -> Changes:
            self.paused = not self.paused
            return Changes()

        changes = toggle(time)
        return Done("Paused" if self.paused else "Resumed", changes, toggle)

    def _note(self, command: Command, time: float) -> Done:
        note = cast(Note, command.action.value)
        sighting, changes = self._target(command, time)
        status = self._gallery.status(sighting.polyp)
        if note == "dismiss" and status == "marked":
            raise RefusedError(f"{sighting.name} is marked. Clear it first")
        if status == AFTER_NOTE[note]:  # a second press must not need a second undo
            raise RefusedError("Nothing to clear" if note == "clear" else f"{sighting.name} is already {status}")
        if sighting.polyp is None:
            changes += self._number(sighting, time)
        fresh_reminder = sighting.reminder and sighting.latest in changes.events
        changes += self._gallery.change(Noted(time=time, sighting=sighting.id, note=note))
        self.attention.acted_on(sighting.id)

        def undo(later: float) -> Changes:
            undone = self._gallery.change(Unnoted(time=later, sighting=sighting.id))
            if fresh_reminder:
                undone += self._gallery.change(Withdrawn(time=later, sighting=sighting.id))
            return undone

        return Done(f"{sighting.name} {SAID[note]}", changes, undo)

    def _reject(self, command: Command, time: float) -> Done:
        sighting, changes = self._target(command, time)
        if not (match := sighting.match):
            raise RefusedError("That sighting has no match to reject")
        matches = [match, *(other.match for other in self._gallery.resting_on(sighting) if other.match)]
        changes += self._split(sighting, time)
        self.attention.acted_on(sighting.id)

        def undo(later: float) -> Changes:
            polyps, split = self._gallery.by_polyp(), {earlier.sighting for earlier in matches}
            ours, theirs = polyps[sighting.polyp], polyps.get(match.polyp, [])
            # A tracklet that is still open may have met others since it was last recorded.
            met = {id for tracklet in self._tracker.open if tracklet.id in split for id in tracklet.companions}
            clash = any(other.id in met or any(map(other.seen_with, ours)) for other in theirs)
            if clash or not theirs or {other.id for other in ours} != split:
                raise RefusedError("Too late to undo: later sightings depend on the split")
            return self._gallery.change(*(earlier.model_copy(update={"time": later}) for earlier in matches[::-1]))

        return Done(f"Not polyp {match.polyp}: now polyp {sighting.polyp}", changes, undo)

    def _confirm(self, _: Command, time: float) -> Done:
        if not self._gallery.doubts:
            raise RefusedError("Nothing to confirm")
        since = self._gallery.doubts[-1]
        changes = self._gallery.change(Confirmed(time=time)) + self._identifier.reconsider(since, time)

        def undo(later: float) -> Changes:
            undone = self._gallery.change(Doubted(time=later, since=since))
            while crossing := self._matched_across(since):
                undone += self._split(crossing, later)
            return undone

        return Done("Same patient confirmed", changes, undo)

    def _target(self, command: Command, time: float) -> tuple[Sighting, Changes]:
        """The sighting that the command is about, and what it took to bring that into the gallery."""
        sightings, changes = self._gallery.sightings, Changes()
        polyp = self.attention.chosen(time) if command.polyp is None else command.polyp
        if polyp is not None:
            if polyp not in self._gallery.firsts:
                raise RefusedError(f"There is no polyp {polyp}")
            return self._gallery.by_polyp()[polyp][-1 if command.action == Action.reject else 0], changes
        recent = self.attention.recent(time)
        if recent and recent.id not in sightings:
            # Guessing an earlier polyp here could take its reminder away.
            if command.action in (Action.reject, Action.clear):
                raise RefusedError("The highlighted box has no number")
            self._need_room()
            changes = self._identifier.announce(recent, time, ended=recent not in self._tracker.open)
        # A real polyp may have been taken for something dismissed, so a mark still reaches it.
        if recent and (command.action == Action.mark or not self.attention.quiet(recent)):
            return sightings[recent.id], changes
        if command.action == Action.mark:
            return self._reminder(time)
        last = self.attention.last_known
        if last is None or (sightings[last].reminder and sightings[last].polyp is None):
            raise RefusedError("No polyp to act on")
        return sightings[last], changes

    def _need_room(self) -> None:
        if self._gallery.full:
            raise RefusedError("There is no room for another polyp. End the procedure to start afresh")

    def _reminder(self, time: float) -> tuple[Sighting, Changes]:
        self._need_room()
        if (image := self._collector.whole_picture()) is None:
            raise RefusedError("No polyp to mark, and no picture from inside the body")
        id, view = self._tracker.new_id(), self._gallery.last_view + 1
        nothing: dict[str, Any] = {"embedding": (), "contrast": 0, "view_times": (time,), "companions": ()}
        sighted = Sighted(time=time, sighting=id, start=time, end=time, ended=True, views=(view,), **nothing)
        changes = Changes(views={view: image}) + self._gallery.change(sighted)
        return self._gallery.sightings[id], changes

    def _matched_across(self, time: float) -> Sighting | None:
        """One that lies on the other side of that time from its polyp's first sighting."""
        for sighting in self._gallery.sightings.values():
            first = self._gallery.firsts[sighting.match.polyp] if sighting.match else sighting
            if (first.latest.start < time) != (sighting.latest.start < time):
                return sighting
        return None

    def _split(self, sighting: Sighting, time: float) -> Changes:
        """It gets a new number, and so do the sightings that had the old one only through it."""
        resting = [other.match for other in self._gallery.resting_on(sighting) if other.match]
        changes = self._gallery.change(Withdrawn(time=time, sighting=sighting.id, rejected=True))
        changes += self._number(sighting, time)
        moved = {"time": time, "polyp": sighting.polyp, "joined": None}
        return changes + self._gallery.change(*(match.model_copy(update=moved) for match in resting))

    def _number(self, sighting: Sighting, time: float) -> Changes:
        return self._gallery.change(Numbered(time=time, sighting=sighting.id, polyp=self._gallery.last_number + 1))
