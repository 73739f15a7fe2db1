"""Follows the scope picture through a video: where it is, whether it moves, and whether it is inside a patient."""

import math
from dataclasses import replace

import cv2
import numpy as np
from pydantic import field_validator

from edge_app.common.errors import InputError
from edge_app.common.settings import Settings
from edge_app.frames.box import Box
from edge_app.frames.frame import Frame, Image, Later
from edge_app.reid.scope.picture import Picture, outline
from edge_app.reid.scope.tissue import Tissue

SURVEY_SECONDS = 0.1
# The tissue network is the costliest step, and a screen's layout seldom changes. So while it sees mucosa, its answer
# stands for this long. No stored image rests on that: each gets its own frame's mask.
TISSUE_SECONDS = 0.28
FROZEN_SECONDS = 0.5
# The scope counts as inside for so long after mucosa was positively seen, through a red-out or a wash, and for so long
# after the last picture that could be a body's inside at all.
MUCOSA_SECONDS, UNSURE_SECONDS = 5.0, 0.35
NOISE = 3  # grey levels that compression alone changes
ALIVE = 0.01  # the share of the picture that changes even with the scope held still
HELD_FOR, NEVER = 25, 255  # masks for which a pixel stays in the picture, so that a dark rim does not shrink it
MOVED = 0.03  # the share of the screen by which the picture has to grow for that to be a new layout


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
        self.picture: Picture | None = None  # steady, for the networks. What is stored goes by each frame's own mask
        self.frozen = self.inside = False
        self.size = (0, 0)
        self.thumbnail: Image = np.zeros((0, 0, 3), np.uint8)  # of the latest survey
        self.tissue: Tissue | None = None  # of the latest survey that asked for it
        self.masked_thumbnail = self.thumbnail  # of that survey
        self.previous: tuple[float, Image] | None = None  # the survey before, if the latest frame was surveyed
        self._pinned = settings.picture
        self._surveyed = self._masked = self._alive = self._last_inside = self._last_mucosa = -math.inf
        self._unchanged = self.thumbnail  # the last one that differed from the one before it
        self._unseen: Image = np.zeros((0, 0), np.uint8)  # for each pixel, the masks since it was in the picture
        self._clear = self._unseen  # the tissue's mask, at the thumbnail's size

    @property
    def on_mucosa(self) -> bool:
        return self.inside and self.tissue is not None and self.tissue.mucosa

    def uncovered(self) -> Picture | None:
        """Returns the picture, less the lettering and insets that lie over it."""
        return self.picture and replace(self.picture, mask=self.picture.mask & self._clear)

    def region(self, frame: Frame) -> Box:
        """Returns the part of the frame in which tissue is sought."""
        screen = Box(0, 0, *frame.size)
        if self._pinned and self._pinned.within(screen) != self._pinned:
            width, height = frame.size
            raise InputError(
                f"The setting scope.picture lies outside the {width}x{height} frame. Correct or remove it."
            )
        return self._pinned or screen

    def surveys(self, frame: Frame) -> bool:
        """Returns whether this frame is one of the ten or so a second that are looked at in full."""
        due = frame.time - self._surveyed >= SURVEY_SECONDS - 1e-3
        return due or frame.size != self.size or self.tissue is None

    def needs_tissue(self, frame: Frame) -> bool:
        """Returns whether `watch` will ask for this frame's tissue."""
        stands = self.on_mucosa and frame.size == self.size and frame.time - self._masked < TISSUE_SECONDS
        return self.surveys(frame) and not stands

    def expire_tissue(self) -> None:
        """Makes the next survey ask for its own tissue."""
        self._masked = -math.inf

    def watch(self, frame: Frame, tissue: Later[Tissue]) -> None:
        self.previous = None
        if self.surveys(frame):
            needed = self.needs_tissue(frame)
            if frame.size == self.size:
                self.previous = self._surveyed, self.thumbnail
            else:
                self._start(frame)
            self._surveyed, self.thumbnail = frame.time, frame.thumbnail()
            if needed:
                self._take_tissue(frame, tissue())
            self._note_life(frame.time)
        self.frozen = frame.time - self._alive >= FROZEN_SECONDS
        self.inside = (
            self.picture is not None
            and frame.time - self._last_mucosa <= MUCOSA_SECONDS
            and frame.time - self._last_inside <= UNSURE_SECONDS
        )

    def lose(self) -> None:
        """Forgets the latest survey. No frame has come, so nothing that was seen is current."""
        self.inside, self.tissue = False, None

    def move_clock(self, seconds: float) -> None:
        """Shifts its times for another procedure, which has its own clock. What is known of the screen still holds."""
        self._surveyed += seconds
        self._masked += seconds
        self._alive += seconds
        self._last_inside += seconds
        self._last_mucosa += seconds

    def _start(self, frame: Frame) -> None:
        self.size, self._alive, self.picture = frame.size, frame.time, None
        self._unchanged = frame.thumbnail()
        self._unseen = np.full(self._unchanged.shape[:2], NEVER, np.uint8)

    def _take_tissue(self, frame: Frame, tissue: Tissue) -> None:
        self._masked, self.masked_thumbnail, self.tissue = frame.time, self.thumbnail, tissue
        screen, size = Box(0, 0, *frame.size), (self.thumbnail.shape[1], self.thumbnail.shape[0])
        self._clear = tissue.clear(screen, size)
        # Outside the body the lamp may be off, so such a frame is asked where the picture is only for want of better.
        if tissue.inside or self._last_mucosa == -math.inf:
            self._place_picture(frame, outline(tissue.picture(screen, size)))

    def _note_life(self, time: float) -> None:
        """Notes whether the survey shows a body's inside, its mucosa, and a picture that moves."""
        if self.tissue and self.tissue.inside:
            self._last_inside = time
        if self.tissue and self.tissue.mucosa:
            self._last_mucosa = time
        changed = cv2.inRange(cv2.absdiff(self.thumbnail, self._unchanged), (0, 0, 0), (NOISE,) * 3) == 0
        # Only tissue counts: a clock or an inset that goes on moving must not bring a frozen picture to life.
        # The reference stays while too little changes, so that a slow drift adds up.
        if np.count_nonzero(changed & self._clear) >= max(ALIVE * np.count_nonzero(self._clear), 1):
            self._unchanged, self._alive = self.thumbnail, time

    def _place_picture(self, frame: Frame, found: Image | None) -> None:
        if found is None:
            return
        if self.picture and np.count_nonzero(found > self.picture.mask) > MOVED * found.size:
            self._unseen.fill(NEVER)
        # Sums and products, because indexing by a mask takes twenty times as long.
        self._unseen = (self._unseen + (self._unseen < NEVER)) * (found == 0)
        held = outline((self._unseen < HELD_FOR).view(np.uint8))
        if held is not None and not (self.picture and np.array_equal(held, self.picture.mask)):
            self.picture = Picture.of_mask(held, frame.size, frame.aspect)
