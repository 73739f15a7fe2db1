"""A rectangle in the pixels of the source frame."""

from typing import NamedTuple


class Box(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float

    @classmethod
    def from_size(cls, left: float, top: float, width: float, height: float) -> "Box":
        return cls(left, top, left + width, top + height)

    @classmethod
    def around(cls, x: float, y: float, width: float, height: float) -> "Box":
        return cls.from_size(x - width / 2, y - height / 2, width, height)

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    @property
    def long_side(self) -> float:
        return max(self.width, self.height)

    @property
    def area(self) -> float:
        return max(self.width, 0) * max(self.height, 0)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2

    def square(self, context: float) -> "Box":
        """Returns the square about the same centre whose side is `context` times the long side."""
        return Box.around(*self.centre, context * self.long_side, context * self.long_side)

    def within(self, other: "Box") -> "Box":
        """Returns the part inside `other`. Its area is 0 where there is none."""
        return Box(max(self.x0, other.x0), max(self.y0, other.y0), min(self.x1, other.x1), min(self.y1, other.y1))

    def iou(self, other: "Box") -> float:
        shared = self.within(other).area
        return shared / (self.area + other.area - shared) if shared else 0.0

    def carried(self, source: "Box", target: "Box") -> "Box":
        """Returns where this box lands when `source` is stretched over `target`."""
        across, down = target.width / source.width, target.height / source.height
        left, top = target.x0 + (self.x0 - source.x0) * across, target.y0 + (self.y0 - source.y0) * down
        return Box.from_size(left, top, self.width * across, self.height * down)

    def slices(self) -> tuple[slice, slice]:
        """Returns the rows and columns of the nearest whole pixels."""
        x0, y0, x1, y1 = (max(round(side), 0) for side in self)
        return slice(y0, y1), slice(x0, x1)
