"""Stands in for /dev/input: each pipe in $STANDIN_INPUT is a device of that name, and carries the kernel's events."""

import errno
import os
import struct
from collections import namedtuple
from pathlib import Path
from types import SimpleNamespace

INPUT_EVENT = struct.Struct("llHHi")
InputEvent = namedtuple("InputEvent", "sec usec type code value")
KEYPAD = {f"KEY_KP{digit}": code for digit, code in enumerate((82, 79, 80, 81, 75, 76, 77, 71, 72, 73))}
ecodes = SimpleNamespace(EV_KEY=1, ecodes={"KEY_A": 30, "KEY_B": 48, "KEY_C": 46, "KEY_KPENTER": 96, **KEYPAD})


def list_devices():
    return [str(path) for path in Path(os.environ["STANDIN_INPUT"]).iterdir()]


class InputDevice:
    def __init__(self, path):
        self.path, self.name, self.fd = path, Path(path).name, os.open(path, os.O_RDWR | os.O_NONBLOCK)

    def fileno(self):
        return self.fd

    def grab(self):
        pass

    def read(self):
        data = os.read(self.fd, 64 * INPUT_EVENT.size)
        if not Path(self.path).exists():
            raise OSError(errno.ENODEV, "No such device")
        yield from map(InputEvent._make, INPUT_EVENT.iter_unpack(data))

    def close(self):
        os.close(self.fd)
