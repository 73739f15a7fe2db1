"""Errors that the user can act on. Each becomes one message and an exit status."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

DISK_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO}


class ProductError(Exception):
    exit_status: int


class InputError(ProductError):
    """A file, folder or setting cannot be used."""

    exit_status = 2


class DeviceError(ProductError):
    """The machine cannot do the job: no GPU, a failed engine, a full disk."""

    exit_status = 3


@contextmanager
def reported() -> Iterator[None]:
    """Wraps a whole command, so that an expected error ends it with its message and exit status."""
    try:
        try:
            yield
        except OSError as error:
            kind = DeviceError if error.errno in DISK_FAULTS else InputError
            raise kind(f"Cannot use {error.filename or 'the disk'}: {error.strerror or error}.") from error
    except ProductError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)


def listed(problems: list[str], most: int = 20) -> str:
    rest = [f"and {len(problems) - most} more"] if len(problems) > most else []
    return "".join(f"\n  {problem}" for problem in [*problems[:most], *rest])


def explain(error: "ValidationError") -> str:
    """Returns Pydantic's findings, one to a line, each after the setting that it is about."""
    findings = [
        (".".join(map(str, found["loc"])), found["msg"].removeprefix("Value error, ")) for found in error.errors()
    ]
    return listed([f"{place}: {finding}" if place else finding for place, finding in findings])
