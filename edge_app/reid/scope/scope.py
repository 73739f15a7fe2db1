"""Follows the scope picture through a video: where it is, whether it moves, and what of it may be stored."""

import math

import cv2
import numpy as np
from pydantic import field_validator

from edge_app.common.errors import InputError
from edge_app.common.settings import Settings
from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, Image
from edge_app.reid.scope.picture import LEAST_AREA, LETTER, Picture, outline, tissue
from edge_app.reid.scope.redaction import STROKE, Redaction, strongest_channel, thin_strokes

SURVEY_SECONDS = 0.1
FROZEN_SECONDS = 0.5
GOES_INSIDE, STAYS_INSIDE = 0.7, 0.5  # apart, so that a doubtful picture does not flicker
NOISE, REDRAWN = 3, 20  # grey levels: what compression alone changes, and what a new layout does
# Shares of the picture that change: with the scope held still, and with it moving.
ALIVE, MOVING = 0.01, 0.2
# Counted in surveys of a moving picture, so that a dark or frozen one forgets nothing.
FIXED_AFTER, STORED_FOR, HELD_FOR, NEVER = 5, 6, 50, 255
FIXED_MEMORY = 3 * FIXED_AFTER  # a key frame's noise, or a clock's tick, does not make a panel part of the picture
MOVED = 0.03  # of the screen
TEXT_AFTER, TEXT_MEMORY = 3, 10  # surveys


class ScopeSettings(Settings):
    picture: Box | None = None  # left, top, right and bottom in the frame's pixels; found by itself if left out

    @field_validator("picture")
    @classmethod
    def _not_empty(cls, box: Box | None) -> Box | None:
        if box and min(box.width, box.height) < 32:
            raise ValueError("give left, top, right and bottom, at least 32 pixels apart")
        return box


