"""Nothing from outside the scope picture, or from outside the body, may reach the disk."""

import cv2
import numpy as np

from edge_app.frames.box import Box
from edge_app.frames.host import read_image
from edge_app.overlay.scene import STANDARD
from edge_app.record.store import read_record
from tests.support import mot_text, phantom, polyp_reid, read_json, read_video, screens, write_video


def stored_views(out):
    views = read_record(out / "record.sqlite").views.values()
    return [cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)[..., ::-1] for jpeg in views]


def run_with_boxes(folder, images, boxes):
    (folder / "boxes.txt").write_text(mot_text(boxes))
    video = write_video(folder / "Jane Doe.mp4", images)
    polyp_reid("run", video, "--boxes", folder / "boxes.txt", "--video", "--out", out := folder / "out")
    return out


def test_no_pixel_of_the_panel_is_stored_even_where_a_view_reaches_over_it(tmp_path):
    images = screens(30, 90)
    for image in images:
        image[:, :190] = (0, 0, 255)
    out = run_with_boxes(tmp_path, images, [{1: Box(192, 100, 340, 250)}] * 60)
    pictures = [*stored_views(out), *(frame[STANDARD.picture.slices()] for frame in read_video(out / "annotated.mp4"))]
    assert len(pictures) > 60  # the video's 60 frames, and some views
    assert not any(((image[..., 2] > 150) & (image[..., :2].max(2) < 40)).any() for image in pictures)


def test_no_result_names_the_file_or_is_open_to_others(tmp_path):
    out = run_with_boxes(tmp_path, screens(45, 70), [boxes for _, boxes in phantom()[45:70]])
    for path in (out, *out.iterdir()):
        assert not path.stat().st_mode & 0o007
        assert path.is_dir() or b"Jane Doe" not in path.read_bytes()


def test_photographs_from_outside_the_body_are_not_stored(tmp_path, shared):
    folder = shared / "data/figures/modality"
    rows = [line.split(",") for line in (folder / "labels.csv").read_text().splitlines()]
    photographs = [read_image(folder / file) for file, label, split in rows if (label, split) == ("GNCP", "test")]
    images = [np.zeros((360, 640, 3), np.uint8) for _ in range(15 * len(photographs))]
    for index, image in enumerate(images):
        image[:, 190:] = cv2.resize(photographs[index // 15], (480, 360))[:, index % 15 :][:, :450]
    out = run_with_boxes(tmp_path, images, [{1: Box(350, 100, 480, 230)}] * len(images))
    shown = [frame[STANDARD.picture.slices()].mean() > 5 for frame in read_video(out / "annotated.mp4")]
    assert len(shown) == len(images)
    assert not any(shown)
    assert not stored_views(out)
    assert "no image was stored" in read_json(out / "summary.json")["notices"][0]
