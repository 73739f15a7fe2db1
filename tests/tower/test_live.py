"""The service with a live signal."""

import json
import os
import resource
import socket
import struct
import threading
import time
from datetime import datetime, timedelta
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from edge_app.common.machine import boot_id, uptime
from edge_app.overlay.scene import SIZE, STANDARD
from edge_app.record.archive import Archive
from edge_app.record.store import About, Heartbeat, add_to_record, create_record
from edge_app.reid.gallery.gallery import MOST_POLYPS
from edge_app.tower.control import ask, paused
from tests.reid.painted import crowd
from tests.support import AGAIN, FIRST, OTHER, STANDINS, WALL, polyp_reid, read_json, read_video, standin_gpu
from tests.tower.rig import Signal, badge, until


def show(service, signal, stretch, number):
    signal.showing = WALL
    service.sees()
    time.sleep(0.5)  # long enough for the tracklet to end
    signal.showing = stretch
    service.sees(number)


def test_a_lost_signal_is_shown_and_comes_back_at_another_size_with_the_same_numbers(tower, signal, tmp_path):
    service = tower(source=signal.address, display="overlay.mp4").start()
    show(service, signal, FIRST, 1)
    show(service, signal, OTHER, 2)
    signal.unplug()
    until(lambda: service.status()["state"] == "no signal")
    time.sleep(1)
    signal.showing, signal.scale = AGAIN, 2
    signal.plug()
    service.sees(1)
    assert service.stop() == 0
    pictures = [
        (badge(picture), picture[STANDARD.picture.slices()].mean()) for picture in read_video(tmp_path / "overlay.mp4")
    ]
    assert pictures[-1][0] == "live"
    assert max(light for state, light in pictures if state == "no signal") < 10


def test_the_process_has_no_network_socket(tower, signal):
    service = tower(source=signal.address).start()
    show(service, signal, FIRST, 1)
    process = Path(f"/proc/{service.process.pid}")
    links = [str(link.readlink()) for link in (process / "fd").iterdir() if link.exists()]
    sockets = {link[8:-1] for link in links if link.startswith("socket:")}
    assert sockets
    assert sockets <= {line.split()[6] for line in (process / "net/unix").read_text().splitlines()}


def test_a_stream_reconnects_and_its_password_is_never_written(tower):
    stream = Signal().plug()
    service = tower(source=stream.address).start()
    show(service, stream, FIRST, 1)
    stream.unplug()
    until(lambda: "gives no frames" in service.log)
    show(service, stream.plug(), AGAIN, 1)
    written = json.dumps(service.status()).encode() + service.log.encode()
    service.stop()
    stream.unplug()
    assert b"hunter2" not in written + (service.data / "records/R00001.sqlite").read_bytes()


def test_run_reads_a_live_source_until_it_stops(tmp_path, signal):
    signal.showing = FIRST
    threading.Thread(target=lambda: (until(lambda: signal.sent > 60), signal.unplug())).start()
    polyp_reid("run", signal.address, "--out", tmp_path / "out")
    assert [polyp["id"] for polyp in read_json(tmp_path / "out/summary.json")["polyps"]] == [1]


def test_ctl_from_a_mark_to_the_report(tower, signal, tmp_path, open_page):
    service = tower(source=signal.address, data_dir="long-" * 30).start()
    show(service, signal, OTHER, 1)
    show(service, signal, FIRST, 2)
    assert service.run("ctl", "mark").stdout == "Polyp 2 marked: find again on withdrawal.\n"
    assert "no polyp 9" in service.run("ctl", "removed", 9, status=1).stderr
    assert "still open" in service.run("records", "delete", 1, "--yes", status=2).stderr
    assert "Another service" in service.run("serve", status=2).stderr
    assert not ask(service.socket, {"command": "format the disk"})["done"]
    assert "takes one polyp" in service.run("ctl", "mark", 1, 2, status=2).stderr
    assert service.run("ctl", "same", 1, 2).stdout == "Polyp 2 is polyp 1: marked.\n"
    service.run("ctl", "undo")
    show(service, signal, AGAIN, 2)
    status = json.loads(service.run("ctl", "status").stdout)
    assert (status["state"], status["faults"], status["fps"] > 0, status["latency_ms"]["p99"] > 0) == (
        "live",
        [],
        True,
        True,
    )
    signal.showing = WALL
    service.sees()
    service.run("ctl", "end")
    time.sleep(2)
    assert (service.procedure()["record"], service.procedure()["under_way"]) == ("R00001", False)
    show(service, signal, AGAIN, 1)
    until(lambda: service.procedure()["record"] == "R00002")
    service.run("records", "export", "r1", "--format", "html", "--out", tmp_path)
    page = open_page(tmp_path / "R00001.html")
    assert page.locator("body > p").first.inner_text().startswith("Polyp 2, first seen")
    assert "Seen again" in page.locator("p.marked").inner_text()
    assert page.locator("section.polyp h2").all_inner_texts() == ["Polyp 2: marked", "Polyp 1"]
    service.stop()
    assert "No service answers" in service.run("ctl", "status", status=3).stderr


