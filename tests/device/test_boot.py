import os
import re
import shutil

import numpy as np
import pytest

from edge_app.common.errors import InputError
from edge_app.common.machine import device_id, in_ram, room
from edge_app.config import schema as config
from edge_app.config.site import read_site
from edge_app.device.boot import DROP_IN
from edge_app.device.kit import Target, make_kit
from edge_app.device.sticks import Sticks
from edge_app.frames.box import Box
from edge_app.inference.bundle import DEFAULT_BUNDLE
from edge_app.overlay.scene import SIZE
from edge_app.record.archive import Archive
from edge_app.record.store import About, add_to_record, create_record
from tests.support import ROOT, polyp_reid, read_json, standin_gpu
from tests.tower.rig import Tower

SITE = "Serial;Room;time_zone;left;top;right;bottom\r\n421;Endo 2 'North';Europe/Oslo;550;0;1900;1080\r\n7;;;;;;\r\n"


@pytest.fixture
def root(tmp_path):
    (tree := tmp_path / "sys/firmware/devicetree/base").mkdir(parents=True)
    (tree / "serial-number").write_text("0421\0")
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/hosts").write_text("127.0.0.1\tlocalhost\n127.0.1.1\tthe-image\n")
    (tmp_path / "site.csv").write_text(SITE)
    return tmp_path


def test_a_device_takes_its_name_room_time_zone_and_crop_from_its_serial_number(root, monkeypatch):
    device = Tower(root)
    for _ in range(2):
        device.run("set-up", "--root", root)
    assert (device_id(root), room(root)) == ("polyp-0421", "Endo 2 'North'")
    assert (root / "etc/hosts").read_text() == "127.0.0.1\tlocalhost\n127.0.1.1\tpolyp-0421\n"
    assert str((root / "etc/localtime").readlink()) == "/usr/share/zoneinfo/Europe/Oslo"
    monkeypatch.setattr(config, "serial_number", lambda: "0421")
    assert config.load_config(device.config).scope.picture == Box(550, 0, 1900, 1080)


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("1.42E+12;;;;;;", "as text"),
        ("0007;;;;;;", "twice"),
        ("8;;Oslo;;;;", "no time zone"),
        ("8;;;1;2;;", "left, top"),
    ],
)
def test_a_wrong_row_of_the_site_file_is_named(root, row, said):
    (root / "site.csv").write_text(SITE + row)
    with pytest.raises(InputError, match=f"row 4: .*{said}"):
        read_site(root / "site.csv")


def test_only_a_stream_gets_a_network_and_only_to_its_own_address(root):
    Tower(root, source="rtsp://admin:hunter2@192.0.2.7:554/live").run("set-up", "--root", root)
    assert (root / DROP_IN).read_text().split()[1:] == [
        "PrivateNetwork=no",
        "RestrictAddressFamilies=AF_INET",
        "IPAddressAllow=192.0.2.7",
    ]
    assert "IP address" in Tower(root, source="rtsp://tower.invalid/").run("set-up", "--root", root, status=2).stderr
    assert not (root / DROP_IN).exists()


def test_first_boot_shows_its_progress_and_rebuilds_an_engine_that_gives_wrong_outputs(tmp_path):
    pytest.importorskip("tensorrt_rtx")
    pytest.importorskip("gi")
    device, env = (
        Tower(tmp_path, display=f"video/x-raw,format=RGB ! filesink location={tmp_path}/screen"),
        standin_gpu(tmp_path),
    )
    assert device.run("build", "--screen", env=env).stderr.count("Building") == 5
    assert np.fromfile(tmp_path / "screen", np.uint8).reshape(-1, SIZE[1], SIZE[0], 3)[:, 300:360].any()
    (plan,) = tmp_path.glob("**/encoder.plan")
    plan.with_name("fusion.plan").unlink()  # as a power cut leaves it
    assert device.run("build", env=env).stderr.count("Building") == 1
    other = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "other")
    (other / "encoder.weights").write_bytes(bytes((other / "encoder.weights").stat().st_size))
    plan.write_bytes(plan.read_bytes().replace(str(DEFAULT_BUNDLE).encode(), str(other).encode()))
    assert device.run("build", env=env).stderr.count("Building") == 5