class Scope:
    def __init__(self, settings: ScopeSettings) -> None:
        self.picture: Picture | None = None  # steady, for the networks
        self.redaction: Redaction | None = None  # tight, for whatever is stored
        self.frozen = self.inside = False
        self.last_inside = self._surveyed = self._alive = -math.inf
        self.inside_thumbnail: Image | None = None
        self.previous: tuple[float, Image] | None = None  # the survey before, if the latest frame was surveyed
        self._pinned = settings.picture
        self.size = (0, 0)
        self.thumbnail: Image = np.zeros((0, 0, 3), np.uint8)  # of the latest survey

    def watch(self, frame: Frame) -> None:
        self.previous = None
        if frame.size != self.size:
            self._start(frame)
        elif frame.time - self._surveyed >= SURVEY_SECONDS - 1e-3:
            self.previous = self._surveyed, self.thumbnail
            self._survey(frame, frame.thumbnail())
        self.frozen = frame.time - self._alive >= FROZEN_SECONDS

    def judge(self, chance_inside: float, time: float) -> None:
        self.inside = chance_inside >= (STAYS_INSIDE if self.inside else GOES_INSIDE)
        if not self.inside:
            self.inside_thumbnail = None
            return
        self.last_inside = time
        if time == self._surveyed:
            self.inside_thumbnail = self.thumbnail

    def move_clock(self, seconds: float) -> None:
        """For a new procedure, whose time starts again. What is known of the screen still holds."""
        self._surveyed, self._alive = self._surveyed + seconds, self._alive + seconds
        self.last_inside += seconds

    def _start(self, frame: Frame) -> None:
        if self._pinned and self._pinned.within(Box(0, 0, *frame.size)) != self._pinned:
            width, height = frame.size
            raise InputError(
                f"The setting scope.picture lies outside the {width}x{height} frame. Correct or remove it."
            )
        self.size, self._alive = frame.size, frame.time
        self.picture = self.redaction = self.inside_thumbnail = None
        self.inside = False
        self._before = thumbnail = frame.thumbnail()
        self._fixed: Image = np.zeros(thumbnail.shape[:2], np.uint8)
        self._unseen = np.full_like(self._fixed, NEVER)
        # Until the picture has moved, any stroke may be text.
        self._strokes = np.full_like(self._fixed, TEXT_AFTER)
        self._survey(frame, thumbnail)

    def _survey(self, frame: Frame, thumbnail: Image) -> None:
        self._surveyed, self.thumbnail = frame.time, thumbnail
        difference = strongest_channel(cv2.absdiff(thumbnail, self._before))
        changed = difference > NOISE
        self._fixed *= cv2.morphologyEx((difference > REDRAWN).view(np.uint8), cv2.MORPH_OPEN, LETTER) == 0
        share = _share(changed, self.picture.mask > 0) if self.picture else _share(changed)
        if share >= ALIVE:  # else the reference stays, so that a slow drift adds up
            self._before, self._alive = thumbnail, frame.time
        # Sums and products throughout: indexing by a mask takes twenty times as long.
        strokes = thin_strokes(thumbnail)
        self._strokes += strokes & (self._strokes < TEXT_MEMORY)
        self._strokes -= ~strokes & (self._strokes > 0)
        steady, tight = self._outlines(thumbnail, changed, share)
        if steady is not None:
            self.picture = Picture.of_mask(steady, frame.size, frame.aspect)
        if tight is not None and self.picture:
            text = cv2.dilate((self._strokes >= TEXT_AFTER).view(np.uint8) * np.uint8(255), STROKE)
            stored = Picture.of_mask(tight & self.picture.mask, frame.size, self.picture.aspect)
            self.redaction = Redaction(self.picture.box, stored, text)

    def _outlines(self, thumbnail: Image, changed: Image, share: float) -> tuple[Image | None, Image | None]:
        if self._pinned:
            mask = np.zeros_like(self._fixed)
            mask[self._pinned.carried(Box(0, 0, *self.size), Box(0, 0, mask.shape[1], mask.shape[0])).slices()] = 255
            return mask, mask
        lit = tissue(thumbnail) > 0
        self._fixed -= np.minimum(self._fixed, changed * np.uint8(FIXED_AFTER))
        if _share(lit) > LEAST_AREA:
            if _share(changed, lit) >= MOVING:
                self._fixed += (self._fixed < FIXED_MEMORY) & ~changed
            if share >= ALIVE:
                self._unseen += self._unseen < NEVER
        # An inset or a panel can have the colour of tissue, but it does not move with the scope.
        fixed = _beyond_movement(self._fixed >= FIXED_AFTER, lit)
        if self._has_moved(lit & ~fixed):
            self._unseen.fill(NEVER)
        self._unseen = self._unseen * ~lit + (lit & fixed) * np.uint8(NEVER)
        steady, tight = (
            outline(cv2.morphologyEx((self._unseen < age).view(np.uint8), cv2.MORPH_OPEN, LETTER))
            for age in (HELD_FOR, STORED_FOR)
        )
        return steady, tight

    def _has_moved(self, lit: Image) -> bool:
        """A new layout: the picture's old place may show the patient's name from now on."""
        if self.picture is None or not (lit & (self.picture.mask == 0)).any():
            return False
        if (now := outline(lit.view(np.uint8))) is None:
            return False
        box = Picture.of_mask(now, self.size).box
        return box.area - box.within(self.picture.box).area > MOVED * self.picture.screen.area


def _share(marked: Image, among: Image | None = None) -> float:
    if among is None:
        return float(np.count_nonzero(marked) / marked.size)
    return float(np.count_nonzero(marked & among) / np.count_nonzero(among))


def _beyond_movement(fixed: Image, lit: Image) -> Image:
    """Smooth mucosa hardly changes either, but it lies between vessels and folds that do."""
    if not (fixed & lit).any():
        return fixed
    moving = cv2.blur((lit & ~fixed).view(np.uint8) * np.uint8(255), LETTER.shape) > 255 * MOVING
    contours, _ = cv2.findContours((moving & lit & ~fixed).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    around = np.zeros(fixed.shape, np.uint8)
    if contours:
        cv2.fillConvexPoly(around, cv2.convexHull(np.concatenate(contours)), (1,))
    return fixed & (around == 0)
