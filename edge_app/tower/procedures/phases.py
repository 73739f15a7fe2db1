"""The tower's state machine: what each happening does in each phase. docs/tower.md has the same table in words."""

from typing import Literal

from edge_app.reid.controls.commands import Action

Phase = Literal[
    "waiting",  # no procedure, and no summary that can be amended
    "under way",
    "asking, scope out",  # "Same patient?" is open
    "asking, scope in",
    "ended",  # by a press, less than 30 s ago
    "closed",  # the summary, after any other end
]
Trigger = Literal["scope in", "3 minutes out", "end", "confirm", "undo", "pause", "mark", "amend", "other"]
Step = Literal["start", "close", "part", "core", "amend", "take back", "reopen", "opt out", "first mark"]

_IN_A_PROCEDURE: dict[Trigger, Step] = {
    "3 minutes out": "close",
    "end": "close",
    "confirm": "core",
    "undo": "core",
    "pause": "core",
    "mark": "core",
    "amend": "core",
    "other": "core",
}
_BETWEEN_PROCEDURES: dict[Trigger, Step] = {"scope in": "start", "mark": "first mark", "pause": "opt out"}

# A press that is not listed is refused.
STEPS: dict[Phase, dict[Trigger, Step]] = {
    "waiting": _BETWEEN_PROCEDURES,
    "under way": _IN_A_PROCEDURE,
    "asking, scope out": _IN_A_PROCEDURE,
    "asking, scope in": _IN_A_PROCEDURE | {"end": "part"},
    "ended": _BETWEEN_PROCEDURES | {"amend": "amend", "undo": "take back", "confirm": "reopen"},
    "closed": _BETWEEN_PROCEDURES | {"amend": "amend", "undo": "amend", "confirm": "reopen"},
}

TRIGGERS: dict[Action, Trigger] = {
    Action.end: "end",
    Action.confirm: "confirm",
    Action.undo: "undo",
    Action.pause: "pause",
    Action.mark: "mark",
    Action.removed: "amend",
    Action.clear: "amend",
    Action.same: "amend",
    Action.next: "amend",
    Action.reject: "other",
    Action.dismiss: "other",
}
