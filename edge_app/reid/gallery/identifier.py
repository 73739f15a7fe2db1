"""Puts tracklets to the gallery, and turns the decisions into events."""

import math
from collections import deque

import numpy as np

from edge_app.common.errors import DeviceError
from edge_app.inference.bundle import Bundle
from edge_app.reid.gallery.candidates import LONGEST_FRAME_SECONDS, CandidateSearch, Subject
from edge_app.reid.gallery.changes import Changes
from edge_app.reid.gallery.decide import Question, decide, plainly_returned
from edge_app.reid.gallery.events import Sighted
from edge_app.reid.gallery.exemplars import appearance_of
from edge_app.reid.gallery.gallery import Gallery, Sighting
from edge_app.reid.gallery.outcome import events_of
from edge_app.reid.matching.compare import Comparer
from edge_app.reid.matching.encoder import Encoder
from edge_app.reid.tracking.collector import VIEW_SECONDS, ViewCollector
from edge_app.reid.tracking.tracker import Tracklet


class Identifier:
    def __init__(self, gallery: Gallery, encoder: Encoder, collector: ViewCollector, bundle: Bundle) -> None:
        self.gallery = gallery
        self._encoder, self._collector, self._manifest = encoder, collector, bundle.manifest
        self._search = CandidateSearch(gallery, Comparer(bundle.cohort))
        self._answered: dict[int, float] = {}  # by open tracklet: when it last had its answer
        self._waiting: deque[Sighting] = deque()  # ended sightings that are to be asked about again

    def identify(self, open_tracklets: list[Tracklet], time: float, seconds: float) -> Changes:
        """Asks the gallery about the tracklets that are in view, on a frame that comes `seconds` after the last."""
        self._search.allow(seconds)
        self._answered = {tracklet.id: self._answered.get(tracklet.id, -math.inf) for tracklet in open_tracklets}
        changes = Changes()
        # Whichever has waited longest is first to use the frame's allowance.
        for tracklet in sorted(
            open_tracklets, key=lambda tracklet: (not tracklet.lasting, self._answered[tracklet.id])
        ):
            due = tracklet.end == time and time - self._answered[tracklet.id] >= VIEW_SECONDS - 1e-3
            if due and (tracklet.id in self.gallery.sightings or not self.gallery.full):
                changes += self._ask(tracklet, open_tracklets, time)
        return changes + self._ask_waiting(time)

    def close(self, ended: list[Tracklet], time: float) -> Changes:
        known = (tracklet for tracklet in ended if tracklet.id in self.gallery.sightings)
        return sum((self.announce(tracklet, time, ended=True) for tracklet in known), Changes())

    def reconsider(self, since: float, time: float) -> Changes:
        """Asks again about what ended undecided while the patient was in doubt. Later frames finish the work."""
        undecided = self.gallery.by_polyp().get(None, [])
        self._waiting = deque(s for s in undecided if s.latest.ended and s.latest.start >= since)
        self._search.allow(LONGEST_FRAME_SECONDS)
        return self._ask_waiting(time)

    def finish(self, time: float) -> Changes:
        """Does what `reconsider` has left, where no more frames will come."""
        changes = Changes()
        while self._waiting:
            self._search.allow(LONGEST_FRAME_SECONDS)
            changes += self._ask_waiting(time)
        return changes

    def announce(self, tracklet: Tracklet, time: float, ended: bool) -> Changes:
        images = self._collector.release(tracklet.buffer, self.gallery.last_view)
        appearance = tracklet.buffer.appearance(self._encoder)
        if not np.isfinite([*appearance.embedding, appearance.contrast]).all():
            # Stored, it would make the whole record unreadable.
            raise DeviceError("A network has given NaN. Run 'polyp-reid doctor'.")
        stored = [view for view in tracklet.buffer.views if view.id is not None]
        sighted = Sighted(
            time=time,
            sighting=tracklet.id,
            start=tracklet.start,
            end=tracklet.end,
            ended=ended,
            embedding=appearance.embedding.tolist(),
            contrast=appearance.contrast,
            clarity=appearance.clarity,
            wide_views=appearance.wide_views,
            portrait=tracklet.buffer.portrait_id,
            portrait_box=tracklet.buffer.portrait_box,
            size=tracklet.buffer.size,
            views=tuple(view.id or 0 for view in stored),
            view_times=tuple(view.time for view in stored),
            companions=frozenset(tracklet.companions & self.gallery.sightings.keys()),
        )
        return Changes(views=images) + self.gallery.change(sighted)

    def _ask(self, tracklet: Tracklet, open_tracklets: list[Tracklet], time: float) -> Changes:
        known = self.gallery.sightings
        companions = {id: appearance_of(known[id]) for id in sorted(tracklet.companions & known.keys())}
        for other in open_tracklets:
            # One that is lost for a moment counts too, if it has a number that this one might take.
            if other is not tracklet and (other.id in tracklet.companions or other.id in known):
                companions[other.id] = other.buffer.appearance(self._encoder)
        appearance = tracklet.buffer.appearance(self._encoder)
        # Also before it has lasted: a return that is plain need not wait.
        candidates = self._search.candidates(
            Subject(tracklet.id, tracklet.start, appearance, companions, tracklet.at_spots or {})
        )
        if candidates and not tracklet.lasting:
            tracklet.recognised = any(plainly_returned(candidate, self._manifest) for candidate in candidates)
        if not tracklet.lasting:
            return Changes()
        first_time = tracklet.id not in known
        changes = self.announce(tracklet, time, ended=False) if first_time else Changes()
        if candidates is None:
            return changes
        self._answered[tracklet.id] = time
        own = known[tracklet.id]
        decision = decide(
            Question(own, candidates, time - tracklet.start, tracklet.buffer.well_seen), self.gallery, self._manifest
        )
        events = events_of(decision, own, self.gallery, time)
        if not first_time and any(event.kind != "suggested" for event in events):
            changes = self.announce(tracklet, time, ended=False)  # the record keeps the views that it was decided on
        return changes + self.gallery.change(*events)

    def _ask_waiting(self, time: float) -> Changes:
        changes = Changes()
        while self._waiting:
            own = self._waiting[0]
            beside = {id: appearance_of(other) for id, other in self.gallery.sightings.items() if own.seen_with(other)}
            candidates = self._search.candidates(Subject(own.id, own.latest.start, appearance_of(own), beside, {}))
            if candidates is None:
                break
            self._waiting.popleft()
            decision = decide(Question(own, candidates, time - own.latest.start), self.gallery, self._manifest)
            # One that is only "possibly" a polyp was not held back by the doubt, and may never have been seen well.
            earned = decision.answer == "new" and own.possibly is None
            if own.polyp is None and (decision.answer == "same" or earned):
                changes += self.gallery.change(*events_of(decision, own, self.gallery, time))
        return changes
