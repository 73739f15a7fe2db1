"""All that the core may ask of a frame, so that its pixels can live in host or GPU memory."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

from numpy.typing import NDArray

from edge_app.frames.box import Box

T = TypeVar("T")
Image = NDArray[Any]  # uint8: rows x columns x RGB, or rows x columns for a plane or a mask
Size = tuple[int, int]  # width, height
# Work that has been ordered: call it for the result. A GPU starts on it at once, and one wait serves all that has been
# ordered by then. A CPU does it only if it is called. So order all that may be needed, and only then read.
Later = Callable[[], T]

THUMBNAIL_SIDE = 480
GREY_SIDE, MINIATURE_SIDE = 64, 16
GLINT_STEP = 8  # grey levels: the edge of a glint is no sign of focus, so steeper steps count as this


class GreyView(NamedTuple):
    """A cheap look at a box, in grey."""

    miniature: Image  # MINIATURE_SIDE pixels square
    sharpness: Later[float]  # higher for more fine detail. Comparable between views of one polyp


class Frame(Protocol):
    @property
    def time(self) -> float:
        """Seconds on the source's own clock. It only increases."""

    @property
    def size(self) -> Size: ...

    @property
    def aspect(self) -> float:
        """Returns a pixel's width over its height."""

    def thumbnail(self) -> Image:
        """Returns the whole frame, at most THUMBNAIL_SIDE pixels on its long side."""

    def order(self, box: Box, size: Size) -> Later[Image]:
        """Orders `box` scaled to `size`, black where it leaves the frame."""

    def grey_view(self, box: Box) -> Later[GreyView]: ...


def thumbnail_size(size: Size) -> Size:
    scale = min(THUMBNAIL_SIDE / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def visible(box: Box, size: Size, screen: Box) -> tuple[Box, Box]:
    """Returns the part of `box` that is on the screen, and the whole pixels that it takes when `box` is scaled to
    `size`.
    """
    seen, image = box.within(screen), Box(0, 0, *size)
    if seen == box or not seen.area:
        return seen, image if seen.area else Box(0, 0, 0, 0)
    return seen, Box(*map(round, seen.carried(box, image)))
