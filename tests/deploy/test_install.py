"""The real kit and installer, on a fresh Debian root file system. IMAGE=arm64 emulates a Jetson's processor."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from edge_app.device.kit import Target, make_kit
from tests.support import ROOT, read_json, read_video, write_video

pytestmark = pytest.mark.skipif(
    bool(os.geteuid()) or not shutil.which("debootstrap"), reason="needs root and debootstrap"
)

ARCHITECTURE = os.environ.get("IMAGE", "amd64")
MACHINE = {"amd64": "x86_64", "arm64": "aarch64"}[ARCHITECTURE]
CONFIG, RECORD = "etc/polyp-reid/config.yaml", "var/lib/polyp-reid/records/R00001.sqlite"
USB_MODES = "opt/nvidia/l4t-usb-device-mode/nv-l4t-usb-device-mode-config.sh"
NO_FIRMWARE_UPDATE = "/opt/nvidia/l4t-packages/.nv-l4t-disable-boot-fw-update-in-preinstall"
ENTER = 'for f in proc dev; do mount --rbind /$f "$0/$f"; done; exec chroot "$0" "$@"'


def inside(root, *command, status=0, **options):
    """With no network."""
    words = ["unshare", "--mount", "--net", "sh", "-c", ENTER, root, *command]
    env = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8"}
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, env=env, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def installer(kit, root, *options):
    return list(map(str, [sys.executable, kit / "install.py", "--root", root, *options]))


def install(kit, root, *options, status=0):
    done = subprocess.run(installer(kit, root, *options), capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stdout + done.stderr
    return done.stdout + done.stderr


def state(root):
    return {path: (path.lstat().st_size, path.lstat().st_mtime_ns) for path in root.rglob("*") if not path.is_dir()}


def copy(source, target):
    subprocess.run(["cp", "--archive", source, target], check=True)
    return target


def resealed(kit, folder, release, change=lambda kit: None):
    other = copy(kit, folder)
    (other / "kit.json").write_text(json.dumps(read_json(kit / "kit.json") | {"release": release}))
    change(other)
    files = (path for path in other.rglob("*") if path.is_file() and path.name != "SHA256SUMS")
    sums = [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(other)}\n" for path in files]
    (other / "SHA256SUMS").write_text("".join(sums))
    return other


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    root = tmp_path_factory.mktemp("image")
    subprocess.run([ROOT / "tests/deploy/image.sh", ARCHITECTURE, root], check=True)
    inside(root, "useradd", "--groups", "sudo", "fitter")
    inside(root, "chpasswd", input="fitter:only for this test")
    yield root
    shutil.rmtree(root)


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    make_kit(Target(6, "3.11", MACHINE), None, folder := tmp_path_factory.mktemp("stick") / "a kit", print)
    return folder


@pytest.fixture(scope="module")
def installed(image, kit, tmp_path_factory):
    install(kit, root := copy(image, tmp_path_factory.mktemp("installed") / "root"), "--cpu-only")
    yield root
    shutil.rmtree(root)


@pytest.fixture
def copied(tmp_path):
    yield lambda root: copy(root, tmp_path / "root")
    shutil.rmtree(tmp_path)


def test_offline_and_as_the_services_user_it_finds_the_polyp_in_real_frames(shared, installed):
    write_video(installed / "tmp/clip.mp4", list(read_video(shared / "data/clips/ldpolypvideo.mp4"))[:60], rate=25)
    (installed / "tmp/clip.mp4").chmod(0o644)
    inside(installed, "polyp-reid", "run", "/tmp/clip.mp4", "--backend", "cpu", "--out", "/tmp/out")
    assert len(read_json(installed / "tmp/out/summary.json")["polyps"]) == 1
    assert inside(installed, "stat", "--format=%U %a", "/tmp/out/summary.json").split() == ["polyp-reid", "640"]
    assert inside(installed, "runuser", "-u", "fitter", "ls", "/media/polyp-reid") == ""
    versions = "import cv2, numpy; print(cv2.__version__[:4], numpy.__version__[:4])"
    assert inside(installed, "/opt/polyp-reid/current/bin/python", "-c", versions).split() == ["4.11", "1.26"]


def test_systemd_finds_the_units_sound_and_the_towers_well_confined(installed):
    units = sorted(path.name for path in installed.glob("etc/systemd/system/polyp-reid*"))
    said = inside(installed, "systemd-analyze", "verify", "--man=no", *units).splitlines()
    assert (len(units), [line for line in said if "RestartMode" not in line]) == (5, [])  # which came with systemd 254
    report = inside(installed, "systemd-analyze", "security", "--offline=true", "polyp-reid.service")
    print(score := re.search(r"exposure level.*: ([\d.]+)", report)[1])
    assert float(score) <= 3.0  # well inside the range that systemd rates OK, which ends at 5
    assert inside(installed, "systemctl", "get-default") == "multi-user.target\n"
    assert "@" not in (installed / "etc/udev/rules.d/90-polyp-reid.rules").read_text().replace("getty@", "")


def test_a_dry_run_and_every_refusal_change_nothing(image, kit, copied, tmp_path):
    root = copied(image)
    before = state(root)
    assert "Switch to it" in install(kit, root, "--cpu-only", "--dry-run")
    assert "For TensorRT, neither the system nor the kit has python3-libnvinfer" in install(kit, root, status=2)
    other = resealed(kit, tmp_path / "kit", "other")
    (other / "wheels/stray-1-py3-none-any.whl").touch()
    assert "not a part of the kit" in install(other, root, "--cpu-only", status=2)
    next(other.glob("wheels/numpy*")).write_text("cut short")
    assert "numpy" in install(other, root, "--cpu-only", status=2)
    assert state(root) == before
    inside(root, "chpasswd", input="fitter:nvidia")
    assert "fitter has a default password" in install(kit, root, "--cpu-only", status=2)
    inside(root, "passwd", "--lock", "fitter")
    assert "Nobody could log in" in install(kit, root, "--cpu-only", status=2)


def test_jetpacks_packages_go_in_offline_and_only_their_bindings_reach_the_venv(installed, kit, copied, tmp_path):
    """NVIDIA's packages cannot be had here, so empty ones have their names, and pycuda is left out."""
    root, names = copied(installed), ["libnvinfer10", "libnvonnxparsers10", "g++", "python3-dev", "python3-gi"]
    names += ["gir1.2-gstreamer-1.0", "gstreamer1.0-plugins-base", "gstreamer1.0-alsa"]
    names += ["nvidia-l4t-gstreamer", "nvidia-l4t-dla-compiler"]
    names += [f"cuda-{part}-12-6" for part in ("nvcc", "cudart-dev", "driver-dev", "profiler-api")]
    (root / "etc/nv_tegra_release").write_text("# R36 (release), REVISION: 4.3, GCID: 38968081, BOARD: generic\n")

    def with_packages(depends):
        def add(other):
            shutil.rmtree(other / "sources")
            for name in (*names, "python3-libnvinfer"):
                (source := tmp_path / depends / name / "DEBIAN").mkdir(parents=True)
                fields = f"Package: {name}\nVersion: 10.3\nArchitecture: all\nMaintainer: -\nDescription: -\n"
                (source / "control").write_text(f"{fields}Depends: {depends}\n")
                if name.startswith("nvidia-l4t"):  # without the flag, NVIDIA's look for a board to update
                    (source / "preinst").write_text(f"#!/bin/sh\ntest -e {NO_FIRMWARE_UPDATE}\n")
                    (source / "preinst").chmod(0o755)
                for module in ("tensorrt", "stranger") if name == "python3-libnvinfer" else ():
                    (package := source.parent / "usr/lib/python3/dist-packages" / module).mkdir(parents=True)
                    (package / "__init__.py").touch()
                subprocess.run(["dpkg-deb", "--build", source.parent, other / "packages"], check=True)

        return resealed(kit, tmp_path / f"kit {depends}", read_json(kit / "kit.json")["release"], add)

    (root / USB_MODES).parent.mkdir(parents=True)
    (root / USB_MODES).write_text("enable_rndis=1\nenable_acm=1\nenable_ecm=1\n")
    lacking = install(kit, root, status=2)
    assert "nvidia-l4t-gstreamer" in lacking and "nvidia-l4t-dla-compiler" in lacking
    assert "libcudnn9" in install(with_packages("libcudnn9"), root, status=2)
    assert "read through V4L2" in install(with_packages("python3"), root)
    assert not (root / NO_FIRMWARE_UPDATE[1:]).exists()
    assert (root / USB_MODES).read_text() == "enable_rndis=0\nenable_acm=1\nenable_ecm=0\n"
    assert inside(root, "systemctl", "is-enabled", "ssh.service", "ssh.socket", status=1).split() == ["masked"] * 2
    inside(root, python := "/opt/polyp-reid/current/bin/python", "-c", "import tensorrt")
    assert "No module named 'stranger'" in inside(root, python, "-c", "import stranger", status=1)


