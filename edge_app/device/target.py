"""A printable target. Held before the scope, it shows whether colours come through right, with no patient."""

from typing import NamedTuple

import cv2
import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.frame import Image

SIDE, MARKER, MARGIN = 600, 120, 30
MARKERS = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
CORNERS = [
    Box.from_size(x, y, MARKER, MARKER)
    for y in (MARGIN, SIDE - MARGIN - MARKER)
    for x in (MARGIN, SIDE - MARGIN - MARKER)
]
PATCHES = {
    "red": ((215, 35, 35), Box(180, 30, 420, 180)),
    "green": ((40, 165, 70), Box(30, 180, 180, 420)),
    "blue": ((40, 70, 200), Box(420, 180, 570, 420)),
    "yellow": ((240, 215, 40), Box(180, 420, 420, 570)),
    "white": ((255, 255, 255), Box(200, 200, 400, 400)),
}
# Printers and scopes differ by some degrees of hue. Swapped chroma turns red into blue, and yellow into cyan.
MOST_HUE_ERROR, LEAST_SATURATION = 35, 0.25


class Reading(NamedTuple):
    colours: dict[str, tuple[int, ...]]  # of each patch, as the device sees it
    box: Box  # around the target, in the image

    def wrong(self) -> list[str]:
        """Returns the patches that do not have their colour, under the light that the white one shows."""
        white, wrong = np.maximum(self.colours["white"], 1), []
        for name, (printed, _) in PATCHES.items():
            both = np.array([[np.divide(printed, 255), self.colours[name] / white]], np.float32)
            (hue, _, _), (seen_hue, saturation, _) = cv2.cvtColor(both, cv2.COLOR_RGB2HSV)[0]
            if name != "white" and (
                abs((seen_hue - hue + 180) % 360 - 180) > MOST_HUE_ERROR or saturation < LEAST_SATURATION
            ):
                wrong.append(name)
        return wrong


def drawn_target() -> Image:
    image = np.full((SIDE, SIDE, 3), 255, np.uint8)
    for number, corner in enumerate(CORNERS):
        image[corner.slices()] = cv2.aruco.generateImageMarker(MARKERS, number, MARKER)[..., None]
    for colour, patch in PATCHES.values():
        image[patch.slices()] = colour
    return image


def read_target(image: Image) -> Reading | None:
    """Finds the target in an image, and reads its colours. Returns None unless three of its four markers are seen."""
    outlines, numbers, _ = cv2.aruco.ArucoDetector(MARKERS).detectMarkers(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
    seen = {} if numbers is None else dict(zip(map(int, numbers.ravel()), outlines, strict=True))
    if len(ours := [number for number in seen if number < len(CORNERS)]) < 3:
        return None
    printed = [((b.x0, b.y0), (b.x1, b.y0), (b.x1, b.y1), (b.x0, b.y1)) for b in (CORNERS[number] for number in ours)]
    found = np.concatenate([seen[number].reshape(4, 2) for number in ours])
    to_target = cv2.findHomography(found, np.array(printed, np.float32).reshape(-1, 2))[0]
    flat = cv2.warpPerspective(image, to_target, (SIDE, SIDE))
    # The middle of each patch, because the scope's lens bends what a plane's perspective would keep straight.
    middles = {name: flat[Box.around(*patch.centre, 60, 60).slices()] for name, (_, patch) in PATCHES.items()}
    colours = {name: tuple(np.median(middle, (0, 1)).astype(int).tolist()) for name, middle in middles.items()}
    return Reading(colours, Box(*found.min(0).tolist(), *found.max(0).tolist()))
