"""The pedal's thread and the watchdog's messages, against what evdev and systemd do."""

import os
import runpy
import socket
import sys
from queue import SimpleQueue
from types import SimpleNamespace

import pytest

from edge_app.common.errors import InputError
from edge_app.config.schema import Config, PedalSettings
from edge_app.device import hardware, prepare
from edge_app.tower import pedal
from edge_app.tower.health import Health
from tests.support import STANDINS
from tests.tower.rig import until

KEY_A, KEY_B, DROPPED = 30, 48, (0, 3, 0)


@pytest.fixture
def evdev(monkeypatch, tmp_path):
    standin = SimpleNamespace(**runpy.run_path(str(STANDINS / "pedal/evdev.py")))
    monkeypatch.setitem(sys.modules, "evdev", standin)
    monkeypatch.setenv("STANDIN_INPUT", str(tmp_path))
    monkeypatch.setattr(pedal, "SCAN_SECONDS", 0)
    os.mkfifo(tmp_path / "FootSwitch")
    return standin


def test_a_pedal_that_another_program_holds_is_a_fault_and_a_keyboard_is_opened_once(evdev, tmp_path):
    os.mkfifo(tmp_path / "Keyboard")
    (other := evdev.InputDevice(tmp_path / "FootSwitch")).grab()
    with pedal.Pedals(PedalSettings(), health := Health(), print) as pedals:
        assert "Another program" in until(health.faults)[0]
        other.close()
        until(lambda: pedals.names() == ["FootSwitch"] and not health.faults())
    assert evdev.opened["Keyboard"] == 1 < evdev.opened["FootSwitch"] - 1


def test_a_device_that_goes_during_the_listing_stops_nothing(evdev, tmp_path):
    (tmp_path / "gone").symlink_to("nowhere")
    assert hardware.pedal(Config()).status == "warn"
    listed, list_devices = [], evdev.list_devices
    evdev.list_devices = lambda: listed.append(True) or list_devices()
    with pedal.Pedals(PedalSettings(), Health(), print) as pedals:
        until(lambda: len(listed) > 1)
        (tmp_path / "gone").unlink()
        assert until(pedals.names) == ["FootSwitch"]


def test_a_release_that_the_kernel_dropped_does_not_end_the_procedure(evdev, tmp_path, monkeypatch):
    monkeypatch.setattr(pedal, "HOLD_SECONDS", 0)
    with pedal.Pedals(PedalSettings(), Health(), (actions := SimpleQueue()).put) as pedals:
        until(pedals.names)
        events = (1, KEY_A, 1), DROPPED, (1, KEY_B, 1)
        (tmp_path / "FootSwitch").write_bytes(b"".join(evdev.INPUT_EVENT.pack(0, 0, *event) for event in events))
        assert actions.get(timeout=30) == "mark"
    assert actions.empty()


@pytest.mark.parametrize(
    ("setting", "said"), [({"source": "no.mp4"}, "does not exist"), ({"pedal": {"keys": {"KEY_NO": "mark"}}}, "KEY_NO")]
)
def test_a_setting_that_the_tower_would_refuse_fails_the_unit_before_it(evdev, monkeypatch, setting, said):
    monkeypatch.setattr(prepare, "FAULT_SECONDS", 0)
    with pytest.raises(InputError, match=said):
        prepare.prepare_on_screen(lambda: Config(display="none", backend="cpu", **setting), print)


def test_the_watchdog_waits_longer_while_engines_are_loaded_and_only_then(monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{(address := f'polyp-reid-rest-{os.getpid()}')}")
        systemd.settimeout(5)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@{address}")
        monkeypatch.setenv("WATCHDOG_USEC", "10000000")
        (health := Health()).rest()
        health.progress()
        assert [systemd.recv(99) for _ in range(3)] == [
            b"WATCHDOG_USEC=120000000",
            b"READY=1",
            b"WATCHDOG_USEC=10000000",
        ]
