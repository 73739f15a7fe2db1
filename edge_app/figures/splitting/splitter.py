"""Splits a figure into panels: the likeliest cut first, for as long as any part has a likely one."""

from typing import NamedTuple

import cv2
import numpy as np

from edge_app.figures.heads import Head
from edge_app.figures.splitting.cuts import Cut, possible_cuts
from edge_app.figures.splitting.sheet import LONG_SIDE, Sheet
from edge_app.frames.box import Box
from edge_app.frames.frame import Image

PLAIN = 20  # grey levels from the background, which JPEG's ringing stays within
SPECKS = 0.004  # of a line
LEAST_LOGIT, NO_CUT = -0.6, -10.0  # a cut left out loses two panels, and one too many only one
IN_LINE, LINE_WIDTH = 1.0, 10  # added to the logit of a cut that continues another, within so many working pixels
SCRAP = 0.08  # of the median panel: a stray letter or scale bar
MOST_PANELS = 100


class Split(NamedTuple):
    panels: list[Box]  # in reading order, in whole pixels of the figure
    first_cut: float  # its logit


def split(image: Image, head: Head) -> Split:
    sheet, whole = Sheet(image), Box(0, 0, image.shape[1], image.shape[0])

    def weighed(part: Box) -> list[tuple[float, Cut]]:
        cuts = possible_cuts(sheet, sheet.without_margins(part))
        return list(zip(head(np.stack([c.evidence for c in cuts]))[:, 0].tolist(), cuts, strict=True)) if cuts else []

    parts, lines = {sheet.whole: weighed(sheet.whole)}, np.zeros((2, LONG_SIDE + 1))
    first_cut = max((logit for logit, _ in parts[sheet.whole]), default=NO_CUT)
    while len(parts) < MOST_PANELS:
        offers = [(logit + lines[cut.axis, cut.at], part, cut) for part, cuts in parts.items() for logit, cut in cuts]
        if not offers or (best := max(offers, key=lambda offer: offer[0]))[0] <= LEAST_LOGIT:
            break
        _, part, cut = best
        del parts[part]
        parts |= {half: weighed(half) for half in cut.parts}
        lines[cut.axis, max(cut.at - LINE_WIDTH, 0) : cut.at + LINE_WIDTH] = IN_LINE
    panels = [trimmed(image, Box(*map(round, part.carried(sheet.whole, whole)))) for part in parts]
    least = SCRAP * float(np.median([panel.area for panel in panels]))
    return Split(_in_reading_order([panel for panel in panels if panel.area > least]) or [whole], first_cut)


def trimmed(image: Image, box: Box) -> Box:
    """Returns the box without its plain margin, which is of one colour: a scan keeps its black on white paper."""
    part = image[box.slices()]
    if not part.size:
        return box
    sides = [part[0], part[-1], part[:, 0], part[:, -1]]
    colours = [np.median(side, 0) for side in sides]
    plain = [c for c, side in zip(colours, sides, strict=True) if (np.abs(side - c).max(1) > PLAIN).mean() < 0.02]
    if not plain:
        return box
    colour = max(plain, key=sum)
    # Dark tissue is not a black margin.
    reach = PLAIN if colour.min() > 128 else PLAIN // 2
    drawn = cv2.inRange(part, colour - reach, colour + reach) == 0
    across, down = (np.flatnonzero(drawn.mean(axis) > SPECKS) for axis in (0, 1))
    if not (len(across) and len(down)):
        return Box(box.x0, box.y0, box.x0, box.y0)
    x0, y0 = max(round(box.x0), 0), max(round(box.y0), 0)
    return Box(x0 + int(across[0]), y0 + int(down[0]), x0 + int(across[-1]) + 1, y0 + int(down[-1]) + 1)


def _in_reading_order(panels: list[Box]) -> list[Box]:
    rows: list[list[Box]] = []
    for panel in sorted(panels, key=lambda panel: panel.y0):
        if not rows or panel.y0 > rows[-1][0].centre[1]:
            rows.append([])
        rows[-1].append(panel)
    return [panel for row in rows for panel in sorted(row)]
