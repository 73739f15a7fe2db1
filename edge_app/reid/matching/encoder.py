"""From a box to a view's features and its wide view, and from a buffer's views to one embedding."""

from functools import cache

import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, Later
from edge_app.inference.backend import Models
from edge_app.inference.bundle import SLOTS
from edge_app.reid.matching.view import Vector, View, unit
from edge_app.reid.matching.wide_view import WideView, describe
from edge_app.reid.scope.picture import Picture

TYPICAL_WEIGHT = 0.05  # in patches: the bundle's typical mucosa only stands in where there is none


class Encoder:
    def __init__(self, models: Models) -> None:
        self._encoder, self._fusion = models.runners["encoder"], models.runners["fusion"]
        self._context, self._share = models.bundle.manifest.context, models.bundle.manifest.mucosa.share
        self._typical = np.array(models.bundle.manifest.mucosa.typical, np.float32)
        self._patches = models.runners.get("patches")

    def features(self, frame: Frame, picture: Picture, box: Box) -> Later[Vector]:
        ordered = self._encoder.see(frame, picture.square(box, self._context), picture.mask)
        return lambda: unit(ordered()["features"][0])

    def fuse(self, views: list[View]) -> Later[Vector]:
        slots, mask = np.zeros(self._fusion.shapes["slots"], np.float32), np.zeros((1, SLOTS), np.float32)
        slots[0, : len(views)], mask[0, : len(views)] = [view.features for view in views], 1
        ordered = self._fusion.order({"slots": slots, "mask": mask})
        return cache(lambda: self.less_mucosa(unit(ordered()["embedding"][0]), views))

    def less_mucosa(self, features: Vector, views: list[View]) -> Vector:
        """Takes a share of the plain mucosa off the features.

        What a polyp has in common with the wall beside it is the patient and the scope.
        """
        return unit(features - self._share * self._mucosa(views))

    @property
    def sees_wide(self) -> bool:
        """Returns whether wide views can be made. A bundle of format 1 has no patch network."""
        return self._patches is not None

    def wide_view(self, frame: Frame, picture: Picture, box: Box) -> Later[WideView]:
        assert self._patches
        return describe(self._patches, frame, picture, box)

    def contrast(self, views: list[View]) -> float:
        """Returns the distance from the views to the mucosa around them."""
        return max(1 - float(unit(np.sum([view.features for view in views], 0)) @ unit(self._mucosa(views))), 0.0)

    def _mucosa(self, views: list[View]) -> np.ndarray:
        patches = [view.mucosa for view in views if view.mucosa is not None]
        return sum(patches, TYPICAL_WEIGHT * self._typical) / (len(patches) + TYPICAL_WEIGHT)
