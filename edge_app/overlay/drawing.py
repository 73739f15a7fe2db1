"""Text and flat colour on a canvas."""

import cv2

from edge_app.frames.box import Box
from edge_app.frames.frame import Image

Colour = tuple[int, int, int]
BLACK, GREY, WHITE, AMBER, VERMILION = (0, 0, 0), (170, 170, 170), (240, 240, 240), (255, 200, 60), (213, 70, 0)
FONT = cv2.FONT_HERSHEY_SIMPLEX


def text_width(text: str, scale: float) -> int:
    return cv2.getTextSize(text, FONT, scale, 2)[0][0]


def write(canvas: Image, text: str, x: float, y: float, colour: Colour, scale: float) -> None:
    """Writes text from `x` on the baseline `y`, shrunk if it would run off the canvas."""
    if text:
        scale *= min(1.0, (canvas.shape[1] - x - 4) / max(text_width(text, scale), 1))
        cv2.putText(canvas, text, (round(x), round(y)), FONT, scale, colour, 2 if scale >= 0.7 else 1, cv2.LINE_AA)


def outline(canvas: Image, box: Box, colour: Colour, thickness: int) -> None:
    cv2.rectangle(canvas, (round(box.x0), round(box.y0)), (round(box.x1), round(box.y1)), colour, thickness)


def fill(canvas: Image, box: Box, colour: Colour) -> None:
    outline(canvas, box, colour, cv2.FILLED)
