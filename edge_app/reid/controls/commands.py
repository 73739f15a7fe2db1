"""What the endoscopist or the nurse can ask for, by pedal, keypad or ctl."""

from enum import Enum
from typing import NamedTuple


class Action(str, Enum):
    mark = "mark"
    removed = "removed"
    dismiss = "dismiss"
    clear = "clear"
    reject = "reject"
    same = "same"
    next = "next"
    confirm = "confirm"
    pause = "pause"
    undo = "undo"
    end = "end"


class Command(NamedTuple):
    action: Action
    polyp: int | None = None  # instead of the highlighted one. For `same`, the polyp that it is said to be
    other: int | None = None  # for `same`: the polyp that is said to be that one, instead of the highlighted one


class RefusedError(Exception):
    """The command has changed nothing, and this says why."""
