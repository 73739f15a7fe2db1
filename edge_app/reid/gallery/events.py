"""Everything that can change a gallery. The record stores these, so a change here is a change of its format."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from edge_app.frames.box import Box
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
    # Format 1 has none of these, and had taken the clarity into the contrast.
    portrait: int | None = None  # in the record too: its best view, with the wall around it
    portrait_box: Box | None = None  # where the polyp is in that, as shares of its sides
    size: float | None = None  # the polyp's in that view, as a share of the scope picture's width
    clarity: float = 1.0
    wide_views: tuple[WideView, ...] = Field(default=(), repr=False)

    @property
    def picture(self) -> int | None:
        """Returns the view that stands for it on the screen and in the report."""
        return self.portrait or next(iter(self.views), None)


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
    by_staff: bool = False  # a person has said so, and only a person may take it back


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


class Returned(_Event):
    """The scope has been inside a body again since `start`, after a doubt."""

    kind: Literal["returned"] = "returned"
    start: float


class Confirmed(_Event):
    """A person has lifted the latest doubt."""

    kind: Literal["confirmed"] = "confirmed"
    since: float | None = None  # that doubt's. Format 1 does not say


class Parted(_Event):
    """What was seen before `since` is taken for another patient: a person has said so, or nobody has answered."""

    kind: Literal["parted"] = "parted"
    since: float
    by_staff: bool


class Paused(_Event):
    kind: Literal["paused"] = "paused"
    paused: bool  # false when the pause is over


class Ended(_Event):
    """The procedure has ended. Whatever staff change from here on is an amendment."""

    kind: Literal["ended"] = "ended"
    by_staff: bool


class Reopened(_Event):
    """The end is taken back."""

    kind: Literal["reopened"] = "reopened"


class Standing(BaseModel):
    """A sighting's number at one moment, and how it came by it."""

    model_config = ConfigDict(frozen=True)

    sighting: int
    polyp: int | None
    match: Matched | None = None
    rejected: bool = False


class Pressed(_Event):
    """A press that can be undone. It follows the events that it caused, and holds what `undo` has to know."""

    kind: Literal["pressed"] = "pressed"
    action: str
    said: str
    sighting: int | None = None  # that it acted on
    since: float | None = None  # of the doubt that it lifted
    before: tuple[Standing, ...] = ()  # of the sightings whose numbers it changed


class Undone(_Event):
    """A press has been undone. This follows the events that took it back."""

    kind: Literal["undone"] = "undone"
    press: Pressed


OfSighting = Sighted | Numbered | Matched | Suggested | Withdrawn | Noted | Unnoted
OfPatient = Doubted | Returned | Confirmed | Parted
OfProcedure = Paused | Ended | Reopened | Pressed | Undone
Event = Annotated[OfSighting | OfPatient | OfProcedure, Field(discriminator="kind")]