def test_a_pedal_that_is_plugged_in_late_marks_undoes_and_ends(tower, signal, tmp_path):
    (inputs := tmp_path / "input").mkdir()
    service = tower(source=signal.address).start({"PYTHONPATH": str(STANDINS / "pedal"), "STANDIN_INPUT": str(inputs)})
    show(service, signal, FIRST, 1)
    os.mkfifo(inputs / "Dell Keyboard")
    os.mkfifo(pedal := inputs / "PCsensor FootSwitch Keyboard")
    until(lambda: service.status()["pedals"] == [pedal.name])
    with pedal.open("wb", buffering=0) as wire:

        def send(key, *values):
            wire.write(b"".join(struct.pack("llHHi", 0, 0, 1, key, value) for value in values))

        for key, status in ((48, "marked"), (30, "seen")):
            send(key, 1, 2, 2, 0)
            until(lambda status=status: service.procedure()["polyps"][0]["status"] == status)
        signal.showing = WALL
        send(30, 1)
        until(lambda: not service.procedure()["under_way"])
        pedal.unlink()
        send(30, 0)
        assert "unplugged" in until(lambda: service.status()["faults"])[0]


def test_a_stuck_inference_is_a_fault_on_screen_and_starves_the_watchdog(tower, signal, tmp_path):
    if not find_spec("tensorrt_rtx"):
        pytest.skip("needs tensorrt-rtx, which is for x86-64 only")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{(address := f'polyp-reid-test-{os.getpid()}')}")
        systemd.settimeout(5)
        hang = tmp_path / "hang"
        env = standin_gpu(tmp_path) | {"STANDIN_HANG": str(hang)}
        service = tower(source=signal.address, backend="tensorrt", display="overlay.mp4")
        service.start(env | {"NOTIFY_SOCKET": f"@{address}", "JOURNAL_STREAM": "1:1"})
        assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
        show(service, signal, FIRST, 1)
        hang.touch()
        until(lambda: service.status()["state"] == "fault")
        service.run("ctl", "mark", status=3)
        systemd.settimeout(1.5)
        with pytest.raises(TimeoutError):
            for _ in range(30):
                systemd.recv(99)
    hang.unlink()
    until(lambda: service.status()["state"] == "live")
    assert service.procedure()["polyps"] == [{"id": 1, "status": "seen"}]
    service.stop()
    faults = [picture for picture in read_video(tmp_path / "overlay.mp4") if badge(picture) == "fault"]
    assert len(faults) > 10
    assert np.median([picture[STANDARD.picture.slices()].mean() for picture in faults]) < 10
    assert "<3>Fault: The analysis has stopped" in service.log


def test_the_watchdog_is_fed_while_there_is_no_signal(tower, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{(address := f'polyp-reid-test-{os.getpid()}')}")
        systemd.settimeout(5)
        service = tower(source="video7").start({"NOTIFY_SOCKET": f"@{address}"})
        assert [systemd.recv(99) for _ in range(4)][1:] == [b"WATCHDOG=1"] * 3
    assert (service.status()["state"], service.status()["faults"]) == ("no signal", [])


def test_a_full_disk_is_a_fault_that_stops_nothing_and_loses_nothing(tower, signal):
    service = tower(source=signal.address).start()
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))
    show(service, signal, FIRST, 1)
    assert "Not recording" in until(lambda: service.status()["faults"])[0]
    show(service, signal, AGAIN, 1)
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    until(lambda: not service.status()["faults"])
    service.stop()
    assert [len(polyp["sightings"]) > 1 for polyp in service.records()[0]["polyps"]] == [True]


