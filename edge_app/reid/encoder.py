"""From a box to a view's features, and from a buffer's views to one embedding."""

import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.frame import Frame
from edge_app.inference.backend import Models
from edge_app.reid.buffer import TrackletBuffer, Vector, View
from edge_app.reid.picture import Picture


class Encoder:
    def __init__(self, models: Models) -> None:
        self._encoder, self._fusion = models.runners["encoder"], models.runners["fusion"]
        self._side, self._context = models.bundle.manifest.view_side, models.bundle.manifest.context
        self.pixels = self._encoder.inputs["view"][0]

    def view(self, frame: Frame, picture: Picture, box: Box) -> View:
        return View(frame.time, box.square(self._context), frame.sharpness(box), self.features(frame, picture, box))

    def features(self, frame: Frame, picture: Picture, box: Box) -> Vector:
        picture.cut(frame, box.square(self._context), (self._side, self._side), into=self.pixels)
        return self.encode()

    def encode(self) -> Vector:
        """The features of whatever is in `pixels`."""
        return _unit(self._encoder.run()["features"][0])

    def fuse(self, buffer: TrackletBuffer) -> Vector:
        """The transformer runs only if the views have changed."""
        if buffer.embedding is None:
            slots, mask = self._fusion.inputs["slots"][0], self._fusion.inputs["mask"][0]
            slots[:], mask[:] = 0, 0
            slots[: len(buffer.views)], mask[: len(buffer.views)] = [view.features for view in buffer.views], 1
            buffer.embedding = _unit(self._fusion.run()["embedding"][0])
        return buffer.embedding


def _unit(vector: Vector) -> Vector:
    return np.asarray(vector / np.linalg.norm(vector), np.float32)
