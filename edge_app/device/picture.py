"""doctor's checks of what the scope's picture looks like: is all of it used, and are its colours right?"""

import numpy as np

from edge_app.device.checks import Check, judged
from edge_app.device.target import read_target
from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.frames.host import HostFrame
from edge_app.inference.backend import Models
from edge_app.reid.scope.picture import Picture, outline
from edge_app.reid.scope.tissue import Tissue, find_tissue

LEAST_USED = 0.9  # of the scope picture
COLOUR_FIX = "Check the card's pixel format, and capture.matrix and range. Do the scope's white balance."


def framing(models: Models, frame: HostFrame, pinned: Box | None) -> Check:
    """Checks how much of the scope picture is used. The picture is sought on the whole screen, whatever is pinned."""
    screen, mask = Box(0, 0, *frame.size), outline(_mask_of(tissue_of(models, frame), frame))
    if mask is None:
        return judged("Framing", False, "No scope picture was found", "Switch the scope's light on.", "warn")
    picture = Picture.of_mask(mask, frame.size).box
    used = picture.within(pinned or screen).area / picture.area
    target = read_target(frame.sample(screen, frame.size))
    cut_off = target is not None and target.box.within(pinned or picture).area < LEAST_USED * target.box.area
    fix = "Remove scope.picture and the site file's crop, or set it to {:.0f}, {:.0f}, {:.0f}, {:.0f}.".format(*picture)
    found = f"{used:.0%} of the scope picture is used" + (", and a part of the target is not" if cut_off else "")
    evidence = {"screen": screen, "picture": picture, "crop": pinned, "target": target and target.box}
    return judged("Framing", used >= LEAST_USED and not cut_off, found, fix, evidence=evidence)


def colour(models: Models, frame: HostFrame, need_target: bool = False) -> Check:
    image = frame.sample(Box(0, 0, *frame.size), frame.size)
    if target := read_target(image):
        wrong = target.wrong()
        found = f"The target's {', '.join(wrong)} came out wrong" if wrong else "The target's colours are right"
        return judged("Colour", not wrong, found, COLOUR_FIX, evidence=target.colours)
    if need_target:
        return judged(
            "Colour", False, "The target was not seen", "Hold the scope still, with the whole square in view."
        )
    as_it_is = tissue_of(models, frame)
    red, _, blue = frame.thumbnail()[_mask_of(as_it_is, frame) > 0].sum(0)
    # Tissue is never bluer than it is red, in any maker's light. So it shows that the two have changed places.
    if blue > 1.2 * red and tissue_of(models, HostFrame([np.ascontiguousarray(image[..., ::-1])])).inside:
        return judged("Colour", False, "Red and blue are swapped", COLOUR_FIX)
    if as_it_is.mucosa:
        return judged("Colour", True, "The picture has the colours of tissue", "")
    return judged("Colour", False, "Neither the target nor tissue is in view", "Run 'doctor --accept'.", "warn")


def tissue_of(models: Models, frame: HostFrame, region: Box | None = None) -> Tissue:
    """Runs the tissue network on the whole screen, unless a `region` is given."""
    return find_tissue(models.runners["tissue"], models.load(frame), region or Box(0, 0, *frame.size))()


def _mask_of(tissue: Tissue, frame: HostFrame) -> Image:
    rows, columns = frame.thumbnail().shape[:2]
    return tissue.picture(tissue.region, (columns, rows))
