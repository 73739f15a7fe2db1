"""Foot pedals and keypads, through evdev. They may be plugged in at any time."""

import errno
import logging
import math
import select
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from time import monotonic
from typing import Any

from edge_app.common.errors import InputError
from edge_app.config.schema import PedalSettings
from edge_app.reid.controls.commands import Action
from edge_app.tower.health import Health

log = logging.getLogger(__name__)
HOLD_SECONDS = 2.0
TAP_SECONDS = 0.8  # a key that is let go after this, but before it counts as held, was a change of mind
BOUNCE_SECONDS = 0.15
SCAN_SECONDS = 1.0
RELEASED, PRESSED = 0, 1  # 2 is the kernel's auto-repeat


def is_pedal(name: str, settings: PedalSettings) -> bool:
    return any(part.lower() in name.lower() for part in settings.devices)


def input_nodes(evdev: Any) -> set[tuple[str, int]]:
    """Returns the input devices' paths, each with when it was made, because a path is used again for the next device
    that is plugged in.
    """
    with suppress(OSError):  # the listing fails if a device is pulled out meanwhile
        return {(path, Path(path).stat().st_ctime_ns) for path in evdev.list_devices()}
    return set()


class Keys:
    """From key events to actions. A key with a second meaning when held gives its first on release."""

    def __init__(self, short: dict[int, Action], held: dict[int, Action], act: Callable[[Action], object]) -> None:
        self._short, self._held, self._act = short, held, act
        self._down: dict[int, float] = {}
        self._acted: dict[int, float] = {}

    def event(self, key: int, value: int, now: float) -> None:
        if value == PRESSED and key in self._held:
            self._down[key] = now
        elif value == PRESSED or (value == RELEASED and now - self._down.pop(key, -math.inf) <= TAP_SECONDS):
            bounce = now - self._acted.get(key, -BOUNCE_SECONDS) < BOUNCE_SECONDS
            if key in self._short and not bounce:
                self._acted[key] = now
                self._act(self._short[key])

    def wait(self, now: float) -> None:
        for key in [key for key, since in self._down.items() if now - since >= HOLD_SECONDS]:
            del self._down[key]
            self._act(self._held[key])

    def forget(self) -> None:
        """Forgets which keys are down. One whose release may have been lost must not count as held."""
        self._down.clear()


class Pedals:
    def __init__(self, settings: PedalSettings, health: Health, act: Callable[[Action], object]) -> None:
        """Raises ImportError without evdev."""
        import evdev

        self._evdev, self._health = evdev, health
        codes = evdev.ecodes.ecodes
        if unknown := sorted((settings.keys | settings.held).keys() - codes.keys()):
            raise InputError(f"The setting pedal names the key {unknown[0]}, which Linux does not know. Correct it.")
        short, held = ({codes[key]: action for key, action in keys.items()} for keys in (settings.keys, settings.held))
        self._keys, self._settings = Keys(short, held, act), settings
        self._devices: dict[str, Any] = {}
        self._others: set[tuple[str, int]] = set()  # opening one takes long enough to hold up a press
        self._missing: set[str] = set()
        self._stop = Event()

    def __enter__(self) -> "Pedals":
        self._thread = Thread(target=self._work, name="pedal", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(1)
        while self._devices:  # or the next to grab it would be refused
            with suppress(OSError):
                self._devices.popitem()[1].close()

    def names(self) -> list[str]:
        return sorted({device.name for device in self._devices.copy().values()})

    def _work(self) -> None:
        scanned = -SCAN_SECONDS
        while not self._stop.is_set():
            if monotonic() - scanned >= SCAN_SECONDS:
                scanned = monotonic()
                self._scan()
            for device in select.select(list(self._devices.values()), [], [], 0.1)[0]:
                self._read(device)
            self._keys.wait(monotonic())

    def _scan(self) -> None:
        nodes, taken = input_nodes(self._evdev), None
        self._others &= nodes
        for path, made in nodes - self._others:
            try:
                if path not in self._devices and not self._listen(self._evdev.InputDevice(path)):
                    self._others.add((path, made))
            except OSError as error:
                taken = "Another program has taken a pedal or keypad" if error.errno == errno.EBUSY else taken
        self._health.report("pedal", taken or ("A pedal or keypad is unplugged" if self._missing else None))

    def _listen(self, device: Any) -> bool:
        """Takes a device if it is a pedal, and returns whether it did. evdev closes a device that is not kept."""
        if not is_pedal(device.name, self._settings):
            return False
        device.grab()  # or its presses would be typed into the console
        self._devices[device.path] = device
        self._missing.discard(device.name)
        log.info("Listening to %s", device.name)
        return True

    def _read(self, device: Any) -> None:
        try:
            for event in device.read():
                if event.type == self._evdev.ecodes.EV_KEY:
                    self._keys.event(event.code, event.value, monotonic())
                elif (event.type, event.code) == (self._evdev.ecodes.EV_SYN, self._evdev.ecodes.SYN_DROPPED):
                    self._keys.forget()
        except BlockingIOError:
            pass
        except OSError:
            del self._devices[device.path]
            self._missing.add(device.name)
            self._keys.forget()
            with suppress(OSError):
                device.close()
