"""One process or many, as accelerate started them. Each works on its share of every batch."""

from collections.abc import Sequence
from functools import cache
from typing import TypeVar

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list, gather
from torch import Tensor

T = TypeVar("T")


@cache
def processes() -> Accelerator:
    # Each loss chooses its own precision, whatever the launcher's settings say.
    return Accelerator(cpu=not torch.cuda.is_available(), mixed_precision="no")


def own_share(items: Sequence[T]) -> Sequence[T]:
    """Returns this process's share. The shares are equal, so the last few items may be in none."""
    size = len(items) // processes().num_processes
    return items[size * processes().process_index :][:size]


def gathered(own: Tensor) -> Tensor:
    """Returns every process's rows. Gradients are averaged over the processes, so the own rows' are scaled up here."""
    count = processes().num_processes
    parts = list(gather(own.detach()).chunk(count))
    parts[processes().process_index] = own.detach() + count * (own - own.detach())
    return torch.cat(parts)


def from_first(value: T) -> T:
    """Returns the first process's `value`. Only that one writes, so the others' machines need not share its disk."""
    return broadcast_object_list([value])[0]
