"""Stands in for jetson-utils and a capture card, as the library's source behaves."""

from types import SimpleNamespace

import numpy as np

cards = {}  # by device: its codec, format, size and frames. Without frames it is unplugged
held = set()


class videoSource:
    def __init__(self, uri, argv=None, positionArg=-1, options=None):
        self._uri = uri
        if uri not in cards or uri in held:  # a link under /dev/v4l would be taken for a file
            self._uri = None
            raise Exception("jetson.utils -- failed to create videoSource device")
        held.add(uri)
        self._card, self._ring, self._count = cards[uri], {}, 0

    def __del__(self):
        held.discard(self._uri)

    def GetOptions(self):
        return {"codec": self._card.codec}

    def Capture(self, format="rgb8", timeout=1000, stream=0):
        assert format not in ("rgb8", "rgba8", "rgb32f", "rgba32f"), "its conversion is wrong for HD"
        if self._card.refuses:
            raise Exception("jetson.utils -- videoSource failed to capture image")
        if not self._card.frames:
            return None
        data, self._count = self._card.frames.pop(0), self._count + 1
        slot = self._ring.setdefault(self._count % 4, np.zeros(data.size, np.uint8))
        slot[:] = data.ravel()
        width, height = self._card.size
        return SimpleNamespace(
            ptr=slot.ctypes.data, size=slot.size, width=width, height=height, format=self._card.format
        )
