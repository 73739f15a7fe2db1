"""What each of the endoscopist's commands does to the gallery. Each is an event, from which `undo` works."""

from collections.abc import Iterable
from typing import NamedTuple, cast

from edge_app.reid.controls.attention import Attention
from edge_app.reid.controls.commands import Action, Command, RefusedError
from edge_app.reid.controls.numbers import Numbers
from edge_app.reid.controls.target import Target, Targets
from edge_app.reid.gallery.changes import Changes
from edge_app.reid.gallery.events import Confirmed, Doubted, Note, Noted, Paused, Pressed, Standing, Undone, Unnoted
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
ONLY_CONFIRM = "That end cannot be undone. If it is the same patient, confirm"


class Done(NamedTuple):
    reply: str
    changes: Changes


class Controls:
    def __init__(self, identifier: Identifier, tracker: Tracker, collector: ViewCollector) -> None:
        self._identifier, self._gallery = identifier, identifier.gallery
        self.attention = Attention(self._gallery)
        self._targets = Targets(self.attention, identifier, tracker, collector)
        self._numbers = Numbers(self._gallery, tracker)

    def apply(self, command: Command, time: float) -> Done:
        handlers = {
            Action.undo: self._undo,
            Action.next: self._next,
            Action.reject: self._reject,
            Action.same: self._same,
            Action.confirm: self._confirm,
            Action.pause: self._pause,
        }
        return handlers.get(command.action, self._note)(command, time)

    def set_paused(self, paused: bool, time: float) -> Changes:
        self.attention.forget()
        return self._gallery.change(Paused(time=time, paused=paused))

    def _next(self, _: Command, time: float) -> Done:
        polyp = self.attention.choose_next(time)
        return Done(f"{self._gallery.name(polyp)} chosen" if polyp else "No polyp chosen", Changes())

    def _pause(self, _: Command, time: float) -> Done:
        paused = not self._gallery.presses.paused
        press = Pressed(time=time, action="pause", said="Paused" if paused else "Resumed")
        return self._done(press, self.set_paused(paused, time))

    def _note(self, command: Command, time: float) -> Done:
        note = cast(Note, command.action.value)
        sighting, changes = self._target_of_note(command, time)
        before: tuple[Standing, ...] = ()
        if sighting.polyp:
            self._check_note(sighting.polyp, note)
        elif note == "clear":
            raise RefusedError("Nothing to clear")
        else:
            before = (sighting.standing,)
            changes += self._numbers.give(sighting, time)
        changes += self._gallery.change(Noted(time=time, sighting=sighting.id, note=note))
        return self._acted(command, f"{self._name(sighting)} {SAID[note]}", sighting, before, time, changes)

    def _target_of_note(self, command: Command, time: float) -> Target:
        if command.polyp is not None:
            return Target(self._targets.numbered(command.polyp), Changes())
        if command.action == Action.clear:
            return Target(self._targets.known(self.attention.highlighted(time)), Changes())
        # The detector misses polyps, so a mark with none in view is about what is on screen now.
        if command.action == Action.mark and not (self.attention.chosen(time) or self.attention.recent(time)):
            return self._targets.reminder(time)
        return self._targets.highlighted(time)

    def _check_note(self, polyp: int, note: Note) -> None:
        status, name = self._gallery.status(polyp), self._gallery.name(polyp)
        if (status, note) in (("marked", "dismiss"), ("dismissed", "removed")):
            raise RefusedError(f"{name} is {status}. Clear it first")
        if status == AFTER_NOTE[note]:  # a second press must not need a second undo
            raise RefusedError("Nothing to clear" if note == "clear" else f"{name} is already {status}")

    def _reject(self, command: Command, time: float) -> Done:
        if (polyp := command.polyp if command.polyp is not None else self.attention.chosen(time)) is not None:
            sightings = self._gallery.sightings_of(self._targets.numbered(polyp))
            sighting = max(sightings, key=lambda other: other.latest.start)
        else:
            sighting = self._targets.known(self.attention.highlighted(time))
        if not (match := sighting.match):
            raise RefusedError("That sighting has no match to reject")
        before = _standings([sighting, *self._gallery.resting_on(sighting)])
        changes = self._numbers.split(sighting, time)
        said = f"Not polyp {match.polyp}: now polyp {sighting.polyp}"
        return self._acted(command, said, sighting, before, time, changes)

    def _same(self, command: Command, time: float) -> Done:
        if (pair := self._said_to_be_one(command, time)) is None:
            return Done("Choose the other polyp with 'next', and press 'same' again", Changes())
        # The earlier number stays.
        stays, moves = sorted(pair, key=lambda sighting: (sighting.polyp is None, sighting.polyp or 0))
        if stays.polyp == moves.polyp:
            raise RefusedError(f"That is {self._name(stays).lower()} already")
        self._numbers.check_join(stays, moves)
        statuses = {self._gallery.status(sighting.polyp) for sighting in pair}
        was, before = self._name(moves) if moves.polyp else "This", _standings(self._gallery.sightings_of(moves))
        changes = self._numbers.join(stays, moves, time)
        said, status = f"{was} is {self._name(stays).lower()}", self._gallery.status(stays.polyp)
        if statuses == {"marked", "removed"}:
            said += f": {status}, since the {'mark' if status == 'marked' else 'removal'} came later"
        elif statuses != {"seen"}:
            said += f": {'cleared' if status == 'seen' else status}"
        return self._acted(command, said, moves, before, time, changes)

    def _said_to_be_one(self, command: Command, time: float) -> tuple[Sighting, Sighting] | None:
        """Returns the two sightings that a `same` joins, or None if a chosen polyp now waits for a
        second to be chosen.
        """
        attention, numbered, known = self.attention, self._targets.numbered, self._targets.known
        if command.polyp is not None:
            other = known(attention.highlighted(time)) if command.other is None else numbered(command.other)
            return numbered(command.polyp), other
        if chosen := attention.chosen(time):
            if (held := attention.held(time)) and held != chosen:
                return numbered(chosen), numbered(held)
            if recent := attention.recent(time):
                return numbered(chosen), known(recent.id)
            attention.hold(chosen, time)
            return None
        sighting = known(attention.highlighted(time))
        if sighting.possibly is None:
            raise RefusedError("No polyp is offered. Choose one with 'next', and press 'same' again")
        return numbered(sighting.possibly), sighting

    def _confirm(self, _: Command, time: float) -> Done:
        if not self._gallery.doubts.unconfirmed:
            raise RefusedError("Nothing to confirm")
        since = self._gallery.doubts.latest
        changes = self._gallery.change(Confirmed(time=time, since=since)) + self._identifier.reconsider(since, time)
        return self._done(Pressed(time=time, action="confirm", said="Same patient confirmed", since=since), changes)

    def _undo(self, _: Command, time: float) -> Done:
        press, doubts = self._gallery.presses.last, self._gallery.doubts
        if not isinstance(press, Pressed):
            raise RefusedError(ONLY_CONFIRM if press else "Nothing to undo")
        if press.since is not None:
            changes = self._gallery.change(Doubted(time=time, since=press.since))
            changes += self._numbers.split_across(press.since, time)
            self.attention.forget()
        elif any(press.time < cut.start for cut in doubts.cuts()):
            raise RefusedError("The last press came before the scope was out, and may have been another patient's")
        elif press.sighting is None:
            changes = self.set_paused(not self._gallery.presses.paused, time)
        else:
            changes = self._numbers.restore(press.before, time, keep_later=press.action == "reject")
            if press.action in AFTER_NOTE:
                changes += self._gallery.change(Unnoted(time=time, sighting=press.sighting))
        return Done(f"Undone: {press.said}", changes + self._gallery.change(Undone(time=time, press=press)))

    def _acted(
        self, command: Command, said: str, on: Sighting, before: tuple[Standing, ...], time: float, changes: Changes
    ) -> Done:
        self.attention.acted_on(on, time)
        press = Pressed(time=time, action=command.action.value, said=said, sighting=on.id, before=before)
        return self._done(press, changes)

    def _done(self, press: Pressed, changes: Changes) -> Done:
        return Done(press.said, changes + self._gallery.change(press))

    def _name(self, sighting: Sighting) -> str:
        return self._gallery.name(sighting.polyp) if sighting.polyp else "An undecided sighting"


def _standings(sightings: Iterable[Sighting]) -> tuple[Standing, ...]:
    return tuple(sighting.standing for sighting in sightings)
