"""A short procedure on the phantom, and what a run has to make of it however it was recorded."""

from collections import defaultdict

from edge_app.frames.box import Box
from edge_app.procedure.run import Run
from edge_app.reid.scope.scope import ScopeSettings
from tests.support import AGAIN, FIRST, OTHER, WALL, phantom, read_tracks

SCREEN = Box(0, 0, 640, 360)


def visits():
    """Each frame's screen and boxes: polyp 1, polyp 2, and polyp 1 again."""
    return [scene for start, stop in (WALL, FIRST, WALL, OTHER, WALL, AGAIN) for scene in phantom()[start:stop]]


def run(models, recording, out):
    out.mkdir()
    return Run(recording, out).through(models, ScopeSettings(), lambda _: None)


def assert_the_clean_files_polyps(summary, out, truth):
    """`truth` has each frame's boxes by number."""
    assert [(polyp["id"], len(polyp["sightings"])) for polyp in summary["polyps"]] == [(1, 2), (2, 1)]
    assert not summary["undecided"]
    shown = defaultdict(list)
    for frame, number, *place in (row[:6] for row in read_tracks(out)):
        shown[frame].append((number, Box.from_size(*place)))
    found = [
        any(number in (polyp, -1) and box.iou(true) > 0.5 for number, box in shown[frame])
        for frame, boxes in enumerate(truth, 1)
        for polyp, true in boxes.items()
    ]
    assert sum(found) > 0.9 * len(found)
