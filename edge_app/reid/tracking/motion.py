"""The camera's motion: how the wall has moved in the picture from one thumbnail to the next."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.frames.host import mask_part
from edge_app.reid.scope.picture import Picture

SIDE = 112  # pixels that the picture is scaled to
RIM = np.ones((7, 7), np.uint8)  # the picture's edge stands still whatever the scope does
LIT = 25  # grey levels of red
SPACING = 8  # pixels between the points that are followed
WINDOW, LEVELS = (11, 11), 3
CRITERIA = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.05
ROUND_TRIP, AGREEMENT = 0.8, 2.5  # pixels: a point followed there and back; a point and the motion of the whole
LEAST_POINTS = 20  # that agree. Across a cut between two ribbed walls, a dozen can by chance
MOST_ZOOM = 1.5  # between two thumbnails


@dataclass(frozen=True)
class Motion:
    matrix: np.ndarray  # 2 x 3, from the earlier frame's pixels to the later one's

    def carry(self, box: Box, share: float = 1.0) -> Box:
        """Returns the box, moved by that share of the way.

        The box keeps its shape: turned with the picture, it would grow at every step.
        """
        zoom = float(np.sqrt(np.linalg.det(self.matrix[:, :2]))) ** share
        x, y = (box.centre + share * (self.matrix @ (*box.centre, 1) - box.centre)).tolist()
        return Box.around(x, y, zoom * box.width, zoom * box.height)


def motion_between(before: Image, after: Image, picture: Picture) -> Motion | None:
    """Returns the wall's motion between two thumbnails, or None where it cannot be followed: at a cut, a red-out, or a
    jerk that is too fast.
    """
    (earlier, lit), (later, _) = _texture(before, picture), _texture(after, picture)
    points = np.argwhere(lit[SPACING // 2 :: SPACING, SPACING // 2 :: SPACING])[:, ::-1] * SPACING + SPACING // 2
    starts, ends = _followed(earlier, later, points.astype(np.float32))
    if len(starts) < LEAST_POINTS:
        return None
    # An instrument moves with the scope, so its points disagree with the wall's and are outvoted.
    matrix, agree = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=AGREEMENT, maxIters=200)
    if matrix is None or agree.sum() < LEAST_POINTS or not 1 / MOST_ZOOM < np.hypot(*matrix[:, 0]) < MOST_ZOOM:
        return None
    box = picture.box
    to_frame = np.array([[box.width / SIDE, 0, box.x0], [0, box.height / SIDE, box.y0], [0, 0, 1]])
    return Motion(to_frame[:2] @ np.vstack([matrix, (0, 0, 1)]) @ np.linalg.inv(to_frame))


def _texture(thumbnail: Image, picture: Picture) -> tuple[Image, Image]:
    """Vessels and folds without the light, which moves with the scope; and a mask of where they can be seen."""
    place = picture.box.carried(picture.screen, Box(0, 0, thumbnail.shape[1], thumbnail.shape[0]))
    red, green, _ = cv2.split(cv2.resize(thumbnail[place.slices()], (SIDE, SIDE)))
    shown = mask_part(picture.mask, picture.screen, picture.box, (SIDE, SIDE))
    lit = cv2.erode(cv2.bitwise_and(shown, np.greater(red, LIT).view(np.uint8)), RIM)
    relative = cv2.divide(cv2.GaussianBlur(green, (3, 3), 0), cv2.add(cv2.blur(green, (15, 15)), 1), scale=128)
    texture = cv2.addWeighted(relative, 4, relative, 0, -3 * 128)  # glints saturate, and so weigh little
    return cv2.copyTo(texture, lit, np.full_like(texture, 128)), lit


def _followed(earlier: Image, later: Image, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns those points that lead back to where they started, and where they went."""
    if not len(starts):
        return starts, starts

    def flow(source: Image, target: Image, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ends, found, _ = cv2.calcOpticalFlowPyrLK(
            source, target, points, points.copy(), None, None, WINDOW, LEVELS, CRITERIA
        )
        return ends, found[:, 0] > 0

    ends, there = flow(earlier, later, starts)
    returns, back = flow(later, earlier, ends)
    kept = there & back & (np.hypot(*(returns - starts).T) < ROUND_TRIP)
    return starts[kept], ends[kept]
