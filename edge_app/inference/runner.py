"""The one interface to a network, whichever back end runs it."""

from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, Image, Later

Tensors = dict[str, NDArray[Any]]


class Runner(Protocol):
    source: Path  # the graph or plan that it runs
    shapes: dict[str, tuple[int, ...]]  # of its inputs

    def order(self, inputs: Tensors) -> Later[Tensors]:
        """Returns the outputs by name."""

    def see(self, frame: Frame, box: Box, mask: Image | None) -> Later[Tensors]:
        """Returns the same, for a network whose one input is `box` of the frame, black where `mask` is 0."""

    def layers(self) -> list[tuple[str, str]]:
        """Returns each layer's kind and precision, where the back end tells."""
