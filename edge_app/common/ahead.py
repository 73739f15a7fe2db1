"""Overlaps making items with using them."""

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

T = TypeVar("T")


def read_ahead(
    items: Generator[T, None, None], depth: int, spare: Callable[[T], object] | None = None
) -> Generator[T, None, None]:
    """Yields `items`, which another thread makes.

    None of them may be None, and that thread's errors are raised here. While it is well ahead, it also calls `spare` on
    each item, which evens out the work of the two threads.
    """
    made = used = 0

    def make() -> T | None:
        nonlocal made
        item, made = next(items, None), made + 1
        if spare and item is not None and made - used > depth / 2:
            spare(item)
        return item

    with closing(items), ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(make) for _ in range(depth))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(make))
            used += 1
            yield item
