import io
import json
import shutil
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import pytest

from edge_app.inference.bundle import open_bundle, sha256
from tests.support import COMMAND, FIRST, polyp_reid, read_json
from tests.tower.rig import Tower, until

# Ends the process, as a power cut would, just before its Nth rename.
CUT = """import os, sys
from edge_app.cli.main import main
left = [int(sys.argv.pop(1))]
def cut(event, _):
    if event == "os.rename":
        left[0] -= 1
        left[0] or os._exit(9)
sys.addaudithook(cut)
main()"""


def reseal(folder, name="calibration.json"):
    manifest = read_json(folder / "manifest.json")
    manifest["files"][name] = sha256(folder / name)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return open_bundle(folder).hash[:16]


@pytest.fixture
def device(tmp_path):
    return Tower(tmp_path, backend="cpu")


@pytest.fixture
def newer(bundle_copy):
    (bundle_copy / "calibration.json").write_text("{}")
    reseal(bundle_copy)
    return bundle_copy


def in_use(device):
    return device.run("build").stdout.split("Bundle ")[1][:16]


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_install_list_and_roll_back(device, newer, models, kind):
    archive, shipped = (
        shutil.make_archive(newer.parent / "a stick", kind, newer.parent, newer.name),
        models.bundle.hash[:16],
    )
    assert reseal(newer) in polyp_reid("bundle", "verify", archive).stdout
    for _ in range(2):
        device.run("bundle", "install", archive)
    assert device.run("bundle", "list").stdout == f"{reseal(newer)}  in use\n{shipped}  shipped\n"
    assert in_use(device) == reseal(newer)
    device.run("bundle", "rollback")
    assert in_use(device) == shipped
    assert "none before it" in device.run("bundle", "rollback", status=2).stderr


def test_a_mended_model_card_is_installed_but_makes_no_other_bundle(device, bundle_copy, models):
    (bundle_copy / "MODEL_CARD.md").write_text("Mended.")
    assert models.bundle.hash[:16] in device.run("bundle", "install", bundle_copy).stdout
    assert [card.read_text() for card in bundle_copy.parent.glob("**/bundles/*/MODEL_CARD.md")] == ["Mended."]


def test_a_damaged_bundle_and_one_that_fails_its_trial_leave_the_old_one(device, newer, models):
    with np.load(newer / "golden.npz") as golden:
        wrong = dict(golden) | {"encoder.features": -golden["encoder.features"]}
    np.savez(newer / "golden.npz", **wrong)
    assert "golden.npz does not match" in device.run("bundle", "install", newer, status=2).stderr
    reseal(newer, "golden.npz")
    assert "golden output" in device.run("bundle", "install", newer, status=3).stderr
    assert in_use(device) == models.bundle.hash[:16]


def test_an_installation_cut_off_at_its_first_a_middle_or_its_last_step_leaves_the_old_bundle(device, newer, models):
    last = len(list(newer.iterdir())) + 1
    for step in (1, last // 2, last, last + 1):
        command = [sys.executable, "-B", "-c", CUT, str(step), "bundle", "install", newer, "--config", device.config]
        assert subprocess.run(command).returncode == (0 if step > last else 9)
        assert in_use(device) == (reseal(newer) if step > last else models.bundle.hash[:16])


@pytest.mark.parametrize("name", ["../out.txt", "a/../../out.txt", "..\\out.txt", "ABSOLUTE", "LINK"])
@pytest.mark.parametrize("suffix", ["zip", "tar"])
def test_an_archive_with_a_path_that_leaves_its_folder_is_refused(tmp_path, name, suffix):
    (scratch := tmp_path / "scratch").mkdir()
    archive, name = tmp_path / f"bundle.{suffix}", name.replace("ABSOLUTE", str(scratch / "out.txt"))
    if suffix == "zip":
        with zipfile.ZipFile(archive, "w") as zipped:
            (info := zipfile.ZipInfo(name)).external_attr = (0o120777 if name == "LINK" else 0o100644) << 16
            zipped.writestr(info, "..")
    else:
        with tarfile.open(archive, "w") as tarred:
            (info := tarfile.TarInfo(name)).type = tarfile.SYMTYPE if name == "LINK" else tarfile.REGTYPE
            tarred.addfile(info, io.BytesIO())
    assert "leaves its folder" in polyp_reid("bundle", "verify", archive, env={"TMPDIR": str(scratch)}, status=2).stderr
    assert not any(scratch.iterdir())


def test_the_tower_switches_between_procedures_and_never_during_one(tower, signal, newer):
    signal.showing = FIRST
    service = tower(source=signal.address).start()
    service.sees(1)
    assert "procedure is under way" in service.run("bundle", "install", newer, status=3).stderr
    signal.unplug()
    service.run("ctl", "end")
    service.run("bundle", "install", newer)
    until(lambda: service.status().get("bundle", "")[:16] == reseal(newer))
    signal.plug()
    service.sees(1)


def test_a_paused_tower_says_so_and_goes_on_even_if_whoever_paused_it_is_killed(tower, signal):
    signal.unplug()
    service = tower(source=signal.address).start()
    command = [COMMAND, "ctl", "hold", "--config", service.config]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline().startswith(b"Paused")
        assert (service.status()["state"], service.status()["faults"]) == ("maintenance", [])
        assert "paused for maintenance" in service.run("ctl", "mark", status=1).stderr
        assert "Another command" in service.run("bench", status=3).stderr
        holder.kill()
    signal.showing = FIRST
    signal.plug()
    service.sees(1)