def test_only_an_enrolled_stick_receives_reports_each_once_and_only_of_ended_procedures(tmp_path):
    device, mounts = Tower(tmp_path), tmp_path / "media"

    def record(number, ending="complete"):
        about = About(bundle="b", backend="cpu", record=f"R0000{number}", ending=ending)
        path = device.data / f"records/R0000{number}.sqlite"
        add_to_record(path, about) if path.exists() else create_record(path, about)

    def delivered():
        device.run("stick", "deliver", mounts)
        return sorted(f"{path.parts[-4]}/{path.stem}" for path in mounts.glob("**/*.html"))

    for folder in (device.data / "records", mounts / "ours", mounts / f"strangers/polyp-reid/{device_id()}"):
        folder.mkdir(parents=True)
    (folder / "key").write_bytes(bytes(32))
    record(1)
    polyp_reid("stick", "enrol", mounts / "ours", "--config", device.config)
    record(2)
    record(3, "open")
    assert delivered() == ["ours/R00002"]
    (report,) = mounts.glob("**/*.html")
    assert device_id() == read_json(report.with_suffix(".json"))["device"] and device_id() in report.read_text()
    report.unlink()
    record(3)
    assert delivered() == ["ours/R00003"]
    device.run("stick", "forget")
    record(4)
    assert delivered() == ["ours/R00003"]


def test_an_amended_record_is_delivered_again_and_a_deleted_one_is_taken_off_the_stick(tmp_path):
    device, mounts = Tower(tmp_path), tmp_path / "media"
    (stick := mounts / "ours").mkdir(parents=True)
    device.run("stick", "enrol", stick)
    about = About(bundle="b", backend="cpu", ending="complete")
    for _ in range(2):
        create_record(path := Archive(device.data).reserve(), about)
    device.run("stick", "deliver", mounts)
    add_to_record(path, about.model_copy(update={"frames": 7}))
    device.run("stick", "deliver", mounts)
    assert read_json(next(stick.rglob("R00002.json")))["frames"] == 7

    assert "Deleted its copies" in device.run("records", "delete", 1, "--yes").stdout
    assert {copy.stem for copy in stick.rglob("R*")} == {"R00002"}
    stick.rename(pocket := tmp_path / "pocket")
    assert "not plugged in" in device.run("records", "delete", 2, "--yes").stdout
    pocket.rename(stick)
    device.run("stick", "deliver", mounts)
    assert not list(stick.rglob("R*"))


def test_one_stick_is_revoked_by_its_name_or_its_place_and_the_others_stay(tmp_path):
    device, mounts = Tower(tmp_path), tmp_path / "media"
    for name in ("lost", "worn", "kept"):
        (mounts / name).mkdir(parents=True)
        device.run("stick", "enrol", mounts / name)
    (lost,) = [name for name, stick in Sticks(device.data).enrolled().items() if str(stick.mounted).endswith("lost")]
    assert lost in device.run("stick", "list").stdout
    assert "no enrolled stick" in device.run("stick", "forget", "typo", status=2).stderr
    device.run("stick", "forget", lost)
    device.run("stick", "forget", mounts / "worn")
    create_record(Archive(device.data).reserve(), About(bundle="b", backend="cpu", ending="complete"))
    device.run("stick", "deliver", mounts)
    assert [path.parts[-4] for path in mounts.glob("**/*.html")] == ["kept"]


def test_a_power_mode_that_needs_a_reboot_gets_one_and_no_more(root):
    (root / "etc/nvpmodel.conf").write_text("< POWER_MODEL ID=2 NAME=MODE_30W >\n< POWER_MODEL ID=3 NAME=MODE_50W >\n")
    (root / "var/lib/nvpmodel").mkdir(parents=True)
    (root / "var/lib/nvpmodel/status").write_text("pmode:0002")
    (root / "nvpmodel").write_text(f'#!/bin/sh\nread answer; echo "$* $answer" >> {root}/asked\n')
    (root / "nvpmodel").chmod(0o755)
    (device := Tower(root)).data.mkdir()
    for _ in range(2):
        device.run("set-up", "--root", root, env={"PATH": f"{root}{os.pathsep}{os.environ['PATH']}"})
    assert (root / "asked").read_text() == f"-m 3 {'no' if in_ram(root) else 'yes'}\n-m 3 no\n"


def test_the_units_wait_for_the_gpu_and_start_the_tower_only_after_a_success():
    units = {path.stem: path.read_text() for path in ROOT.glob("deploy/system/etc/systemd/system/*.service")}
    for name in ("polyp-reid-prepare", "polyp-reid-set-up"):
        assert re.search(r"(?m)^After=.*\bnv-load-display-modules.service", units[name])
    assert not re.search(r"(?m)^OnSuccess=", "".join(units.values()))  # systemd 249 fires it after a failure too
    assert "\nExecStartPost=+systemctl start --no-block polyp-reid.service\n" in units["polyp-reid-prepare"]


def test_a_kit_names_the_packages_that_it_lacks_for_building_jetson_utils(tmp_path):
    said = []
    (tmp_path / "cmake_3.22.1_arm64.deb").touch()
    with pytest.raises(InputError, match="exists already"):  # which stops it before it fetches anything
        make_kit(Target(6, "3.10", "aarch64"), tmp_path, tmp_path, said.append)
    assert "libglew-dev" in said[0] and "libnvinfer-headers-dev" in said[0] and "cmake" not in said[0]
