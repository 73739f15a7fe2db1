"""What the gallery remembers of a polyp: about ten wide views, as different from each other as it has seen."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from edge_app.reid.gallery.gallery import Sighting
from edge_app.reid.matching.compare import Appearance
from edge_app.reid.matching.variety import most_varied
from edge_app.reid.matching.view import unit
from edge_app.reid.matching.wide_view import WideView

EXEMPLARS = 10
RETURNS_KEPT = 8  # beside the first sighting. A polyp that is worked on for minutes has dozens


def exemplars(sightings: Sequence[Sighting]) -> list[tuple[Sighting, Appearance]]:
    """Returns one polyp's first sighting and then its last returns, each with those of its wide views that are kept.

    The first sighting keeps all of its own: it is the only one that no match can have got wrong.
    """
    first, returns = sightings[0], sightings[1:][-RETURNS_KEPT:]
    # The newest go first, since a polyp comes back looking most as it did when it left.
    later = [(sighting, view) for sighting in returns[::-1] for view in sighting.latest.wide_views[::-1]]
    room = EXEMPLARS - len(first.latest.wide_views)
    kept = [later[index] for index in _varied(tuple(view for _, view in later), room)]
    found = [(first, appearance_of(first))]
    for sighting in returns:
        own = tuple(view for owner, view in kept if owner is sighting)
        found.append((sighting, appearance_of(sighting)._replace(wide_views=own)))
    return found


def appearance_of(sighting: Sighting) -> Appearance:
    latest = sighting.latest
    return Appearance(sighting.embedding, latest.contrast, latest.clarity, latest.wide_views)


@lru_cache(maxsize=16)  # a sighting in view asks for the same polyps' again and again
def _varied(views: tuple[WideView, ...], most: int) -> list[int]:
    if len(views) <= most:
        return list(range(len(views)))
    return most_varied(np.stack([unit(view.descriptors.mean(0)) for view in views]), most)
