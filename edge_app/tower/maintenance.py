"""Lends the device to another program between procedures, for as long as that program's connection lasts."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, TimeoutError
from queue import SimpleQueue
from threading import Event

from edge_app.tower.control import PAUSE_SECONDS, Message

log = logging.getLogger(__name__)
TURN_SECONDS = 0.1


class Maintenance:
    def __init__(self) -> None:
        self._asked: SimpleQueue[tuple[Future[Message], Event]] = SimpleQueue()
        self._holder: tuple[Future[Message], Event] | None = None

    def ask(self, over: Event) -> Message:
        """Asks for the device, and waits for the answer.

        It is called from the socket's thread, which sets `over` when the connection ends.
        """
        self._asked.put((reply := Future[Message](), over))
        try:
            return reply.result(PAUSE_SECONDS)
        except TimeoutError:
            over.set()
            return {"done": False, "fault": True, "message": "The service does not pause. Restart it"}

    def granted(self, refusal: str | None) -> bool:
        """Answers whoever has asked, unless the answer is yes: that waits until the device is free."""
        while not self._asked.empty():
            reply, over = self._asked.get()
            if refusal or self._holder or over.is_set():
                reply.set_result({"done": False, "message": refusal or "Another command has paused the tower"})
            else:
                self._holder = reply, over
        return self._holder is not None

    def hold(self, stop: Event, turn: Callable[[], None]) -> None:
        assert self._holder
        reply, over = self._holder
        log.info("Paused for maintenance")
        turn()
        reply.set_result({"done": True, "message": "Paused for maintenance"})
        while not stop.is_set() and not over.wait(TURN_SECONDS):
            self.granted(None)
            turn()
        self._holder = None
