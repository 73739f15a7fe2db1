import json
import tracemalloc

import cv2
import numpy as np
import pytest

from edge_app.frames.box import Box
from edge_app.reid.matching.compare import Evidence
from edge_app.reid.matching.geometry import Alignment
from edge_app.training.data.batches import Subject, Subjects, stretches
from edge_app.training.data.scenes import scene
from edge_app.training.data.segments import BoxedStill, Segment, held_out, read_segments
from edge_app.training.data.stills import Still, jpeg_of
from edge_app.training.data.wide_views import example
from edge_app.training.thresholds import ThresholdRecipe, set_thresholds

STILL = Still(jpeg_of(np.full((200, 260, 3), (180, 90, 70), np.uint8)), [Box(70, 50, 131, 111)])


def segment(procedure, name, polyp=None, beside=(), times=(0,)):
    return Segment(procedure, name, polyp, beside, [BoxedStill(STILL, STILL.boxes[0], time) for time in times])


def test_positives_are_stretches_that_lie_apart():
    rng, subject = np.random.default_rng(0), Subject(segment("a", "1", times=np.arange(16) * 0.2))
    gaps = [second[0].time - first[-1].time for first, second in (stretches(subject, rng) for _ in range(50))]
    assert min(gaps) >= 0.6 - 1e-6  # a fifth of its 3 s


def test_a_decoy_lies_beside_the_polyp():
    rng = np.random.default_rng(0)
    decoys = [stretches(Subject(segment("a", "1"), decoy=True), rng)[0][0].box for _ in range(50)]
    assert max(box.iou(STILL.boxes[0]) for box in decoys) < 0.1


def test_a_batch_holds_rivals_from_the_procedure_but_never_one_polyp_twice():
    ours = [
        segment("a", "first", 1, ("companion",)),
        segment("a", "companion", None, ("first",)),
        segment("a", "return", 1),
        segment("a", "other", 2),
        segment("a", "undecided"),
    ]
    subjects, rng = Subjects(ours + [segment(str(n), "1") for n in range(20)], decoys=0), np.random.default_rng(0)
    batches = ({s.segment.name for s in subjects.draw(30, rng) if s.segment.procedure == "a"} for _ in range(100))
    assert set(map(frozenset, batches)) == {
        frozenset(names) for names in (["first", "companion"], ["first", "other"], ["return", "other"], ["undecided"])
    }


def test_images_that_share_a_polyp_or_a_procedure_are_held_out_together(tmp_path):
    rows = [({}, ["x", None]), ({}, ["x"]), ({"procedure": 7}, [1]), ({"procedure": 7}, [2]), ({"procedure": 8}, [1])]
    coco = {"images": [], "annotations": []}
    for id, (more, polyps) in enumerate(rows):
        cv2.imwrite(str(tmp_path / f"{id}.png"), np.full((90, 120, 3), (70, 90, 150 + id), np.uint8))
        coco["images"].append({"id": id, "file_name": f"{id}.png", **more})
        coco["annotations"] += [
            {"image_id": id, "bbox": [10 + 50 * n, 10, 30, 30], "polyp": p} for n, p in enumerate(polyps)
        ]
    (tmp_path / "boxes.json").write_text(json.dumps(coco))
    x, beside_x, one, two, elsewhere = found = read_segments([tmp_path / "boxes.json"] * 2)
    assert [len(segment.shots()) for segment in found] == [2, 1, 1, 1, 1]
    assert x.procedure == beside_x.procedure != one.procedure == two.procedure != elsewhere.procedure != x.procedure
    assert x.differs_from(beside_x) and one.differs_from(two)
    assert len(held_out((segment.procedure for segment in found), 0.3)) == 1


def test_a_mined_segments_views_are_not_held_in_memory(tmp_path):
    views = [{"time": n / 5, "boxes": [[1, 2, 30, 40]]} for n in range(16)]
    for number in range(1000):
        (folder := tmp_path / f"{number // 10}/{number}").mkdir(parents=True)
        (folder / "segment.json").write_text(json.dumps({"polyp": number, "beside": [], "views": views}))
    tracemalloc.start()
    subjects = Subjects(read_segments([tmp_path]), 0.5)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held / len(subjects.segments) < 1000  # bytes: a segment's 16 views would take several times that


def test_boxes_follow_their_polyp_through_augmentation():
    image = np.full((200, 260, 3), (0, 60, 0), np.uint8)
    cv2.circle(image, (100, 80), 30, (255, 60, 0), -1)
    rng, overlaps = np.random.default_rng(0), []
    for _ in range(40):
        posed, boxes = scene([Still(jpeg_of(image), STILL.boxes)], (288, 224), rng, mosaics=0)
        red = Box.from_size(*cv2.boundingRect((posed[..., 0] > posed[..., 1] + 30.0).view(np.uint8)))
        overlaps += [box.iou(red) for box in boxes]
    assert np.quantile(overlaps, 0.1) > 0.8  # a turned circle's box is only off by the blur at its rim


def evidence(scores):
    return [Evidence(score, 1 / score, score, 1, 1, Alignment(onto=score)) for score in scores]


@pytest.mark.parametrize(
    ("scores", "together", "same"),
    [
        # From the top 5%, which start at 950.05 and exceed that by 25.45 on average: 950.05 + 25.45 ln 5.
        pytest.param(range(1, 1001), [], 991.010, id="where the tail would leave 1%"),
        pytest.param([1] * 980 + [50] * 20, [], 50.001, id="above a cluster that the tail does not foresee"),
        pytest.param(range(1, 1001), [2000, 5], 2000.001, id="none of a few that were seen together"),
        pytest.param(range(1, 1001), [3000, 2000, *[5] * 28], 2000.001, id="1 of 30 of those"),
    ],
)
def test_thresholds_worked_out_by_hand(scores, together, same):
    recipe = ThresholdRecipe(false_same=0.01, together=4, undecided=0.5)
    _, found = set_thresholds(evidence(scores), evidence(together), recipe)
    assert (found.same, found.new) == (same, np.median(scores))


def test_a_lessons_patches_lie_where_it_says_and_clutter_is_no_tissue():
    rng = np.random.default_rng(0)
    image = np.full((352, 440, 3), 150, np.uint8)
    image[..., 1] = cv2.resize(rng.integers(20, 220, (8, 10), np.uint8), (440, 352), interpolation=cv2.INTER_CUBIC)
    agreement, tissue = [], []
    for _ in range(30):
        clean, views, places, shown = example(Still(jpeg_of(image), []), 256, rng)
        known = shown[0] & (abs(places[0]) < 0.95).all(-1)
        taught = cv2.remap(clean[..., 1], (places[0] + 1) * len(clean) / 2, None, cv2.INTER_LINEAR)
        seen = cv2.resize(views[0][..., 1], known.shape, interpolation=cv2.INTER_AREA)
        if known.any():  # a blurred look has no tissue
            agreement.append(np.corrcoef(taught[known], seen[known])[0, 1])
        tissue.append(shown.mean())
    assert np.median(agreement) > 0.85  # light and blur differ; places that are a patch off hardly correlate
    assert 0.6 < np.mean(tissue) < 0.95  # mostly tissue, with enough clutter to learn from