def test_an_upgrade_killed_at_each_step_leaves_a_device_that_starts_and_keeps_what_is_the_sites(
    installed, kit, copied, tmp_path
):
    root, newer = copied(installed), resealed(kit, tmp_path / "kit", "newer")
    (root / CONFIG).write_text(config := "backend: cpu\nretention_days: 30\n")
    (root / RECORD).parent.mkdir()
    (root / RECORD).write_text("a record")
    running = []
    for step in range(1, install(newer, root, "--cpu-only", "--dry-run").count("\n")):
        command = ["unshare", "--pid", "--kill-child", *installer(newer, root, "--cpu-only")]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            next(line for line in process.stdout if line.startswith(f"{step} of"))
            if step == 2:  # well into the venv
                while not any(root.glob("opt/polyp-reid/releases/newer/lib/*/site-packages/*")):
                    assert process.poll() is None
            process.kill()
        assert "golden outputs" in inside(root, "polyp-reid", "build")
        running.append((root / "opt/polyp-reid/current").readlink().name == "newer")
    assert (len(running), running[:4], running[-1]) == (6, [False] * 4, True)
    for _ in range(2):
        install(newer, root, "--cpu-only")
    assert len(list(root.glob("opt/polyp-reid/releases/*"))) == 2
    install(newer, root, "--uninstall")
    left = {str(path.relative_to(root)) for path in state(root) if "polyp-reid" in str(path.relative_to(root))}
    assert (left, (root / CONFIG).read_text(), (root / RECORD).read_text()) == ({CONFIG, RECORD}, config, "a record")


