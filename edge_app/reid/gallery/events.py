"""Everything that can change a gallery. The record stores these, so a change here is a change of its format."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from edge_app.reid.matching.wide_view import WideView

Note = Literal["mark", "removed", "dismiss", "clear"]


class _Event(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    time: float


class _OfSighting(_Event):
    sighting: int


class Sighted(_OfSighting):
    """A lasting or marked sighting as it stands: sent before each answer about it, and when it ends."""

    kind: Literal["sighted"] = "sighted"
    start: float
    end: float
    ended: bool
    embedding: tuple[float, ...]  # empty for a reminder, which is only a picture
    contrast: float  # its distance from the mucosa around it
    views: tuple[int, ...]  # in the record, sharpest first
    view_times: tuple[float, ...]
    companions: frozenset[int]
    # Format 1 has neither of these, and had taken the clarity into the contrast.
    clarity: float = 1.0
    wide_views: tuple[WideView, ...] = Field(default=(), repr=False)


class Numbered(_OfSighting):
    """The sighting is the first of a new polyp."""

    kind: Literal["numbered"] = "numbered"
    polyp: int


class Matched(_OfSighting):
    """The sighting shows a polyp seen before. A number that it had until now is given up for good."""

    kind: Literal["matched"] = "matched"
    polyp: int
    earlier: int  # that polyp's nearest sighting
    distance: float
    reason: str = "it looks the same"  # which is all that format 1 knew
    joined: int | None = None  # the number that it had, where all of that number's sightings have come over


class Suggested(_OfSighting):
    """The sighting is possibly that polyp, or with None no longer so. This is no claim, and changes no number."""

    kind: Literal["suggested"] = "suggested"
    polyp: int | None


class Withdrawn(_OfSighting):
    """The sighting loses its number: later views have put the match in doubt, or a person has rejected it."""

    kind: Literal["withdrawn"] = "withdrawn"
    rejected: bool = False


class Noted(_OfSighting):
    """A person's word on the sighting's polyp. It stays with the sighting, should its match be rejected."""

    kind: Literal["noted"] = "noted"
    note: Note


class Unnoted(_OfSighting):
    """The last note on the sighting is taken back."""

    kind: Literal["unnoted"] = "unnoted"


class Doubted(_Event):
    """What was seen before `since` may have been another patient."""

    kind: Literal["doubted"] = "doubted"
    since: float


class Confirmed(_Event):
    """A person has lifted the latest doubt."""

    kind: Literal["confirmed"] = "confirmed"


Event = Annotated[
    Sighted | Numbered | Matched | Suggested | Withdrawn | Noted | Unnoted | Doubted | Confirmed,
    Field(discriminator="kind"),
]
