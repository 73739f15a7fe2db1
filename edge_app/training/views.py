"""Batches for SimCLR: polyps, their neighbours and decoys, each as sets of augmented views."""

from collections import defaultdict
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.training import augment
from edge_app.training.images import Still

GLINT = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
MOST_NEIGHBOURS = 3

Subject = list[tuple[Image, Box]]  # the real images of one polyp, or of one patch of mucosa


@dataclass
class Subjects:
    """Draws subjects still by still, so that a batch holds rivals with the same patient, scope and light."""

    stills: list[Still]
    decoys: float  # the chance that a still also gives a patch of plain mucosa

    def __post_init__(self) -> None:
        images: defaultdict[object, Subject] = defaultdict(list)
        self._scenes = []
        for index, still in enumerate(self.stills):
            names = [(index, place) if name is None else name for place, name in enumerate(still.polyps)]
            for name, box in zip(names, still.boxes, strict=True):
                images[name].append((still.image, box))
            if names:
                self._scenes.append((still, names))
        self._images = dict(images)
        # Real neighbours and real second views are scarce, and teach what augmentation cannot.
        weights = np.array([4 if len(names) > 1 or len(images[names[0]]) > 1 else 1 for _, names in self._scenes])
        self._chances = weights / weights.sum()

    def draw(self, count: int | None, rng: Generator) -> list[Subject]:
        """All of them, where `count` is None."""
        drawn: dict[object, Subject] = {}
        scenes = len(self._scenes)
        for index in rng.choice(scenes, min(count or scenes, scenes), replace=False, p=self._chances):
            still, names = self._scenes[index]
            drawn |= {names[i]: self._images[names[i]] for i in rng.permutation(len(names))[:MOST_NEIGHBOURS]}
            if rng.random() < self.decoys and (box := decoy(still, rng)):
                drawn[index, "decoy"] = [(still.image, box)]
            if count and len(drawn) >= count:
                break
        return list(drawn.values())[:count]


def halves(subjects: list[Subject], rng: Generator) -> list[Subject]:
    """All the subjects, twice. Where one has several real images, its two entries share none."""
    shuffled = [[subject[index] for index in rng.permutation(len(subject))] for subject in subjects]
    return [subject[::2] for subject in shuffled] + [subject[1::2] or subject for subject in shuffled]


def decoy(still: Still, rng: Generator) -> Box | None:
    """A lit patch of mucosa, about a polyp's size, that shows none."""
    rows, columns = still.image.shape[:2]
    for _ in range(10):
        side = min(still.boxes[0].long_side, 0.4 * rows) * augment.factor(rng, 1.4)
        box = Box.around(rng.uniform(0.12, 0.88) * columns, rng.uniform(0.12, 0.88) * rows, side, side)
        patch = still.image[box.slices()]
        clear = all(box.within(polyp).area < 0.15 * min(box.area, polyp.area) for polyp in still.boxes)
        if clear and patch.size and patch[::4, ::4, 0].mean() > 50:
            return box
    return None


def view(subject: Subject, side: int, context: float, rng: Generator) -> Image:
    image, box = subject[rng.integers(len(subject))]
    centre = box.centre + rng.normal(0, 0.09, 2) * box.long_side
    reach = box.long_side * context * augment.factor(rng, 1.35) / side
    while reach > 1.6:
        image, centre, reach = cv2.pyrDown(image), centre / 2, reach / 2
    pose = augment.rotation(rng.uniform(0, 360)) @ augment.slant(rng, 2.0) * reach
    # A coarse grid, bent at random and then enlarged, stands for soft tissue and a changed angle.
    grid = np.moveaxis(np.indices((4, 4)), 0, -1) * side / 4 - 3 * side / 8 + rng.normal(0, 0.05 * side, (4, 4, 2))
    places = _enlarged(grid[..., ::-1] @ pose.T + centre, side)
    crop = cv2.remap(image, places, None, cv2.INTER_LINEAR)
    if rng.random() < 0.5:
        _remove_glints(crop)
    augment.add_glints(crop, rng)
    crop = augment.soften(augment.relight(crop, rng, tint=0.04, saturation=1.25), rng, 3.0)
    if rng.random() < 0.25:
        _cut_edge(crop, rng)
    return crop


def _enlarged(grid: np.ndarray, side: int) -> np.ndarray:
    margin = side // 4
    padded = np.pad(grid, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd").astype(np.float32)
    return cv2.resize(padded, (side + 2 * margin, side + 2 * margin))[margin:-margin, margin:-margin]


def _remove_glints(crop: Image) -> None:
    """In one image the glints are a fingerprint. In video they move with the scope."""
    matt = cv2.morphologyEx(crop, cv2.MORPH_OPEN, GLINT)
    glints = cv2.dilate((crop[..., 2] - matt[..., 2] > 30).view(np.uint8), np.ones((3, 3), np.uint8))
    cv2.copyTo(matt, glints, crop)


def _cut_edge(crop: Image, rng: Generator) -> None:
    """The picture's black edge can fall anywhere beside a polyp, so it must say nothing."""
    start = rng.uniform(0.25, 0.5)
    corners = np.array([(start, -1), (start, 1), (1, 1), (1, -1)]) @ augment.rotation(45 * int(rng.integers(8)))
    cv2.fillConvexPoly(crop, ((corners + 0.5) * len(crop)).astype(np.int32), (0, 0, 0))
