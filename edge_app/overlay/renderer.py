"""The one renderer: the scope picture with its boxes, the panel beside it and the banner and the status line below."""

import cv2
import numpy as np

from edge_app.common.palette import colour_of
from edge_app.frames.box import Box
from edge_app.frames.frame import Image
from edge_app.overlay.banner import Notice, notices
from edge_app.overlay.card import card_for
from edge_app.overlay.closing import draw_closing, page_at
from edge_app.overlay.drawing import AMBER, BLACK, GREY, VERMILION, WHITE, fill, outline, text_width, write
from edge_app.overlay.memory import Lost, Memory
from edge_app.overlay.panel import draw_panel
from edge_app.overlay.scene import SIZE, STANDARD, Layout, Scene
from edge_app.reid.gallery.gallery import Sighting, Status
from edge_app.reid.result import Shown
from edge_app.reid.tracking.finder import ViewportImage

CLEARANCE = 6  # pixels between a polyp and its box
TAG_HEIGHT = 40  # at a scale of 1
BADGES = {"live": (0, 190, 140), "frozen": (86, 180, 233), "paused": WHITE, "no signal": AMBER, "fault": VERMILION}
WITHOUT_PICTURE = {
    "live": "Too unclear to be stored",
    "outside": "Not inside the body",
    "paused": "Paused",
    "waiting": "Waiting for the scope",
    "no signal": "No signal",
    "damaged": "Damaged frame",
    "preparing": "Getting ready",
    "maintenance": "Maintenance: no results",
    "fault": "Fault: no results",
}


class Renderer:
    def __init__(self, layout: Layout = STANDARD) -> None:
        self._layout = layout
        self._memory, self._procedure = Memory(), 0
        self._cached: tuple[object, Image] | None = None

    def follow(self, scene: Scene) -> None:
        """Takes in a scene's events. It has to be given every scene, in order, whether that is drawn or not."""
        if scene.procedure != self._procedure:
            self._memory, self._procedure, self._cached = Memory(), scene.procedure, None
        self._memory.follow(scene.result)

    def draw(self, scene: Scene) -> Image:
        canvas, layout = np.zeros((SIZE[1], SIZE[0], 3), np.uint8), self._layout
        to_read = notices(self._memory, scene)
        rows, left = layout.picture.slices()[0], 0 if scene.ended else int(layout.panel.x0)
        canvas[rows, left:] = self._panel_or_summary(scene)
        if scene.viewport_image and not scene.ended:
            self._picture(canvas[layout.picture.slices()], scene.viewport_image, scene)
        elif not scene.ended:
            _instead_of_the_picture(canvas[layout.picture.slices()], scene, to_read)
        if to_read:
            banner = canvas[layout.banner.slices()]
            fill(banner, Box(0, 0, *SIZE), to_read[-1].colour)
            text = "   |   ".join(notice.text for notice in to_read)
            write(banner, text, 10, 0.78 * len(banner), BLACK, 1.15 * layout.text_scale)
        self._status(canvas[layout.status.slices()], scene)
        return canvas

    def _panel_or_summary(self, scene: Scene) -> Image:
        """Returns the side panel, or the summary after the end. It is drawn again only when it changes."""
        memory, highlighted = self._memory, scene.result.highlighted
        card = card_for(memory, scene.result)
        page = page_at(scene) if scene.ended else None
        key = page, scene.record, scene.handover, memory.changes, card, highlighted
        if not self._cached or self._cached[0] != key:
            if scene.ended:
                self._cached = key, draw_closing(memory, self._layout, scene, card if scene.result.chosen else None)
            else:
                self._cached = key, draw_panel(memory, self._layout, card, scene.handover, highlighted)
        return self._cached[1]

    def _picture(self, canvas: Image, viewport_image: ViewportImage, scene: Scene) -> None:
        rows, columns = viewport_image.image.shape[:2]
        place = Box.from_size((canvas.shape[1] - columns) // 2, (canvas.shape[0] - rows) // 2, columns, rows)
        canvas[place.slices()] = viewport_image.image
        boxes = [shown._replace(box=shown.box.carried(viewport_image.region, place)) for shown in self._memory.boxes()]
        # Put back last, so that not even a neighbour's box or number can cover a polyp.
        polyps = [(shown.box.slices(), canvas[shown.box.slices()].copy()) for shown in boxes]
        if (lost := self._memory.lost(scene.result.highlighted)) and lost.edge:
            _arrow(canvas, lost, lost.box.carried(viewport_image.region, place), place)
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
        thickness = 2 if polyp else 1
        outline(canvas, box, colour_of(polyp), 2 * thickness if highlighted else thickness)
        if sighting:
            label = _label(sighting, self._memory.gallery.status(polyp))
            scale = 0.9 * self._layout.text_scale
            tag = _tag(box, (text_width(label, scale) + 12, TAG_HEIGHT * scale), polyps, self._layout.picture)
            fill(canvas, tag, colour_of(polyp) if polyp else BLACK)
            write(canvas, label, tag.x0 + 6, tag.y1 - 10 * scale, BLACK if polyp else WHITE, scale)

    def _status(self, line: Image, scene: Scene) -> None:
        state, text_scale = "fault" if scene.faults else scene.state, self._layout.text_scale
        badge, baseline = round(150 * text_scale), 32 * text_scale
        fill(line, Box(0, 4, badge, line.shape[0]), BADGES.get(state, GREY))
        write(line[:, :badge], state.upper(), 10, baseline, BLACK, 0.7 * text_scale)
        # A fault must not hide that the picture is frozen or gone, nor what a press did.
        parts = [scene.state.upper() if state != scene.state else "", scene.message, *scene.faults]
        text = "  |  ".join(filter(None, parts))
        write(line[:, :1090], text, badge + 14, baseline, WHITE if scene.message else AMBER, 0.8 * text_scale)
        if not scene.ended and scene.state not in ("waiting", "preparing", "maintenance"):
            write(line, f"{scene.record}  {self._memory.clock(self._memory.time)}", 1100, baseline, GREY, 0.65)


def _instead_of_the_picture(canvas: Image, scene: Scene, to_read: list[Notice]) -> None:
    write(canvas, WITHOUT_PICTURE.get(scene.state, ""), 40, 200, BADGES.get(scene.state, GREY), 1.8)
    for place, notice in enumerate(to_read):
        write(canvas, notice.text, 40, 300 + 75 * place, notice.colour, 1.6)


def _label(sighting: Sighting, status: Status) -> str:
    possibly = f"possibly {sighting.possibly}" if sighting.possibly else ""
    if sighting.polyp is None:
        return possibly or "undecided"
    if sighting.match and status != "removed":
        said = f"was {sighting.match.joined}" if sighting.match.joined else "seen again"
    else:
        said = "new" if status == "seen" else status
    return ", ".join(filter(None, (f"{sighting.polyp} {said}", possibly)))


def _tag(box: Box, size: tuple[float, float], polyps: list[Box], viewport: Box) -> Box:
    """Returns the place for a box's label: above the box, else below or beside it: wherever most of it is free."""
    width, height = size
    left, top = min(max(box.x0, 0), viewport.width - width), max(box.y0, 0)
    corners = (left, box.y0 - height), (left, box.y1), (box.x1, top), (box.x0 - width, top)
    tags = [Box.from_size(x, y, width, height) for x, y in corners]
    return max(tags, key=lambda tag: round(tag.within(viewport).area - sum(tag.within(polyp).area for polyp in polyps)))


def _arrow(canvas: Image, lost: Lost, box: Box, picture: Box) -> None:
    """Draws an arrow at the edge where the polyp left, pointing after it."""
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
