"""One core can outlast a patient. This cuts its events into a part for each side of an unconfirmed absence."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from edge_app.record.store import About, Counts
from edge_app.reid.gallery.events import (
    Confirmed,
    Doubted,
    Event,
    Matched,
    Numbered,
    Parted,
    Paused,
    Pressed,
    Returned,
    Suggested,
    Undone,
    Withdrawn,
)
from edge_app.reid.gallery.gallery import Gallery

Model = TypeVar("Model", bound=BaseModel)
FRAME_COUNTS = ("frames", "damaged_frames", "dropped_frames", "frames_inside")


class Parts:
    """A part is named by its start, on the core's clock. The first starts at 0."""

    def __init__(self, events: Sequence[Event], gallery: Gallery) -> None:
        """`gallery` is what the events have made."""
        self._events, self._gallery, self._cuts = events, gallery, gallery.doubts.cuts()
        self._starts = [0.0, *(cut.start for cut in self._cuts)]
        self._first_sightings = {event.polyp: event.sighting for event in events if isinstance(event, Numbered)}
        # For each part that gets a record: where its events stand among all.
        self.places: dict[float, list[int]] = {start: [] for start in self._starts if not self._kept_out(start)}
        for place, event in enumerate(events):
            self.places.get(self._part_of(event), []).append(place)

    def events(self, start: float, places: Sequence[int]) -> list[Event]:
        """Returns those events as that part's record has them: on its own clock, and naming no other part's polyps."""
        return [shifted(self._within(self._events[place], start), -start) for place in places]

    def about(self, start: float, whole: About, codes: dict[float, str]) -> About:
        place = self._starts.index(start)
        turns = dict(zip(self._gallery.doubts.returns, whole.heartbeat.turns if whole.heartbeat else (), strict=False))
        following = self._starts[place + 1] if start != self._starts[-1] else None
        before, after = turns.get(start, Counts()), turns[following] if following else whole
        own: dict[str, Any] = {name: getattr(after, name) - getattr(before, name) for name in FRAME_COUNTS}
        own |= {
            "record": codes[start],
            "started": whole.date_of(start),
            "ending": after.ending,
            "seconds": round((following or whole.seconds) - start, 3),
            "last_inside": after.last_inside and round(max(after.last_inside - start, 0), 3),
            "earlier_record": codes.get(self._starts[place - 1]) if place and self._unanswered(place - 1) else None,
            "later_record": codes.get(following) if following and self._unanswered(place) else None,
            "heartbeat": None,
        }
        if whole.heartbeat and start == max(self.places):
            own["heartbeat"] = whole.heartbeat.model_copy(update={"whole": whole.counts(), "records": codes})
        return whole.model_copy(update=own)

    def _unanswered(self, cut: int) -> bool:
        return not self._gallery.doubts.parted.get(self._cuts[cut].since)

    def _kept_out(self, start: float) -> bool:
        """Returns whether the part was paused from its start to its end, and so is to leave no record."""
        end = min((later for later in self._starts if later > start), default=float("inf"))
        pauses = [event for event in self._events if isinstance(event, Paused) and event.time < end]
        return bool(start and pauses) and pauses[-1].paused and pauses[-1].time <= start

    def _part_of(self, event: Event) -> float:
        match event.press if isinstance(event, Undone) else event:
            case (
                Doubted(since=since) | Parted(since=since) | Confirmed(since=float(since)) | Pressed(since=float(since))
            ):
                return self._starts[max(bisect_left(self._starts, since) - 1, 0)]  # the part that it closes
            case Returned(start=time):
                return self._part_at(time)
            case other:
                sighting = getattr(other, "sighting", None)
                return self._part_at(other.time) if sighting is None else self._part_with(sighting)

    def _part_at(self, time: float) -> float:
        return self._starts[bisect_right(self._starts, time) - 1]

    def _part_with(self, sighting: int) -> float:
        start = self._gallery.sightings[sighting].latest.start
        return self._starts[self._gallery.doubts.part_of(start)]

    def _within(self, event: Event, part: float) -> Event:
        """Returns the event, or a harmless one in its place if it names another part's polyp.

        A confirmation that was undone leaves matches across the absence among the events.
        """
        if isinstance(event, Matched | Suggested) and event.polyp is not None:
            named = [self._first_sightings[event.polyp], *([event.earlier] if isinstance(event, Matched) else [])]
            if any(self._part_with(sighting) != part for sighting in named):
                if isinstance(event, Suggested):
                    return event.model_copy(update={"polyp": None})
                return Withdrawn(time=event.time, sighting=event.sighting)
        return event


def shifted(event: Model, seconds: float) -> Model:
    """Returns a copy of an event in which every time is `seconds` later."""
    if not seconds:
        return event
    changes: dict[str, Any] = {}
    for name, value in event:
        if name in ("time", "start", "end", "since") and value is not None:
            changes[name] = value + seconds
        elif name == "view_times":
            changes[name] = tuple(time + seconds for time in value)
        elif name in ("press", "match") and value is not None:
            changes[name] = shifted(value, seconds)
        elif name == "before":
            changes[name] = tuple(shifted(standing, seconds) for standing in value)
    return event.model_copy(update=changes)
