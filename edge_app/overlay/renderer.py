"""The one renderer: the scope picture with its boxes, the panel beside it and the status line below."""

import cv2
import numpy as np

from edge_app.common.clock import clock
from edge_app.common.palette import colour_of
from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.overlay.closing import draw_closing
from edge_app.overlay.ink import AMBER, BLACK, GREY, VERMILION, WHITE, fill, outline, text_width, write
from edge_app.overlay.memory import Lost, Memory
from edge_app.overlay.panel import card_for, draw_panel
from edge_app.overlay.scene import SIZE, STAGE, Scene
from edge_app.reid.gallery.gallery import Sighting, Status
from edge_app.reid.result import Shown
from edge_app.reid.tracking.finder import Staged

CLEARANCE = 6  # pixels between a polyp and its box
TAG_HEIGHT = 30
BADGES = {"live": (0, 190, 140), "frozen": (86, 180, 233), "paused": WHITE, "no signal": AMBER, "fault": VERMILION}
WITHOUT_PICTURE = {
    "outside": "Not inside the body",
    "paused": "Paused",
    "waiting": "Waiting for the scope",
    "no signal": "No signal",
    "damaged": "Damaged frame",
    "preparing": "Getting ready",
    "maintenance": "Maintenance: no results",
    "fault": "Fault: no results",
}
DOUBT = "The scope was out. Same patient? Confirm, or end the procedure"


class Renderer:
    def __init__(self) -> None:
        self._memory, self._procedure = Memory(), 0
        self._cached: tuple[object, Image] | None = None

    def follow(self, scene: Scene) -> None:
        """Every scene, in order, whether it is drawn or not."""
        if scene.procedure != self._procedure:
            self._memory, self._procedure, self._cached = Memory(), scene.procedure, None
        self._memory.follow(scene.result)

    def draw(self, scene: Scene) -> Image:
        canvas = np.zeros((SIZE[1], SIZE[0], 3), np.uint8)
        memory, highlighted, above = self._memory, scene.result.highlighted, canvas[: int(STAGE.height)]
        card = card_for(memory, highlighted)
        key = scene.ended, scene.record, memory.changes, card, highlighted
        if not self._cached or self._cached[0] != key:
            self._cached = (
                key,
                draw_closing(memory, scene.record) if scene.ended else draw_panel(memory, card, highlighted),
            )
        above[:, -self._cached[1].shape[1] :] = self._cached[1]
        if scene.staged and not scene.ended:
            self._picture(canvas[STAGE.slices()], scene.staged, scene)
        elif not scene.ended:
            write(
                canvas[STAGE.slices()],
                WITHOUT_PICTURE.get(scene.state, ""),
                80,
                350,
                BADGES.get(scene.state, GREY),
                1.8,
            )
        self._status(canvas[int(STAGE.height) :], scene)
        return canvas

    def _picture(self, canvas: Image, staged: Staged, scene: Scene) -> None:
        rows, columns = staged.image.shape[:2]
        place = Box.from_size((STAGE.width - columns) // 2, (STAGE.height - rows) // 2, columns, rows)
        canvas[place.slices()] = staged.image
        if scene.result.redaction:
            scene.result.redaction.apply(canvas[place.slices()], staged.region)
        boxes = [shown._replace(box=shown.box.carried(staged.region, place)) for shown in self._memory.boxes()]
        # Put back last, so that not even a neighbour's box or number can cover a polyp.
        polyps = [(shown.box.slices(), canvas[shown.box.slices()].copy()) for shown in boxes]
        if (lost := self._memory.lost()) and lost.edge:
            _arrow(canvas, lost, lost.box.carried(staged.region, place), place)
        for shown in boxes:
            self._box(canvas, shown, [other.box for other in boxes], shown.sighting == scene.result.highlighted)
        for slices, pixels in polyps:
            canvas[slices] = pixels

    def _box(self, canvas: Image, shown: Shown, polyps: list[Box], highlighted: bool) -> None:
        box = Box(*np.add(shown.box, (-CLEARANCE, -CLEARANCE, CLEARANCE, CLEARANCE)).tolist())
        sighting = self._memory.gallery.sightings.get(shown.sighting)
        if sighting and self._memory.quiet(sighting):
            return outline(canvas, box, (110, 110, 110), 1)
        polyp = sighting.polyp if sighting else None
        outline(canvas, box, colour_of(polyp), (2 if polyp else 1) * (2 if highlighted else 1))
        if sighting:
            label = _label(sighting, self._memory.gallery.status(polyp))
            tag = _tag(box, text_width(label, 0.7) + 12, polyps)
            fill(canvas, tag, colour_of(polyp) if polyp else BLACK)
            write(canvas, label, tag.x0 + 6, tag.y1 - 8, BLACK if polyp else GREY, 0.7)

    def _status(self, line: Image, scene: Scene) -> None:
        state = "fault" if scene.faults else scene.state
        fill(line, Box(0, 4, 150, line.shape[0]), BADGES.get(state, GREY))
        write(line[:, :150], state.upper(), 10, 32, BLACK, 0.7)
        doubt = DOUBT if self._memory.gallery.doubts and not scene.ended else ""
        # A fault must not hide that the picture is frozen or gone, nor what a press did.
        parts = [scene.state.upper() if state != scene.state else "", scene.message, *scene.faults, doubt]
        write(line[:, :1090], "  |  ".join(filter(None, parts)), 164, 32, WHITE if scene.message else AMBER, 0.7)
        if not scene.ended and scene.state not in ("waiting", "preparing", "maintenance"):
            write(line, f"{scene.record}  {clock(self._memory.time)}", 1100, 32, GREY, 0.65)


def _label(sighting: Sighting, status: Status) -> str:
    possibly = f"possibly {sighting.possibly}" if sighting.possibly else ""
    if sighting.polyp is None:
        return possibly or "undecided"
    if sighting.match and status != "removed":
        said = f"was {sighting.match.joined}" if sighting.match.joined else "seen again"
    else:
        said = "new" if status == "seen" else status
    return ", ".join(filter(None, (f"{sighting.polyp} {said}", possibly)))


def _tag(box: Box, width: float, polyps: list[Box]) -> Box:
    """Above the box, else below or beside it: wherever most of it is free."""
    left, top = min(max(box.x0, 0), STAGE.width - width), max(box.y0, 0)
    corners = (left, box.y0 - TAG_HEIGHT), (left, box.y1), (box.x1, top), (box.x0 - width, top)
    tags = [Box.from_size(x, y, width, TAG_HEIGHT) for x, y in corners]
    return max(tags, key=lambda tag: round(tag.within(STAGE).area - sum(tag.within(polyp).area for polyp in polyps)))


def _arrow(canvas: Image, lost: Lost, box: Box, picture: Box) -> None:
    """At the edge where the polyp left, pointing after it."""
    x, y = np.clip(box.centre, np.add(picture[:2], 30), np.subtract(picture[2:], 30))
    tip, out = {
        "left": ((picture.x0, y), (-1, 0)),
        "right": ((picture.x1, y), (1, 0)),
        "top": ((x, picture.y0), (0, -1)),
        "bottom": ((x, picture.y1), (0, 1)),
    }[lost.edge or "left"]
    base, across = np.array(tip) - 30 * np.array(out), 24 * np.array(out[::-1])
    corners = np.array([tip, base + across, base - across]).astype(np.int32)
    cv2.fillConvexPoly(canvas, corners, colour_of(lost.sighting.polyp), cv2.LINE_AA)
