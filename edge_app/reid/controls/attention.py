"""Which polyp is highlighted, and so what a press is about. One is in view for a second or two, so feet are late."""

import math

from edge_app.reid.gallery.gallery import Gallery, Sighting
from edge_app.reid.tracking.tracker import Tracklet

NOTICED_SECONDS = 0.1  # nobody reacts to a box that is gone sooner
LATE_SECONDS = 4.0
LOST_SECONDS = 20.0  # a lost polyp stays highlighted for so long: it is cut off and retrieved out of sight
CHOSEN_SECONDS = 10.0


class Attention:
    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._noticed: Tracklet | None = None
        self._last_known, self._known_at = 0, -math.inf  # a sighting
        self._chosen, self._chosen_at = 0, -math.inf  # a polyp
        self._held, self._held_at = 0, -math.inf  # a polyp that waits for `same` to be given a second one

    def follow(self, in_view: list[Tracklet]) -> None:
        def rank(tracklet: Tracklet) -> tuple[bool, bool, bool, float]:
            known = tracklet.id in self._gallery.sightings
            return not self._dismissed(tracklet), known, tracklet is self._noticed, tracklet.detection.box.area

        best = max((tracklet for tracklet in in_view if tracklet.sure_for >= NOTICED_SECONDS), key=rank, default=None)
        if best:
            self._noticed = best
            if best.id in self._gallery.sightings:
                self._last_known, self._known_at = best.id, best.end

    def forget(self) -> None:
        """Takes the highlight away, as at a pause, a doubt or the end."""
        self._noticed = None
        self._known_at = self._chosen_at = self._held_at = -math.inf

    def highlighted(self, time: float) -> int | None:
        """Returns the chosen polyp's first sighting, else the sighting in view, else the one that was lost just now."""
        if polyp := self.chosen(time):
            return self._gallery.firsts[polyp].id
        if recent := self.recent(time):
            return recent.id
        return self._last_known if time - self._known_at <= LOST_SECONDS else None

    def recent(self, time: float) -> Tracklet | None:
        """Returns the tracklet in view, or only just gone. It may have been too brief for the gallery."""
        return self._noticed if self._noticed and time - self._noticed.end <= LATE_SECONDS else None

    def chosen(self, time: float) -> int | None:
        """Returns the polyp that `choose_next` has stopped at."""
        return self._current(self._chosen, time - self._chosen_at <= CHOSEN_SECONDS)

    def choose_next(self, time: float) -> int | None:
        """Moves the choice on, and returns it: through the marked polyps first, then the rest, and then to none."""
        polyps, now = self._gallery.marked_first(), self.chosen(time)
        following = polyps[polyps.index(now) + 1 :] if now in polyps else polyps
        self._chosen, self._chosen_at = following[0] if following else 0, time
        return self.chosen(time)

    def hold(self, polyp: int, time: float) -> None:
        self._held, self._held_at, self._chosen_at = polyp, time, time

    def held(self, time: float) -> int | None:
        return self._current(self._held, time - self._held_at <= LOST_SECONDS)

    def acted_on(self, sighting: Sighting, time: float) -> None:
        """Notes that a press has acted on the sighting.

        A choice is used up by one press. The highlight stays, unless another polyp is in view.
        """
        if not self._gallery.in_doubt(sighting):  # or the next press could reach across the absence unawares
            self._last_known, self._known_at = sighting.id, time
        self._chosen_at = self._held_at = -math.inf

    def _current(self, polyp: int, in_time: bool) -> int | None:
        return polyp if in_time and polyp in self._gallery.firsts else None

    def _dismissed(self, tracklet: Tracklet) -> bool:
        sighting = self._gallery.sightings.get(tracklet.id)
        return sighting is not None and self._gallery.status(sighting.polyp) == "dismissed"
