"""What the endoscopist or the nurse can ask for, by pedal, keypad or ctl."""

from enum import Enum
from typing import NamedTuple


class Action(str, Enum):
    mark = "mark"
    removed = "removed"
    dismiss = "dismiss"
    clear = "clear"
    reject = "reject"
    next = "next"
    confirm = "confirm"
    pause = "pause"
    undo = "undo"
    end = "end"


class Command(NamedTuple):
    action: Action
    polyp: int | None = None  # instead of the highlighted one


class RefusedError(Exception):
    """The command has changed nothing, and this says why."""
