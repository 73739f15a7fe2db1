"""One procedure's polyps and sightings. It changes only through events, so replaying them restores it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edge_app.reid.buffer import Vector
from edge_app.reid.events import Event, Matched, Numbered, Sighted, Withdrawn

RETURNS_KEPT = 3  # as exemplars, beside a polyp's first sighting


@dataclass(eq=False)
class Sighting:
    latest: Sighted
    polyp: int | None = None
    match: Matched | None = None
    matched_views: tuple[int, ...] = ()  # those that the match was made on
    corrections: list[tuple[float, int]] = field(default_factory=list)  # when it lost a number, and which

    @property
    def id(self) -> int:
        return self.latest.sighting

    @property
    def embedding(self) -> Vector:
        return np.array(self.latest.embedding, np.float32)


class Candidate(NamedTuple):
    sighting: Sighting
    distance: float


class Gallery:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.sightings: dict[int, Sighting] = {}
        self.firsts: dict[int, Sighting] = {}  # by polyp
        self.last_number = 0
        self._exemplars: tuple[list[Sighting], np.ndarray] | None = None
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        if isinstance(event, Sighted):
            self.sightings.setdefault(event.sighting, Sighting(event)).latest = event
        sighting = self.sightings[event.sighting]
        if isinstance(event, Numbered):
            sighting.polyp, self.firsts[event.polyp], self.last_number = event.polyp, sighting, event.polyp
        elif isinstance(event, Matched):
            self._take_number(sighting, event.time)
            sighting.polyp, sighting.match, sighting.matched_views = event.polyp, event, sighting.latest.views
        elif isinstance(event, Withdrawn):
            self._take_number(sighting, event.time)
        if sighting.latest.ended:
            self._exemplars = None

    def by_polyp(self) -> dict[int | None, list[Sighting]]:
        """In order of number, each polyp's sightings in order of time. Undecided ones come under None."""
        polyps: defaultdict[int | None, list[Sighting]] = defaultdict(list, {polyp: [] for polyp in self.firsts})
        for sighting in sorted(self.sightings.values(), key=lambda sighting: sighting.latest.start):
            polyps[sighting.polyp].append(sighting)
        return dict(polyps)

    def candidates(self, embedding: Vector) -> Iterator[Candidate]:
        """Nearest first: each polyp by its nearest exemplar, and each undecided sighting, which may be one more."""
        exemplars, embeddings = self._exemplars = self._exemplars or self._choose_exemplars()
        distances = (1 - embeddings.reshape(-1, len(embedding)) @ embedding).clip(0)
        given: set[int | None] = set()
        for index in distances.argsort(kind="stable"):
            if exemplars[index].polyp is None or exemplars[index].polyp not in given:
                given.add(exemplars[index].polyp)
                yield Candidate(exemplars[index], float(distances[index]))

    def _choose_exemplars(self) -> tuple[list[Sighting], np.ndarray]:
        exemplars = []
        for polyp, sightings in self.by_polyp().items():
            ended = [sighting for sighting in sightings if sighting.latest.ended]
            exemplars += ended if polyp is None else ended[:1] + ended[1:][-RETURNS_KEPT:]
        return exemplars, np.array([sighting.embedding for sighting in exemplars], np.float32)

    def _take_number(self, sighting: Sighting, time: float) -> None:
        if sighting.polyp is not None:
            sighting.corrections.append((time, sighting.polyp))
            if self.firsts[sighting.polyp] is sighting:
                del self.firsts[sighting.polyp]
        sighting.polyp, sighting.match, sighting.matched_views = None, None, ()
