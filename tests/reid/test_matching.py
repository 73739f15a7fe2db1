"""Wide views, their geometry and the camera's motion, with the real networks on the phantom's frames."""

from itertools import combinations

import cv2
import numpy as np
import pytest

from edge_app.common.errors import DeviceError
from edge_app.frames.box import Box
from edge_app.frames.host import HostFrame
from edge_app.record.store import About, add_to_record, create_record, read_record
from edge_app.reid.gallery import candidates
from edge_app.reid.gallery.gallery import Gallery
from edge_app.reid.matching import compare
from edge_app.reid.matching.encoder import Encoder
from edge_app.reid.matching.geometry import align
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.scope.picture import picture_of_still
from edge_app.reid.scope.scope import Scope, ScopeSettings
from edge_app.reid.tracking.detector import Detection
from edge_app.reid.tracking.motion import motion_between
from edge_app.video.phantom import Phantom
from tests.reid.test_conditions import CONDITIONS
from tests.support import AGAIN, FIRST, OTHER, phantom


def wide_view(models, screen, box):
    frame = HostFrame([np.ascontiguousarray(screen)])
    return Encoder(models).wide_view(frame, picture_of_still(frame), box)()


def polyp(index):
    screen, boxes = phantom()[index]
    return screen, *boxes.values()


@pytest.mark.parametrize("degrees", [0, 37, 90, 180, 250])
def test_a_rolled_scope_still_puts_the_polyp_onto_the_polyp(models, degrees):
    screen, box = polyp(70)
    rolled = cv2.warpAffine(screen, cv2.getRotationMatrix2D(box.centre, degrees, 1), screen.shape[1::-1])
    found = align(wide_view(models, screen, box), wide_view(models, rolled, box))
    assert (found.onto > models.bundle.manifest.scores.same, found.elsewhere) == (True, 0)


def test_another_spot_on_the_same_wall_is_elsewhere_and_another_wall_is_nothing(models):
    screen, box = polyp(70)
    view, beside = (
        wide_view(models, screen, box),
        Box.around(box.centre[0] - box.width, box.centre[1], box.width, box.height),
    )
    neighbour, stranger = align(view, wide_view(models, screen, beside)), align(view, wide_view(models, *polyp(185)))
    assert (neighbour.onto, neighbour.elsewhere > 2 * models.bundle.manifest.scores.same) == (0, True)
    assert stranger.onto < models.bundle.manifest.scores.same


def test_ribbed_walls_that_are_alike_all_over_do_not_pass_for_one(models):
    views = [
        ((wall, number), wide_view(models, screen, box))
        for wall in (0, 20)
        for screen, boxes in Phantom(wall).frames(every=18)
        for number, box in boxes.items()
    ]
    supports = [align(a, b).onto for (one, a), (other, b) in combinations(views, 2) if one != other]
    assert len(supports) > 400
    assert max(supports) < models.bundle.manifest.scores.same


@pytest.mark.parametrize("instrument", ["steel", "blue sheath", "white sheath", "black sheath"])
def test_an_instruments_patches_are_left_out_and_the_polyp_still_matches(models, instrument):
    screen, box = polyp(300)
    clear, worked_on = (wide_view(models, image, box) for image in (screen, CONDITIONS[instrument](screen, box)))
    assert len(clear) - 50 < len(worked_on) < len(clear) - 5
    assert align(worked_on, wide_view(models, *polyp(70))).onto > models.bundle.manifest.scores.same


@pytest.mark.parametrize(("before", "after"), [(50, 53), (70, 74), (290, 294)])
def test_the_walls_motion_carries_a_polyps_box(before, after):
    (screen, box), (later, wanted) = polyp(before), polyp(after)
    frames = HostFrame([screen]), HostFrame([later])
    motion = motion_between(*(frame.thumbnail() for frame in frames), picture_of_still(frames[0]))
    assert motion.carry(box).iou(wanted) > max(0.93, box.iou(wanted))


@pytest.mark.parametrize("after", [phantom()[185][0], cv2.blur(phantom()[70][0], (99, 99))], ids=["a cut", "a red-out"])
def test_the_wall_cannot_be_followed_through(after):
    before = HostFrame([phantom()[70][0]])
    assert motion_between(before.thumbnail(), HostFrame([after]).thumbnail(), picture_of_still(before)) is None


def test_a_patch_network_that_gives_nan_is_a_fault_and_not_an_empty_view(models, monkeypatch):
    broken = {"descriptors": np.full((1, 16, 16, 128), np.nan), "tissue": np.full((1, 16, 16), np.nan)}
    monkeypatch.setattr(models.runners["patches"], "order", lambda _: lambda: broken)
    with pytest.raises(DeviceError, match="NaN"):
        wide_view(models, *polyp(70))


def visit(core, stretch, start):
    results = [
        core.step(HostFrame([screen], start + index / 60), [Detection(box, 1.0) for box in boxes.values()])
        for index, (screen, boxes) in enumerate(phantom()[120:122] + phantom()[slice(*stretch)])
    ]
    return [*results, core.tick(start + 1)]


def test_no_frame_does_more_than_its_share_of_the_alignments(models, monkeypatch):
    core, times = Pipeline(models, Scope(ScopeSettings())), []
    for number, stretch in enumerate([FIRST, OTHER, AGAIN, FIRST]):
        visit(core, stretch, 20 * number)
    monkeypatch.setattr(candidates, "ALIGNMENTS_A_SECOND", 120)
    monkeypatch.setattr(compare, "align", lambda a, b: times.append(core._time) or align(a, b))
    unseen = AGAIN[0] + 3, AGAIN[1] + 3  # the alignments of views that it has seen before are remembered
    assert visit(core, unseen, 100)[-2].shown[0].polyp == 1
    _, counts = np.unique([time for time in times if time >= 100], return_counts=True)
    assert (counts.max(), len(counts) > 1) == (2, True)


def test_a_procedure_resumed_from_its_record_matches_as_it_would_have(models, tmp_path):
    core = Pipeline(models, Scope(ScopeSettings()))
    events = [e for n, stretch in enumerate([FIRST, OTHER]) for r in visit(core, stretch, 20 * n) for e in r.events]
    create_record(path := tmp_path / "record.sqlite", about := About(bundle="", backend=""))
    add_to_record(path, about, events)
    galleries = Gallery(events), Gallery(read_record(path, to_resume=True).events)
    live, resumed = (
        [
            event
            for result in visit(Pipeline(models, Scope(ScopeSettings()), gallery=gallery), AGAIN, 60)
            for event in result.events
        ]
        for gallery in galleries
    )
    assert live == resumed
    assert [event.reason for event in resumed if event.kind == "matched"] == ["the vessels beside it match"]