def test_a_release_that_fails_its_trial_is_not_switched_to(installed, kit, copied, tmp_path):
    root = copied(installed)
    broken = resealed(kit, tmp_path / "kit", "broken", lambda other: next(other.glob("wheels/onnxruntime*")).unlink())
    assert subprocess.run(installer(broken, root, "--cpu-only"), capture_output=True).returncode == 3
    assert "golden outputs" in inside(root, "polyp-reid", "build")
    (site := tmp_path / "site.csv").write_text("serial,time_zone\n1421,Europe/Olso\n")
    assert "no time zone" in install(kit, root, "--cpu-only", "--site", site, status=3)
    assert not any(root.glob("etc/polyp-reid/site*"))


@pytest.mark.parametrize(("jetpack", "python"), [(6, "3.10"), (7, "3.12")])
def test_a_kit_resolves_for_each_jetpack(tmp_path, jetpack, python):
    make_kit(Target(jetpack, python, "aarch64"), None, kit := tmp_path / "kit", print)
    wheels = [path.name for path in kit.glob("wheels/*")]
    assert all(name.endswith(("aarch64.whl", "any.whl")) for name in wheels)
    assert any(name.startswith(f"numpy-1.26.4-cp{python.replace('.', '')}") for name in wheels)
    assert sorted(Path(path.name).name.partition("-")[0] for path in kit.glob("sources/*")) == ["evdev", "pycuda"]
    assert "data:image/jpeg" in (kit / "target.html").read_text()
    assert re.search(r"(?m)^av [\d.]+: BSD", (kit / "NOTICES.txt").read_text())
    shutil.rmtree(kit)
