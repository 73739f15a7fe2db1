"""Asks a capture card what it can send. The layouts are those of linux/videodev2.h."""

import errno
import fcntl
import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from struct import Struct
from typing import NamedTuple

from edge_app.frames.frame import Size

# Each request's number, and its structure, which starts with an index.
FORMATS, SIZES, INTERVALS = (2, Struct("3I32x5I")), (74, Struct("11I")), (75, Struct("13I"))
FORMAT = (4, Struct("I4x12I152x"))
CAPTURE, DISCRETE, FULL_RANGE = 1, 1, 1
ENCODINGS = {1: "bt601", 2: "bt709", 3: "bt601", 4: "bt709", 6: "bt2020", 7: "bt2020"}
SPACES = {3: "bt709", 10: "bt2020"}  # where the encoding is left to the colour space. Any other has BT.601
JPEG_SPACE = 7
FAST_ENOUGH = 0.8  # of the wanted rate: 50 Hz will do for 60


class Mode(NamedTuple):
    size: Size
    rate: float
    format: str

    def shortfall(self, size: Size, rate: float) -> tuple[int, float]:
        """Returns how far the mode is from the wanted one, in pixels and in frames a second."""
        return abs(self.size[0] - size[0]) + abs(self.size[1] - size[1]), max(FAST_ENOUGH * rate - self.rate, 0)

    def __str__(self) -> str:
        return f"{self.size[0]}x{self.size[1]} {self.format} {self.rate:.4g} Hz"


def card_modes(card: Path) -> list[Mode]:
    """Returns each format and size, at its highest rate. Of a range of sizes, the largest."""
    modes, device = [], os.open(card, os.O_RDONLY | os.O_NONBLOCK)
    try:
        for _, _, _, format, *_ in _listed(device, FORMATS, CAPTURE):
            for _, _, kind, *sides in _listed(device, SIZES, format):
                size = (sides[0], sides[1]) if kind == DISCRETE else (sides[1], sides[4])
                rates = [fields[6] / max(fields[5], 1) for fields in _listed(device, INTERVALS, format, *size)]
                modes.append(Mode(size, max(rates, default=0), format.to_bytes(4, "little").decode("ascii", "replace")))
    finally:
        os.close(device)
    return modes


def card_colour(card: Path) -> tuple[str, bool] | None:
    """Returns the matrix of the format that the card is set to, and whether it has the full range.

    None if it does not say.
    """
    device, (number, layout) = os.open(card, os.O_RDONLY | os.O_NONBLOCK), FORMAT
    try:
        *_, space, _, _, encoding, quantisation, _ = _asked(device, number, layout, CAPTURE)
    finally:
        os.close(device)
    if not (space or encoding):
        return None
    full = quantisation == FULL_RANGE or (not quantisation and space == JPEG_SPACE)
    return ENCODINGS.get(encoding) or SPACES.get(space, "bt601"), full


def _asked(device: int, number: int, layout: Struct, *given: int) -> tuple[int, ...]:
    asked = Struct(f"{len(given)}I").pack(*given).ljust(layout.size, b"\0")
    return layout.unpack(fcntl.ioctl(device, 3 << 30 | layout.size << 16 | ord("V") << 8 | number, asked))


def _listed(device: int, request: tuple[int, Struct], *given: int) -> Iterator[tuple[int, ...]]:
    number, layout = request
    for index in count():
        try:
            yield _asked(device, number, layout, index, *given)
        except OSError as error:
            if error.errno == errno.EINVAL or (error.errno == errno.ENOTTY and request != FORMATS):  # the list's end
                return
            raise
