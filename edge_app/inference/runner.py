"""The one interface to a network, whichever back end runs it."""

from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]


class Runner(Protocol):
    source: Path  # the graph or plan that it runs
    inputs: Tensors  # the runner's own buffers: fill them in place, then call `run`

    def run(self) -> Tensors:
        """The outputs by name. The next call may overwrite them."""
