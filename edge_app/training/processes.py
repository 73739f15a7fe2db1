"""One process or many, as accelerate started them. Each works on its share of every batch."""

from collections.abc import Sequence
from functools import cache
from typing import TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, gather, reduce
from torch import Tensor

T = TypeVar("T")


@cache
def processes() -> PartialState:
    return PartialState(cpu=not torch.cuda.is_available())


def own_share(items: Sequence[T]) -> Sequence[T]:
    """The shares are equal, so the last few items may be in none."""
    size = len(items) // processes().num_processes
    return items[size * processes().process_index :][:size]


def gathered(own: Tensor) -> Tensor:
    """Every process's rows. Once `average` has been over the gradients, they are those of the whole batch."""
    count = processes().num_processes
    parts = list(gather(own.detach()).chunk(count))
    parts[processes().process_index] = own.detach() + count * (own - own.detach())
    return torch.cat(parts)


def average(tensors: list[Tensor]) -> None:
    """In place, over the processes."""
    if processes().num_processes > 1 and tensors:
        total = reduce(torch.cat([tensor.flatten() for tensor in tensors]), "sum") / processes().num_processes
        for tensor, part in zip(tensors, total.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(part.view(tensor.shape))


def from_first(value: T) -> T:
    """The first process's. Only that one writes, so the others' machines need not share its disk."""
    return broadcast_object_list([value])[0]