def test_a_data_folder_that_cannot_be_made_is_a_fault_that_stops_nothing(tower, signal):
    service = tower(source=signal.address, data_dir="tower.yaml/data", control_socket="control.sock").start()
    show(service, signal, FIRST, 1)
    assert "Not recording" in service.status()["faults"][0]
    assert service.stop() == 3


def test_a_read_only_data_folder_is_a_fault_and_the_record_is_written_once_it_is_not(tower, signal):
    service = tower(source=signal.address)
    (records := service.data / "records").mkdir(parents=True)
    records.chmod(0o500)
    service.start(through=[] if os.getuid() else ["setpriv", "--bounding-set=-dac_override"])  # or root writes anyway
    show(service, signal, FIRST, 1)
    assert "Not recording" in until(lambda: service.status()["faults"])[0]
    records.chmod(0o700)
    assert (service.stop(), [len(record["polyps"]) for record in service.records()]) == (0, [1])


def test_display_and_retention_are_read_again_after_maintenance(tower, tmp_path):
    service, started = tower(source="video7"), datetime.now().astimezone() - timedelta(9)
    create_record(
        old := Archive(service.data).reserve(), About(bundle="", backend="", started=started, ending="complete")
    )
    service.start()
    with paused(service.socket):
        tower(source="video7", display="overlay.mp4", retention_days=5)
    until(lambda: not old.exists() and service.status().get("state") == "no signal")
    assert service.stop() == 0
    assert "no signal" in map(badge, read_video(tmp_path / "overlay.mp4"))


def test_a_full_gallery_is_a_fault_until_the_procedure_ends(tower, signal, models):
    service, beat = (
        tower(source=signal.address, backend="cpu"),
        Heartbeat(boot=boot_id(), uptime=uptime(), outside_seconds=0),
    )
    about = About(bundle=models.bundle.hash, backend="cpu", heartbeat=beat)
    create_record(path := Archive(service.data).reserve(), about)
    add_to_record(path, about, list(crowd(np.eye(256)[0], MOST_POLYPS - 1)))
    assert ask(service.start().socket, {"command": "confirm"})["done"]  # no seal vouches for this record
    show(service, signal, FIRST, MOST_POLYPS)
    assert "Too many polyps" in until(lambda: service.status()["faults"])[0]
    assert ask(service.socket, {"command": "end"})["done"]
    show(service, signal, AGAIN, 1)
    assert service.status()["faults"] == []


def test_a_data_folder_in_ram_is_a_fault(tower):
    with TemporaryDirectory(dir="/dev/shm") as folder:
        service = tower(source="video7", data_dir=folder).start()
        assert "in RAM" in until(lambda: service.status()["faults"])[0]
        service.stop()


@pytest.mark.skipif(not find_spec("gi"), reason="needs PyGObject and GStreamer: the extra named tower")
class TestGStreamer:
    def test_the_overlay_reaches_the_sink(self, tower, signal, tmp_path):
        service = tower(
            source=signal.address, display=f"video/x-raw,format=RGB ! filesink location={tmp_path}/screen"
        ).start()
        show(service, signal, FIRST, 1)
        service.stop()
        pictures = np.memmap(tmp_path / "screen", np.uint8, "r").reshape(-1, SIZE[1], SIZE[0], 3)
        assert (badge(pictures[-1]), pictures[-1][STANDARD.picture.slices()].mean() > 50) == ("live", True)
        (tmp_path / "screen").unlink()

    def test_a_sink_that_fails_is_a_fault_and_the_record_goes_on(self, tower, signal):
        service = tower(source=signal.address, display="identity error-after=5 ! fakesink").start()
        show(service, signal, FIRST, 1)
        assert "display has failed" in until(lambda: service.status()["faults"])[0]

    def test_an_unknown_sink_is_refused(self, tower):
        assert "nosuchsink" in tower(source="video7", display="nosuchsink").run("serve", status=2).stderr
