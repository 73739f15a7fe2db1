"""All that the core may ask of a frame, so that its pixels can live in host or GPU memory."""

from typing import Any, Protocol

from numpy.typing import NDArray

from edge_app.frames.box import Box

Image = NDArray[Any]  # uint8: rows x columns x RGB, or rows x columns for a plane or a mask
Size = tuple[int, int]  # width, height

THUMBNAIL_SIDE = 480


class Frame(Protocol):
    @property
    def time(self) -> float:
        """Seconds on the source's own clock. It only increases."""

    @property
    def size(self) -> Size: ...

    def thumbnail(self) -> Image:
        """The whole frame, at most THUMBNAIL_SIDE pixels on its long side."""

    def sample(self, box: Box, size: Size, into: Image | None = None) -> Image:
        """`box` scaled to `size`, black where it leaves the frame."""

    def sharpness(self, box: Box) -> float:
        """Higher for more fine detail. Comparable between views of one polyp."""
