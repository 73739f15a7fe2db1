"""How a long job tells its caller how far it has come."""

from collections.abc import Callable

Progress = Callable[[int, int], None]  # how many are done, and of how many
