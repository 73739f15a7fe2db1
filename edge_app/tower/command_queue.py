"""Takes commands from the pedal's and the socket's threads, and hands them to the main loop."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, TimeoutError
from threading import Event
from time import monotonic
from typing import Literal

from pydantic import BaseModel, ValidationError

from edge_app.reid.controls.commands import Action, Command, RefusedError
from edge_app.tower.control import Message
from edge_app.tower.maintenance import Maintenance

STALE_SECONDS = 1.0  # a press that has waited this long could land on another polyp
MESSAGE_SECONDS = 4.0


class Request(BaseModel):
    command: Action | Literal["status", "hold"]
    polyp: int | None = None
    other: int | None = None


class CommandQueue:
    def __init__(self, status: Callable[[], Message]) -> None:
        self._status, self.maintenance = status, Maintenance()
        self._waiting: deque[tuple[Command, float, Future[Message]]] = deque()
        self._message, self._said_at = "", 0.0

    def press(self, action: Action, polyp: int | None = None, other: int | None = None) -> "Future[Message]":
        reply: Future[Message] = Future()
        self._waiting.append((Command(action, polyp, other), monotonic(), reply))
        return reply

    def answer(self, line: bytes, over: Event) -> Message:
        try:
            request = Request.model_validate_json(line)
        except ValidationError:
            return {"done": False, "message": "The request is not understood"}
        if not isinstance(request.command, Action):
            return self._status() if request.command == "status" else self.maintenance.ask(over)
        try:
            return self.press(request.command, request.polyp, request.other).result(2 * STALE_SECONDS)
        except TimeoutError:
            return {"done": False, "fault": True, "message": "The analysis has stopped, so nothing was done"}

    def serve(self, apply: Callable[[Command], str]) -> None:
        while self._waiting:
            command, pressed, reply = self._waiting.popleft()
            try:
                if monotonic() - pressed > STALE_SECONDS:
                    raise RefusedError(f"'{command.action.value}' came too late. Press again")
                self._message, done = apply(command), True
            except RefusedError as refusal:
                self._message, done = str(refusal), False
            self._said_at = monotonic()
            reply.set_result({"done": done, "message": self._message})

    def message(self) -> str:
        """Returns what the last press did, for as long as it takes to read."""
        return self._message if monotonic() - self._said_at <= MESSAGE_SECONDS else ""
