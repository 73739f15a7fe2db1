"""A drawn colon wall with two polyps, and a scope that passes over them. It needs no patient's images."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_app.frames.box import Box
from edge_app.frames.frame import Image

Field = NDArray[np.float32]

RATE = 30
SCREEN = (1280, 720)
PICTURE = Box(380, 0, 1280, 720)
WALL = (2600, 1100)
POLYPS = ((600, 550), (2000, 550))
# Seconds, the point of the wall in the middle of the picture, roll in degrees, zoom.
ROUTE = np.array(
    [
        (0.0, 1300, 550, 0, 1.1),
        (0.6, 1230, 520, 0, 1.1),
        (1.4, 680, 560, 5, 1.1),
        (3.0, 560, 520, 15, 1.3),
        (3.8, 1240, 580, 10, 1.1),
        (4.6, 1360, 540, 0, 1.1),
        (5.4, 1930, 520, -5, 1.1),
        (7.0, 2050, 590, -15, 1.3),
        (7.8, 1360, 560, 0, 1.2),
        (8.6, 1240, 520, 30, 1.2),
        (9.4, 640, 600, 45, 1.4),
        (11.0, 550, 540, 55, 1.2),
        (11.8, 1240, 560, 20, 1.2),
        (12.6, 1360, 540, -20, 1.2),
        (13.4, 1960, 590, -45, 1.4),
        (15.0, 2040, 510, -55, 1.2),
        (15.8, 1330, 550, -30, 1.2),
    ]
)


class Phantom:
    def __init__(self, seed: int = 0) -> None:
        self._rng = np.random.default_rng(seed)
        self._radii = self._rng.uniform(70, 115, len(POLYPS))
        self._wall = self._draw_wall()
        self._light = _light()
        self._screen = np.zeros((SCREEN[1], SCREEN[0], 3), np.uint8)
        cv2.putText(self._screen, "NAME: PHANTOM", (24, 50), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (235, 235, 235), 2)

    def frames(self, every: int = 1) -> Iterator[tuple[Image, dict[int, Box]]]:
        """Yields the tower's screen along the route, each time with the boxes of the polyps that are mostly in view."""
        for index in range(0, round(ROUTE[-1, 0] * RATE), every):
            yield self.frame(index)

    def frame(self, index: int) -> tuple[Image, dict[int, Box]]:
        return self._view(*(float(np.interp(index / RATE, ROUTE[:, 0], column)) for column in ROUTE.T[1:]))

    def _view(self, x: float, y: float, roll: float, zoom: float) -> tuple[Image, dict[int, Box]]:
        camera = cv2.getRotationMatrix2D((x, y), roll, zoom)
        camera[:, 2] = camera[:, 2] + np.array([PICTURE.width / 2 - x, PICTURE.height / 2 - y])
        seen = cv2.warpAffine(self._wall, camera, self._light.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
        screen = self._screen.copy()
        screen[PICTURE.slices()] = cv2.multiply(seen, self._light, scale=1 / 255)
        boxes = {}
        for number, (centre, radius) in enumerate(zip(POLYPS, self._radii, strict=True), 1):
            across, down = camera @ (*centre, 1)
            box = Box.around(across + PICTURE.x0, down + PICTURE.y0, 2 * radius * zoom, 2 * radius * zoom)
            if box.within(PICTURE).area > 0.3 * box.area:
                boxes[number] = box.within(PICTURE)
        return screen, boxes

    def _noise(self, grain: float) -> Field:
        coarse = self._rng.standard_normal((round(WALL[1] / grain) + 2, round(WALL[0] / grain) + 2), np.float32)
        return np.asarray(cv2.resize(coarse, WALL, interpolation=cv2.INTER_CUBIC), np.float32)

    def _draw_wall(self) -> Image:
        y, x = np.indices(WALL[::-1], np.float32)
        vessels = np.exp(-((14 * (self._noise(110) + 0.15 * self._noise(22))) ** 2)) * self._noise(160).clip(0, 1)
        colour = self._rng.uniform(-15, 15, 3) + np.array([205, 125, 100]) - vessels[..., None] * (25, 50, 35)
        height = 26 * np.sin(x / 85 + self._noise(420)) + 0.25 * self._noise(9)
        # An adenoma, red and furrowed; a hyperplastic polyp, pale and pitted.
        surfaces = (((200, 85, 75), np.exp(-6 * self._noise(13) ** 2)), ((235, 175, 140), self._noise(5) > 1))
        for (across, down), radius, (tint, pattern) in zip(POLYPS, self._radii, surfaces, strict=True):
            reach = np.hypot(x - across, y - down) / radius * (1 + 0.05 * self._noise(70))
            height += 0.8 * radius * np.sqrt((1 - reach**2).clip(0))
            cover = ((1 - reach) * 20).clip(0, 1)[..., None]
            shadow = 1 - 0.45 * np.exp(-(((reach - 1) * 5) ** 2))[..., None]
            colour = colour * shadow * (1 - cover) + cover * (tint - pattern[..., None] * np.array([35, 40, 30]))
        facing = 1 / np.sqrt(1 + sum(slope**2 for slope in np.gradient(cv2.GaussianBlur(height, (0, 0), 2))))
        glints = ((facing**300 * self._noise(8) - 1.7) * 4).clip(0, 1)
        wall = colour * np.expand_dims(0.35 + 0.65 * facing**2, -1) + 200 * glints[..., None]
        return np.asarray(wall.clip(0, 255), np.uint8)


def _light() -> Image:
    """Returns the scope's lamp: brightest in the middle, and cut to an octagon."""
    y, x = np.abs(np.indices((int(PICTURE.height), int(PICTURE.width))).T / (PICTURE.height, PICTURE.width) - 0.5).T
    return np.repeat((255 * (1 - 1.3 * (x**2 + y**2)) * (x + y < 0.84)).astype(np.uint8)[..., None], 3, axis=2)
