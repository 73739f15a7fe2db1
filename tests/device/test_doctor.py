import json
import os
import subprocess
import sys
import tarfile

import cv2
import numpy as np
import pytest

from edge_app.config.schema import Config
from edge_app.device import hardware, software
from tests.support import FIRST, STANDINS, polyp_reid, read_json, screens, standin_gpu, write_video
from tests.tower.rig import Tower, until

# The command itself, but it times 10 frames, and waits for the first for as long as it is told.
QUICK = """
from edge_app.cli.main import main
from edge_app.device import signal, software
software.TIMED_FRAMES, signal.FIRST_SECONDS = 10, {}
main()
"""


def doctor(service, *options, env=None, wait=8):
    """Its exit status depends on this machine's speed, too."""
    command = [sys.executable, "-c", QUICK.format(wait), "doctor", "--json", "--config", service.config, *options]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}))
    checks = {check["name"]: check for check in json.loads(done.stdout)["checks"]}
    assert done.returncode == any(check["status"] == "fail" for check in checks.values()), done.stderr
    assert all(bool(check["fix"]) == (check["status"] != "pass") for check in checks.values())
    return checks


def test_doctor_borrows_the_card_from_the_tower_and_gives_it_back(tower, signal, tmp_path):
    signal.unplug()
    service = tower(source=signal.address).start()
    checks = doctor(service, wait=0.5)
    assert [checks[name]["status"] for name in ("Service", "Golden outputs", "Signal")] == ["pass", "pass", "fail"]
    until(lambda: service.log.count("Ready") == 2)
    assert "Paused for maintenance" in service.log


@pytest.fixture(scope="module")
def examined(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examined")
    device = Tower(folder, source=str(write_video(folder / "Jane Doe.mp4", screens(FIRST[0], FIRST[0] + 45))))
    (stranger := folder / "path/jetson_utils-1.0.dist-info").mkdir(parents=True)
    (stranger / "METADATA").write_text("Name: jetson-utils\nVersion: 1.0\n")
    env = standin_gpu(folder / "cache")
    env["PYTHONPATH"] = os.pathsep.join(map(str, [env["PYTHONPATH"], stranger.parent, STANDINS / "pedal"]))
    env["STANDIN_INPUT"] = str(stranger)
    return folder, doctor(device, "--snapshot", folder / "crop.jpg", "--report", folder / "stick", env=env)


def test_each_check_says_what_it_found(examined):
    checks = examined[1]
    statuses = {"GPU": "pass", "Engine: detector": "pass", "jetson-utils": "fail", "Service": "fail", "Pedal": "warn"}
    assert {name: checks[name]["status"] for name in statuses} == statuses
    assert checks["Signal"]["found"].startswith("640x360 at 30 Hz")
    assert "INT8" in checks["Engine: encoder"]["found"] and "tensorrt" in checks["Libraries"]["found"]


def test_the_snapshot_has_the_picture_outlined_and_the_name_blanked(examined):
    image = cv2.imread(str(examined[0] / "crop.jpg")).astype(int)
    assert image[:, :170].max() < 8 < screens(*FIRST)[0][:, :170].max()
    assert image[180, 415, 2] > 100
    assert (image[180, 185:196, 1] - image[180, 185:196, 2]).max() > 100


def test_outside_the_body_the_snapshot_shows_only_where_the_picture_is(tmp_path):
    room = np.zeros((360, 640, 3), np.uint8)
    room[:, 190:] = cv2.resize(np.uint8([[(191, 191, 0), (191, 0, 191), (191, 0, 0)]]), (450, 360), interpolation=0)
    video = write_video(tmp_path / "a.mp4", [room] * 10)
    doctor(Tower(tmp_path, source=str(video), scope={"picture": [190, 0, 640, 360]}), "--snapshot", tmp_path / "a.jpg")
    assert np.abs(cv2.imread(str(tmp_path / "a.jpg"))[30:-30, 220:-30] - 90.0).max() < 4


def test_the_sheet_and_the_support_archive_hold_no_name(examined, open_page):
    (folder,) = (examined[0] / "stick").iterdir()
    page = open_page(folder / "commissioning.html")
    assert (page.inner_text("#outcome"), page.locator("tr").count()) == ("fail", 1 + len(examined[1]))
    with tarfile.open(folder / "support.tar.gz") as archive:
        texts = {member.name: archive.extractfile(member).read().decode() for member in archive}
    assert sorted(texts) == ["commissioning.json", "config.json", "journal.txt", "versions.txt"]
    assert "Jane" not in str(texts) + page.content()


def test_a_fleets_table_has_each_devices_latest_sheet(examined, tmp_path):
    sheet = read_json(next(examined[0].glob("stick/*/commissioning.json")))
    for name, changes in {"a-9": {}, "a-10": {"status": "pass", "checks": []}, "b-1": {"room": "=1+1"}}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "commissioning.json").write_text(json.dumps(sheet | {"device": name[0]} | changes))
    rows = json.loads(polyp_reid("doctor", "--merge", tmp_path, "--report", tmp_path, "--json", status=1).stdout)
    assert [(row["device"], row["status"], "Service" in row["failed"]) for row in rows] == [
        ("a", "pass", False),
        ("b", "fail", True),
    ]
    assert "'=1+1" in (tmp_path / "fleet.csv").read_text()


@pytest.mark.parametrize(
    ("release", "status"),
    [
        ("R36 (release), REVISION: 3.0", "fail"),
        ("R36 (release), REVISION: 4.3", "pass"),
        ("R39 (release), REVISION: 2.0", "pass"),
    ],
)
def test_jetpack(tmp_path, release, status):
    (tmp_path / "release").write_text(f"# {release}, GCID: 38968081, BOARD: generic\n")
    assert software.jetpack(tmp_path / "release").status == status


@pytest.mark.parametrize(("mode", "status", "fix"), [("0000", "warn", "nvpmodel -m 1"), ("0001", "pass", "")])
def test_power_modes_go_by_name(tmp_path, mode, status, fix):
    (tmp_path / "var/lib/nvpmodel").mkdir(parents=True)
    (tmp_path / "var/lib/nvpmodel/status").write_text(f"pmode:{mode}")
    (tmp_path / "etc").mkdir()
    modes = enumerate(["15W", "25W", "MAXN_SUPER", "7W"])
    (tmp_path / "etc/nvpmodel.conf").write_text("".join(f"< POWER_MODEL ID={id} NAME={name} >\n" for id, name in modes))
    check = hardware.power(Config(), tmp_path)
    assert (check.status, fix in check.fix) == (status, True)
