"""What is stored of screens that the tissue network was not trained on, and what real clips make of the question."""

import shutil
from itertools import cycle, islice

import numpy as np
import pytest

from calibration.privacy import legible, privacy_figures, screens
from edge_app.frames.box import Box
from edge_app.frames.host import HostFrame
from edge_app.reid.scope.absence import DOUBT_SECONDS, Absence
from edge_app.reid.scope.scope import Scope, ScopeSettings
from edge_app.reid.scope.tissue import find_tissue
from tests.support import ROOT, read_json, read_video

RATE = 7  # of the clips
needs_ocr = pytest.mark.skipif(
    not shutil.which("tesseract"), reason="needs tesseract, and the fonts that .ci/run names"
)


@needs_ocr
def test_unredacted_most_of_the_words_can_be_read(shared):
    # Of 30. Otherwise the next test would pass because the OCR is blind.
    assert sum(legible(screen.image, screen.lines) for screen in islice(screens(shared), 10)) > 20


@needs_ocr
def test_no_lettering_inset_skin_or_room_is_stored_beyond_the_record(models, shared):
    found, recorded = privacy_figures(models, shared), read_json(ROOT / "calibration/accuracy.json")["privacy"]
    # One more of each is allowed, because another processor rounds INT8 a little differently.
    for leak in ("words_legible", "insets_showing", "outside_stored"):
        assert found[leak] <= recorded[leak] + 1, leak
    assert found["tissue_kept"] >= recorded["tissue_kept"] - 0.01


def test_no_real_clip_raises_the_question_even_with_its_worst_second_looped_for_20_s(models, shared):
    for video in sorted(shared.glob("data/colon/dev/sequences/*/video.mp4")):
        images = list(read_video(video))
        whole = Box(0, 0, *images[0].shape[1::-1])
        seen = [(image, find_tissue(models.runners["tissue"], HostFrame([image]), whole)) for image in images]
        worst = int(np.convolve([tissue().mucosa for _, tissue in seen], np.ones(RATE), "valid").argmin())
        looped = [*seen[:worst], *islice(cycle(seen[worst : worst + RATE]), 20 * RATE), *seen[worst:]]
        scope, absence = Scope(ScopeSettings()), Absence()
        for number, (image, tissue) in enumerate(looped):
            scope.watch(HostFrame([image], number / RATE), tissue)
            absence.update(number / RATE, scope.inside and not scope.frozen, scope.on_mucosa)
            assert absence.seconds < DOUBT_SECONDS, video.parent.name
