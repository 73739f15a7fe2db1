"""The display on a Jetson, with the real GStreamer and a stand-in for NVIDIA's sink."""

import os
import signal
from contextlib import closing

import numpy as np
import pytest

from edge_app.common.errors import DeviceError, InputError
from edge_app.video.output import screen
from tests.support import STANDINS
from tests.tower.rig import until

pytest.importorskip("gi")
SIZE = 64, 36
RED = np.full((36, 64, 3), (200, 0, 0), np.uint8)


@pytest.fixture
def plug(tmp_path, monkeypatch):
    """Gives a function that plugs in a monitor with those modes, or with none pulls it out."""
    (output := tmp_path / "drm/card0-DP-1").mkdir(parents=True)
    monkeypatch.setenv("PYTHONPATH", str(STANDINS / "display"))
    monkeypatch.setenv("STANDIN_DRM", str(output.parent))
    for name, value in {"OUTPUTS": output.parent, "on_jetson": lambda: True, "LOOK_SECONDS": 0}.items():
        monkeypatch.setattr(screen, name, value)

    def plugged(*modes):
        (output / "status").write_text("connected\n" if modes else "disconnected\n")
        (output / "modes").write_text("".join(f"{mode}\n" for mode in modes))

    return plugged


def fills(folder, width, height):
    """Waits until the picture covers the whole of a monitor in that mode."""
    shown = folder / f"shown-{width}x{height}"
    return until(lambda: shown.exists() and shown.read_bytes() == bytes((200, 0, 0)) * width * height)


def test_monitors_come_and_go_and_each_is_filled(plug, tmp_path):
    plug()
    with closing(screen.GstScreen("auto", SIZE)) as display:
        for modes, size in (["3840x2160", "1920x1080"], (1920, 1080)), (["1366x768", "1280x720"], (1280, 720)):
            plug()
            with pytest.raises(DeviceError, match="no monitor"):
                display.show(RED)
            plug(*modes)
            display.show(RED)
            assert fills(tmp_path, *size)
    assert not (tmp_path / "aborted").exists()


@pytest.mark.parametrize(("blow", "said"), [(signal.SIGABRT, "crashed"), (signal.SIGSTOP, "does not answer")])
def test_a_sink_that_aborts_or_hangs_is_an_error_and_then_starts_afresh(plug, tmp_path, blow, said):
    plug("1920x1080")
    with closing(screen.GstScreen("auto", SIZE)) as display:
        display.show(np.zeros_like(RED))
        os.kill(display._process.pid, blow)
        with pytest.raises(DeviceError, match=said):
            display.show(RED)
        display.show(RED)
        assert fills(tmp_path, 1920, 1080)


def test_a_pipeline_that_gstreamer_cannot_use_is_refused_at_the_start():
    with pytest.raises(InputError, match="nosuchsink"):
        screen.GstScreen("nosuchsink", SIZE)
