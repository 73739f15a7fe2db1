"""Stands in for a GPU, as strictly as pycuda: work needs a current context, and is only done on synchronising."""

import atexit
import os
import time
from pathlib import Path

import numpy as np

memory = {}
streams = {}
_contexts = []
atexit.register(lambda: _contexts and os.abort())


class Error(Exception):
    pass


def need_context():
    if not _contexts:
        raise Error("invalid device context - no currently active context?")


def init():
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        raise Error("cuInit failed: no CUDA-capable device is detected")


class Context:
    def push(self):
        _contexts.append(self)

    @staticmethod
    def pop():
        _contexts.pop()


class Device:
    def __init__(self, ordinal):
        assert ordinal == 0

    @staticmethod
    def count():
        return 1

    def name(self):
        return os.environ.get("STANDIN_GPU", "Orin")

    def compute_capability(self):
        return 8, 7

    def retain_primary_context(self):
        return Context()


class Stream:
    def __init__(self):
        need_context()
        self.handle, self.work = id(self), []
        streams[self.handle] = self

    def synchronize(self):
        need_context()
        while "STANDIN_HANG" in os.environ and Path(os.environ["STANDIN_HANG"]).exists():
            time.sleep(0.05)
        while self.work:
            self.work.pop(0)()


class DeviceAllocation:
    def __init__(self, size):
        need_context()
        self._address = 512 * (len(memory) + 1)
        memory[self._address] = np.full(size, 0xFF, np.uint8)

    def __int__(self):
        return self._address

    def free(self):
        need_context()
        memory[self._address] = None


mem_alloc = DeviceAllocation


def pagelocked_zeros(shape, dtype):
    need_context()
    return np.zeros(shape, dtype)


def memcpy_htod_async(dest, src, stream):
    stream.work.append(lambda: np.copyto(memory[int(dest)], src.reshape(-1).view(np.uint8)))


def memcpy_dtoh_async(dest, src, stream):
    stream.work.append(lambda: np.copyto(dest.reshape(-1).view(np.uint8), memory[int(src)]))
