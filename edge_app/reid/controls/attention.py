"""Which polyp a press is about. One is in view for a second or two, so the foot is often late."""

import math

from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.tracking.tracker import Tracklet

NOTICED_SECONDS = 0.1  # nobody reacts to a box that is gone sooner
LATE_SECONDS = 4.0
CHOSEN_SECONDS = 10.0


class Attention:
    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._noticed: Tracklet | None = None
        self.last_known = max(gallery.sightings, default=None)
        self._chosen, self._chosen_at = 0, -math.inf

    def follow(self, in_view: list[Tracklet]) -> None:
        def rank(tracklet: Tracklet) -> tuple[bool, bool, bool, float]:
            known = tracklet.id in self._gallery.sightings
            return not self.quiet(tracklet), known, tracklet is self._noticed, tracklet.detection.box.area

        best = max((tracklet for tracklet in in_view if tracklet.sure_for >= NOTICED_SECONDS), key=rank, default=None)
        if best:
            self._noticed = best
            if best.id in self._gallery.sightings and not self.quiet(best):
                self.last_known = best.id

    def recent(self, time: float) -> Tracklet | None:
        """In view, or only just gone. It may have been too brief for the gallery."""
        return self._noticed if self._noticed and time - self._noticed.end <= LATE_SECONDS else None

    def chosen(self, time: float) -> int | None:
        """The polyp that `choose_next` has stopped at."""
        return (
            self._chosen if time - self._chosen_at <= CHOSEN_SECONDS and self._chosen in self._gallery.firsts else None
        )

    def choose_next(self, time: float) -> int | None:
        """Marked polyps first, then the rest, then none."""
        polyps = self._gallery.marked_first()
        now = self.chosen(time)
        self._chosen, self._chosen_at = [*polyps, 0][polyps.index(now) + 1 if now else 0], time
        return self.chosen(time)

    def acted_on(self, sighting: int) -> None:
        self.last_known, self._chosen_at = sighting, -math.inf

    def highlighted(self, time: float) -> int | None:
        """The chosen polyp's first sighting, else the sighting in view or last seen."""
        if polyp := self.chosen(time):
            return self._gallery.firsts[polyp].id
        return recent.id if (recent := self.recent(time)) else self.last_known

    def quiet(self, tracklet: Tracklet) -> bool:
        """It is something dismissed, come back."""
        sighting = self._gallery.sightings.get(tracklet.id)
        return sighting is not None and self._gallery.status(sighting.polyp) == "dismissed"
