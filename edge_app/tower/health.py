"""How the service is doing. Any thread may report to it or ask it."""

import logging
import os
import socket
from collections import deque
from contextlib import suppress
from time import monotonic
from typing import Any

from edge_app.common.machine import temperature
from edge_app.common.timer import StageTimer, Timing

log = logging.getLogger(__name__)
STALLED_SECONDS = 0.6
STALLED = "The analysis has stopped"
RATE_SECONDS = 2.0
WATCHDOG_SECONDS = 0.5
REST_MICROSECONDS = 120_000_000


class Health:
    def __init__(self) -> None:
        self._faults: dict[str, str] = {}  # by the part that has them
        self._frames: deque[float] = deque(maxlen=1000)  # when they were done
        self._timer = StageTimer()
        self._progress: float | None = None
        self._fed = 0.0

    def report(self, part: str, fault: str | None) -> None:
        """Takes a fault in a few words for the screen, or None when the part works again."""
        before = self._faults.pop(part, None) if fault is None else self._faults.get(part)
        if fault:
            self._faults[part] = fault
        if fault != before:
            log.log(
                logging.ERROR if fault else logging.INFO, "Fault: %s" if fault else "Fault over: %s", fault or before
            )

    def progress(self) -> None:
        """Notes that the main loop has come round. Only this feeds the watchdog."""
        first, self._progress = self._progress is None, monotonic()
        if first or self._progress - self._fed >= WATCHDOG_SECONDS:
            self._fed = self._progress
            notify_systemd("READY=1" if first else "WATCHDOG=1")
        if first and (usual := os.environ.get("WATCHDOG_USEC")):
            notify_systemd(f"WATCHDOG_USEC={usual}")

    def rest(self) -> None:
        """Notes that the main loop has stopped on purpose.

        systemd's watchdog runs on, and is given longer, because loading the engines can outlast it.
        """
        self._progress = None
        if "WATCHDOG_USEC" in os.environ:
            notify_systemd(f"WATCHDOG_USEC={REST_MICROSECONDS}")

    def stalled(self) -> bool:
        stalled = self._progress is not None and monotonic() - self._progress > STALLED_SECONDS
        self.report("core", STALLED if stalled else None)
        return stalled

    def faults(self) -> tuple[str, ...]:
        return tuple(self._faults.copy().values())

    def frame_done(self) -> None:
        self._frames.append(monotonic())

    def frame_shown(self, arrived: float) -> None:
        self._timer.add("latency", monotonic() - arrived)

    def figures(self) -> dict[str, Any]:
        since = monotonic() - RATE_SECONDS
        return {
            "fps": sum(done > since for done in list(self._frames)) / RATE_SECONDS,
            "latency_ms": self._timer.figures().get("latency", dict.fromkeys(Timing.__annotations__)),
            "temperature_c": temperature(),
        }


def notify_systemd(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as channel:
            channel.sendto(state.encode(), f"\0{address[1:]}" if address.startswith("@") else address)
