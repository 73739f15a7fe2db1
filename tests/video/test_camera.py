import importlib
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest

from edge_app.frames.box import Box
from edge_app.frames.host import HostFrame
from edge_app.video.capture import camera as camera_module
from edge_app.video.capture.camera import Camera, CaptureSettings
from edge_app.video.capture.signal import SignalError
from edge_app.video.feed import Feed
from edge_app.video.source import open_recording
from tests.support import STANDINS, screens, write_video

Y, U, V = 122, 97, 192
BT709_LIMITED, BT601_LIMITED, JPEG = (238, 96, 58), (226, 84, 61), (212, 87, 67)


def raw(format, size, luma=Y):
    pixels = size[0] * size[1]
    return {
        "yuyv": np.tile([luma, U, luma, V], pixels // 2),
        "uyvy": np.tile([U, luma, V, luma], pixels // 2),
        "nv12": np.concatenate([np.full(pixels, luma), np.tile([U, V], pixels // 4)]),
        "i420": np.repeat([luma, luma, luma, luma, U, V], pixels // 4),
    }[format].astype(np.uint8)


@pytest.fixture
def jetson(monkeypatch, tmp_path):
    """Gives a function that plugs a card in under a number, with udev's link to it."""
    monkeypatch.syspath_prepend(STANDINS / "jetson")
    monkeypatch.setattr(camera_module, "on_jetson", lambda: True)
    library = importlib.import_module("jetson_utils_python")
    (link := tmp_path / "v4l/by-id/usb-Card-video-index0").parent.mkdir(parents=True)

    def plug(number, frames, format="yuyv", size=(1920, 1080), codec="raw"):
        for old in (*tmp_path.glob("video*"), link):
            old.unlink(missing_ok=True)
        (device := tmp_path / f"video{number}").touch()
        link.symlink_to(device)
        library.cards[str(device)] = SimpleNamespace(frames=frames, format=format, size=size, codec=codec)
        return str(device)

    yield plug
    assert not library.held
    del sys.modules["jetson_utils_python"]


@pytest.mark.parametrize(
    ("format", "size", "codec", "settings", "rgb"),
    [
        ("yuyv", (1920, 1080), "raw", {}, BT709_LIMITED),
        ("uyvy", (720, 576), "raw", {}, BT601_LIMITED),
        ("nv12", (3840, 2160), "raw", {}, BT709_LIMITED),
        ("i420", (1920, 1080), "MJPEG", {}, JPEG),
        ("yuyv", (1920, 1080), "raw", {"matrix": "bt601", "range": "full"}, JPEG),
    ],
)
def test_a_cards_colours(jetson, format, size, codec, settings, rgb):
    (frame,) = Camera(jetson(0, [raw(format, size)], format, size, codec), CaptureSettings(**settings)).frames()
    assert frame.size == size
    assert frame.thumbnail()[9, 9].tolist() == pytest.approx(rgb, abs=1)


def test_live_1080i_gives_the_pixels_of_its_recording(jetson, tmp_path):
    woven = np.zeros((1080, 1920, 3), np.uint8)
    woven[::2], woven[1::2] = (screens(n, n + 1)[0].repeat(3, 1).repeat(3, 0)[::2] for n in (30, 36))
    path = write_video(tmp_path / "a.mp4", [woven], pixels="yuv422p", options={"flags": "+ildct", "crf": "5"})
    ((_, recorded),) = open_recording(path)
    with camera_module.av.open(str(path)) as container:
        sent = next(container.decode(video=0)).to_ndarray(format="yuyv422")
    (live,) = Camera(jetson(0, [sent]), CaptureSettings()).frames()
    box = Box(900, 300, 1400, 800)
    assert np.abs(live.sample(box, (400, 400)).astype(int) - recorded.sample(box, (400, 400))).max() <= 1


@pytest.mark.parametrize("format", ["i420", "nv12", "yuyv", "uyvy"])
def test_frames_outlive_the_librarys_ring(jetson, format):
    size = (64, 48)
    frames = list(
        Camera(jetson(0, [raw(format, size, 60 + 9 * n) for n in range(9)], format, size), CaptureSettings()).frames()
    )
    assert len({frame.thumbnail()[0, 0, 0] for frame in frames}) == 9


def test_a_card_is_followed_to_another_number_and_resolution_and_time_includes_the_gap(jetson):
    camera = Camera(jetson(0, [raw("yuyv", (64, 48))], size=(64, 48)), CaptureSettings())
    (before,) = camera.frames()
    time.sleep(0.3)
    jetson(2, [raw("yuyv", (128, 96))], size=(128, 96))
    (after,) = camera.frames()
    assert (after.size, after.time - before.time >= 0.3) == ((128, 96), True)


@pytest.mark.parametrize(
    ("frames", "size"), [([], (64, 48)), ([None, None], (64, 48)), ([raw("nv12", (1366, 768))], (1366, 768))]
)
def test_a_card_that_jetson_utils_cannot_read_is_tried_through_ffmpeg_at_once(jetson, frames, size):
    camera = Camera(jetson(0, frames, "nv12", size), CaptureSettings())
    with pytest.raises(SignalError, match="ioctl"):
        next(camera.frames())
    assert camera.driver == "ffmpeg"


def test_one_failed_capture_loses_nothing_two_free_the_card_and_standard_output_stays_clean(jetson, capsys):
    sent = raw("yuyv", (64, 48))
    frames = Camera(jetson(0, [sent, None, sent, None, None], size=(64, 48)), CaptureSettings()).frames()
    assert [next(frames).size, next(frames).size] == [(64, 48)] * 2
    with pytest.raises(SignalError, match="jetson-utils failed") as failure:
        next(frames)
    assert failure.traceback and not sys.modules["jetson_utils_python"].held
    said = capsys.readouterr()
    assert (said.out, "an error occurred" in said.err, "successfully" in said.err) == ("", True, False)


def test_when_the_reader_is_slow_the_newest_frame_wins_and_drops_are_counted(tmp_path):
    with Feed(str(write_video(tmp_path / "a.mp4", screens(0, 30))), CaptureSettings(), paced=True) as feed:
        arrivals = []
        while not feed.ended:
            arrivals += filter(None, [feed.take(1)])
            time.sleep(0.2)
    assert arrivals[-1].frame.time == pytest.approx(29 / 30, abs=0.01)
    assert len(arrivals) + feed.dropped == 30
    assert feed.dropped == sum(arrival.dropped for arrival in arrivals) > 15


def test_a_short_backlog_is_caught_up_on_and_a_longer_one_is_dropped(tmp_path):
    feed = Feed(str(write_video(tmp_path / "a.mp4", screens(0, 2))), CaptureSettings(), paced=True)

    def arriving(numbers):
        for number in numbers:
            feed._put(HostFrame(screens(0, 1), number / 60), damaged=0)
        return [(round(60 * arrival.frame.time), arrival.dropped) for arrival in iter(lambda: feed.take(0), None)]

    assert arriving(range(4)) == [(0, 0), (1, 0), (2, 0), (3, 0)]
    assert arriving(range(4, 11)) == [(9, 5), (10, 0)]
