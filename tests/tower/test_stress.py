"""The real service stays up, and keeps to itself, when what is around it goes wrong."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from signal import SIGABRT

import pytest

from edge_app.common.errors import DeviceError
from edge_app.common.files import locked
from edge_app.inference import cpu
from edge_app.record.archive import Archive
from edge_app.record.journal import Journal
from edge_app.record.store import About
from edge_app.tower.health import Health
from edge_app.tower.procedures.recorder import Recorder
from tests.support import FIRST, FORMAT_1
from tests.tower.rig import Tower, until


def test_the_analysis_and_the_record_survive_a_display_that_aborts(tower, signal):
    pytest.importorskip("gi")
    service = tower(source=signal.address, display="fakesink").start()
    children = Path(f"/proc/{service.process.pid}/task").glob("*/children")
    (display,) = "".join(map(Path.read_text, children)).split()
    os.kill(int(display), SIGABRT)
    assert "The display has failed" in until(lambda: service.status()["faults"])[0]
    signal.showing = FIRST
    service.sees(1)
    until(lambda: not service.status()["faults"])
    assert service.stop() == 0
    assert [polyp["id"] for polyp in service.records()[0]["polyps"]] == [1]


def test_damaged_pictures_in_the_open_record_do_not_stop_it_being_resumed(tower, signal):
    service, signal.showing = tower(source=signal.address).start(), FIRST
    service.sees(1)
    service.run("ctl", "mark")
    signal.unplug()
    service.stop()
    with closing(sqlite3.connect(*Archive(service.data).paths())) as database, database:
        assert database.execute("UPDATE views SET jpeg = x'ffd8ff00'").rowcount
        database.execute("DELETE FROM checks WHERE name LIKE 'view %'")  # as in a record of format 1
    assert until(service.start().procedure)["polyps"] == [{"id": 1, "status": "marked"}]


def test_a_second_service_leaves_the_first_its_socket(tower, tmp_path):
    first = tower(source="video7", control_socket=str(tmp_path / "shared.sock")).start()
    (tmp_path / "other").mkdir()
    second = Tower(tmp_path / "other", source="video7", control_socket=str(first.socket))
    assert "Another service answers" in second.run("serve", status=2, timeout=60).stderr
    assert first.status()["state"] == "no signal"


def test_a_data_folder_that_comes_late_is_locked_before_it_is_written(tmp_path):
    (disk := tmp_path / "disk").touch()  # nothing can be made under a file
    with Recorder(data := disk / "data", None, health := Health()) as recorder:
        recorder.add(journal := Journal(), About(bundle="", backend=""), [], {})
        until(health.faults)
        (mounted := tmp_path / "mounted/data").mkdir(parents=True)
        with locked(mounted, ""):
            disk.unlink()
            disk.symlink_to(mounted.parent)
            until(lambda: "Another service" in str(health.faults()))
            assert not Archive(data).paths()
        until(lambda: journal.code(0) and not health.faults())
        assert "Another service" in Tower(tmp_path, data_dir=str(data)).run("serve", status=2, timeout=60).stderr


def test_a_released_record_whose_date_has_no_time_zone_is_aged_like_any_other(tower):
    service = tower(source="video7", retention_days=36500)
    shutil.copy(FORMAT_1.with_name("R00001.sqlite"), Archive(service.data).reserve())
    service.start()
    until((service.data / "records/clock").exists)
    assert (service.stop(), len(service.records())) == (0, 1)


def test_onnx_runtime_is_not_imported_where_it_does_not_run():
    modules = "edge_app.cli.main, edge_app.tower.serve, edge_app.device.doctor, edge_app.inference.backend"
    code = f"import sys, {modules}; edge_app.inference.backend.SmallPrint(); print('onnxruntime' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_version_of_it_that_aborts_with_cores_switched_off_is_refused(monkeypatch):
    monkeypatch.setattr(cpu.platform, "machine", lambda: "aarch64")
    monkeypatch.setattr(cpu, "version", lambda _: "1.23.2")
    monkeypatch.setattr(cpu, "offline_cores", lambda: "8-11")
    with pytest.raises(DeviceError, match="cores 8-11 are switched off"):
        cpu._onnxruntime.__wrapped__()
