"""Stands in for a GPU, as strictly as pycuda: work needs a current context, and is only done on synchronising."""

import atexit
import ctypes
import os
import struct
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

calls = Counter()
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
        calls["synchronise"] += 1
        while "STANDIN_HANG" in os.environ and Path(os.environ["STANDIN_HANG"]).exists():
            time.sleep(0.05)
        while self.work:
            self.work.pop(0)()


class DeviceAllocation:
    def __init__(self, size):
        need_context()
        calls["allocate"] += 1
        block = np.full(size + 256, 0xFF, np.uint8)
        block = block[-block.ctypes.data % 256 :][:size]
        self._address = block.ctypes.data
        memory[self._address] = block

    def __int__(self):
        return self._address

    def free(self):
        need_context()
        del memory[self._address]


mem_alloc = DeviceAllocation


def get_driver_version():
    return 12060


def pagelocked_empty(shape, dtype):
    need_context()
    calls["allocate"] += 1
    return np.full(shape, 0xFF, dtype)


def memcpy_htod_async(dest, src, stream):
    stream.work.append(lambda: np.copyto(memory[dest][: src.nbytes], src))


def memcpy_dtoh_async(dest, src, stream):
    calls["bytes to the host"] += dest.nbytes
    stream.work.append(lambda: np.copyto(dest, memory[src][: dest.nbytes]))


class Module:
    """Of what the stand-in for nvcc has made."""

    def __init__(self, buffer):
        need_context()
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(buffer)
            try:
                self._library = ctypes.CDLL(file.name)
            except OSError as error:
                raise Error("cuModuleLoadDataEx failed: device kernel image is invalid") from error

    def get_function(self, name):
        return Function(self._library[f"launch_{name}"])


module_from_buffer = Module


class Function:
    def __init__(self, launch):
        self._launch = launch

    def prepare(self, arg_types):
        self._format = arg_types
        return self

    def prepared_async_call(self, grid, block, stream, *args):
        need_context()
        if min(grid) < 1 or np.prod(block) > 1024 or len(block) != 3:
            raise Error("cuLaunchKernel failed: invalid argument")
        shape, packed = (ctypes.c_uint * 4)(*grid, *block[:2]), struct.pack(self._format, *args)

        def launch():
            assert self._launch(shape, packed) == len(packed), "the arguments do not fit the kernel's parameters"

        stream.work.append(launch)
