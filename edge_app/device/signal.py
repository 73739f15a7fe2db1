"""doctor's checks of the capture card, its signal and the scope picture."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from time import monotonic

import cv2
import numpy as np

from edge_app.common.errors import ProductError
from edge_app.common.files import write_whole
from edge_app.config.schema import Config
from edge_app.device import picture
from edge_app.device.checks import Check, judged
from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.frames.host import HostFrame, encode_image, mask_part
from edge_app.inference.backend import Models
from edge_app.reid.scope.redaction import Redaction
from edge_app.reid.scope.scope import Scope
from edge_app.video.capture.camera import card_of
from edge_app.video.capture.v4l2 import card_modes
from edge_app.video.feed import Feed

FIRST_SECONDS, WATCH_SECONDS = 8.0, 2.0
LEAST_RATE = 24
GREY, GREEN = 90, (0, 255, 0)


def capture_modes(config: Config) -> Check:
    if not (card := card_of(config.source)):
        return judged("Capture modes", True, "The source is not a card", "")
    try:
        modes = card_modes(card)
    except OSError as error:
        fix = "Plug the card into a USB 3 port. With several, name the link that ends in -video-index0."
        return judged("Capture modes", False, f"The card cannot be asked: {error.strerror}", fix)
    good = any(mode.shortfall(config.capture.size, config.capture.rate) == (0, 0) for mode in modes)
    found = ", ".join(map(str, sorted(modes, reverse=True)[:6])) or "It lists none"
    return judged(
        "Capture modes",
        good,
        found,
        "Use a USB 3 port and cable, or set capture.size and rate.",
        "warn",
        list(map(str, modes)),
    )


def signal(config: Config, models: Models | None, snapshot: Path | None, need_target: bool = False) -> Iterator[Check]:
    """Checks the signal, and then the picture. Without `models` the picture cannot be looked at."""
    scope, first, frame, count = Scope(config.scope), None, None, 0
    try:
        with Feed(config.source, config.capture, paced=True) as feed:
            while arrival := feed.take(WATCH_SECONDS if frame else FIRST_SECONDS):
                frame = arrival.frame
                first = first or (monotonic(), frame.time)
                count += 1 + arrival.dropped
                if models:
                    scope.watch(frame, tissue := partial(picture.tissue_of, models, frame, scope.region(frame)))
                if monotonic() - first[0] >= WATCH_SECONDS:
                    break
        if not frame or not first:
            yield judged(
                "Signal", False, "No frame came", "Switch the tower on, and see to the cable and its output's setting."
            )
            return
        rate, driver = (count - 1) / max(frame.time - first[1], 1e-3), feed.camera.driver if feed.camera else "a file"
        found = f"{frame.size[0]}x{frame.size[1]} at {rate:.0f} Hz, through {driver}"
        colours = {
            "matrix_and_full_range_from_driver": feed.camera and feed.camera.colour,
            "to_rgb": _listed(frame.to_rgb),
        }
        yield judged("Signal", rate >= LEAST_RATE, found, "Use a USB 3 port and cable.", "warn", colours)
    except ProductError as error:
        said = str(error).replace(config.source, "The source")  # a file's name may be a patient's
        yield judged("Signal", False, said, "Correct the config.")
        return
    if not models:
        return
    if snapshot:
        redaction = Redaction(tissue, models.small_print)
        write_whole(snapshot, encode_image(_outlined(frame, scope, config.scope.picture, redaction)))
    sides = ", ".join(f"{side:.0f}" for side in scope.picture.box) if scope.picture else ""
    found = (
        f"Left, top, right, bottom: {sides}" + (". It does not move" if scope.frozen else "") if sides else "Not found"
    )
    fix = "Move the lit scope inside a closed fist or a phantom. Colour bars mean that the card has no signal."
    yield judged("Scope picture", scope.picture and not scope.frozen, found, fix, "warn")
    yield picture.framing(models, frame, config.scope.picture)
    yield picture.colour(models, frame, need_target)


def _listed(matrix: np.ndarray | None) -> list[list[float]] | None:
    return None if matrix is None else matrix.astype(float).round(3).tolist()


def _outlined(frame: HostFrame, scope: Scope, pinned: Box | None, redaction: Redaction) -> Image:
    """Returns the snapshot, with the scope picture outlined.

    Outside a body the picture itself is grey: the scope films the room.
    """
    screen, image = Box(0, 0, *frame.size), np.zeros((frame.size[1], frame.size[0], 3), np.uint8)
    mask = np.zeros(image.shape[:2], np.uint8)
    if pinned and not scope.inside:
        mask[pinned.slices()] = 255
    elif scope.picture:
        mask = mask_part(scope.picture.mask, screen, screen, frame.size)
    image[mask > 0] = GREY
    if scope.inside and (shown := redaction.apply(frame.sample(screen, frame.size), screen)) is not None:
        image = shown
    cv2.drawContours(image, cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, GREEN, 3)
    return image
