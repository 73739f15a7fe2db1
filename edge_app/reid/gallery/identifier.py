"""Puts tracklets to the gallery, and turns the answers into events."""

import numpy as np

from edge_app.common.errors import DeviceError
from edge_app.inference.bundle import Thresholds
from edge_app.reid.gallery.changes import Changes
from edge_app.reid.gallery.decide import Question, answer
from edge_app.reid.gallery.events import Sighted
from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.matching.encoder import Encoder
from edge_app.reid.tracking.collector import ViewCollector
from edge_app.reid.tracking.tracker import Tracklet


class Identifier:
    def __init__(self, gallery: Gallery, encoder: Encoder, collector: ViewCollector, thresholds: Thresholds) -> None:
        self.gallery = gallery
        self._encoder, self._collector, self._thresholds = encoder, collector, thresholds

    def identify(self, tracklet: Tracklet, open_tracklets: list[Tracklet], time: float) -> Changes:
        known = self.gallery.sightings
        if self.gallery.full and tracklet.id not in known:
            return Changes()
        companions = {id: known[id].embedding for id in sorted(tracklet.companions & known.keys())}
        for other in open_tracklets:
            # One that is lost for a moment counts too, if it has a number that this one might take.
            if other is not tracklet and (other.id in tracklet.companions or other.id in known):
                companions[other.id] = other.buffer.fused(self._encoder)()
        embedding, age = tracklet.buffer.fused(self._encoder)(), time - tracklet.start
        question = Question(tracklet.id, age, embedding, self._encoder.contrast(tracklet.buffer.views), companions)
        events = answer(question, self.gallery, self._thresholds, time)
        if events or tracklet.id not in known:
            return self.announce(tracklet, time, ended=False) + self.gallery.change(*events)
        return Changes()

    def close(self, ended: list[Tracklet], time: float) -> Changes:
        known = (tracklet for tracklet in ended if tracklet.id in self.gallery.sightings)
        return sum((self.announce(tracklet, time, ended=True) for tracklet in known), Changes())

    def reconsider(self, since: float, time: float) -> Changes:
        """Asks again about what ended undecided while the patient was in doubt. Left so, it would block its polyp."""
        known = self.gallery.sightings
        waiting = [s for s in self.gallery.by_polyp().get(None, []) if s.latest.ended and s.latest.start >= since]
        changes = Changes()
        for place, sighting in enumerate(waiting):
            latest, later = sighting.latest, frozenset(other.id for other in waiting[place:])
            beside = {
                id: s.embedding
                for id, s in known.items()
                if id in latest.companions or sighting.id in s.latest.companions
            }
            question = Question(sighting.id, time - latest.start, sighting.embedding, latest.contrast, beside, later)
            changes += self.gallery.change(*answer(question, self.gallery, self._thresholds, time))
        return changes

    def announce(self, tracklet: Tracklet, time: float, ended: bool) -> Changes:
        embedding = tracklet.buffer.fused(self._encoder)()
        contrast = self._encoder.contrast(tracklet.buffer.views)
        if not np.isfinite([*embedding, contrast]).all():  # stored, it would make the whole record unreadable
            raise DeviceError("A network has given NaN. Run 'polyp-reid doctor'.")
        images = self._collector.release(tracklet.buffer.views, self.gallery.last_view)
        stored = [view for view in tracklet.buffer.views if view.id is not None]
        sighted = Sighted(
            time=time,
            sighting=tracklet.id,
            start=tracklet.start,
            end=tracklet.end,
            ended=ended,
            embedding=embedding.tolist(),
            contrast=contrast,
            views=tuple(view.id or 0 for view in stored),
            view_times=tuple(view.time for view in stored),
            companions=frozenset(tracklet.companions & self.gallery.sightings.keys()),
        )
        return Changes(views=images) + self.gallery.change(sighted)
