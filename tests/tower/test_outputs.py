"""The recorder and the display, when what they write to lets them down."""

import resource
import threading
from itertools import count

import pytest

from edge_app.common.errors import DeviceError
from edge_app.config.schema import Config
from edge_app.overlay.scene import Scene
from edge_app.record.journal import Journal
from edge_app.record.store import About, read_about
from edge_app.reid.gallery.events import Doubted
from edge_app.reid.result import FrameResult
from edge_app.tower import display
from edge_app.tower.health import Health
from edge_app.tower.procedures.recorder import Recorder
from tests.support import read_video
from tests.tower.rig import until

ABOUT = About(bundle="", backend="")


def test_a_record_that_is_damaged_under_way_does_not_hold_up_the_next(tmp_path):
    first, second = Journal(), Journal()
    with Recorder(tmp_path, None, health := Health()) as recorder:
        recorder.add(first, ABOUT, [], {})
        until(lambda: first.code(0) and not recorder.unwritten)
        (tmp_path / "records/R00001.sqlite").write_text("junk" * 99)
        recorder.add(first, ABOUT, [Doubted(time=0, since=0)], {})
        assert "Not recording" in until(health.faults)[0]
        recorder.add(second, ABOUT, [], {})
    assert (second.code(0), recorder.unwritten) == ("R00002", [first])
    assert read_about(tmp_path / "records/R00002.sqlite").record == "R00002"
    assert not health.faults()


def test_a_film_that_has_failed_goes_on_in_another_file(tmp_path, monkeypatch):
    monkeypatch.setattr(display, "RETRY_SECONDS", 0.05)
    scene, times = Scene(FrameResult(0.0), "live"), count()
    with display.Display(Config(display=str(tmp_path / "film.mp4")), health := Health(), lossless=True) as shown:
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))  # as a full disk
        try:
            until(lambda: shown.show(scene, next(times)) or health.faults())
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        until(lambda: shown.show(scene, next(times)) or not health.faults())
    (pictures,) = tmp_path.iterdir()
    assert list(read_video(pictures))


def test_a_display_that_hangs_is_a_fault_piles_nothing_up_and_ends_the_service(monkeypatch):
    entered, released, now = threading.Event(), threading.Event(), [10.0]

    class Screen:
        def __init__(self, *_):
            self.show, self.close = lambda _: (entered.set(), released.wait()), lambda: None

    monkeypatch.setattr(display, "GstScreen", Screen)
    monkeypatch.setattr(display, "monotonic", lambda: now[0])
    scene, news = (Scene(FrameResult(0.0, events=events), "live") for events in ([], [Doubted(time=0, since=0)]))
    with display.Display(Config(), health := Health(), lossless=False) as shown:
        shown.show(scene, 0.0)
        assert entered.wait(30)
        now[0] += display.HUNG_SECONDS + 1
        for each in [scene] * 100 + [news]:
            shown.show(each, 0.0)
        queued, faults = shown._queue.qsize(), health.faults()
        now[0] += display.GIVE_UP_SECONDS
        with pytest.raises(DeviceError, match="does not answer"):
            shown.show(scene, 0.0)
        released.set()
    assert (queued, faults) == (display.BACKLOG + 1, ("The display does not answer",))
