"""Everything that can change a gallery. The record stores these, so a change here is a change of its format."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field


class _Event(BaseModel):
    model_config = ConfigDict(frozen=True)

    time: float
    sighting: int


class Sighted(_Event):
    """A lasting sighting as it stands: sent before each answer about it, and when it ends."""

    kind: Literal["sighted"] = "sighted"
    start: float
    end: float
    ended: bool
    embedding: tuple[float, ...]
    contrast: float  # its distance from the mucosa around it
    views: tuple[int, ...]  # in the record, sharpest first
    companions: frozenset[int]


class Numbered(_Event):
    """The sighting is the first of a new polyp."""

    kind: Literal["numbered"] = "numbered"
    polyp: int


class Matched(_Event):
    """The sighting shows a polyp seen before. A number that it had until now is given up for good."""

    kind: Literal["matched"] = "matched"
    polyp: int
    earlier: int  # that polyp's nearest sighting
    distance: float


class Withdrawn(_Event):
    """Later views have put the match in doubt."""

    kind: Literal["withdrawn"] = "withdrawn"


Event = Annotated[Sighted | Numbered | Matched | Withdrawn, Field(discriminator="kind")]
