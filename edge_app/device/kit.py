"""`kit`: on a connected laptop, one folder that installs the product on a device that is not."""

import hashlib
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from fnmatch import fnmatch
from importlib.metadata import PathDistribution
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from edge_app.common.errors import InputError
from edge_app.common.files import make_way, write_json
from edge_app.device.sheets import write_target
from edge_app.inference.bundle import DEFAULT_BUNDLE, sha256
from edge_app.record.store import VERSION

PROJECT = Path(__file__).parents[2]
DEPLOY = PROJECT / "deploy"
PINS = ("--constraint", DEPLOY / "versions.txt")
PYTHONS, GLIBCS = {6: "3.10", 7: "3.12"}, {6: 35, 7: 39}  # by JetPack
FOR_JETSON_UTILS = (
    *("cmake_*", "libnvinfer-headers-dev_*", "libglew-dev_*", "libnpp-dev-*", "libsoup2.4-dev_*"),
    *("libjson-glib-dev_*", "libgstreamer-plugins-bad1.0-dev_*", "libgstrtspserver-1.0-dev_*"),
)
SOURCES = ("pycuda", "evdev")  # they have no aarch64 wheels
FOR_SOURCES = ("pip", "setuptools", "wheel", "pytools", "mako")  # to install and build with, and for pycuda to run


@dataclass(frozen=True)
class Target:
    jetpack: int
    python: str
    machine: str


def make_kit(target: Target, packages: Path | None, out: Path, say: Callable[[str], None]) -> None:
    """Writes the kit.

    `packages` holds JetPack's .deb files. Without them the kit suits only an image that has TensorRT.
    """
    if not DEPLOY.is_dir():
        raise InputError("A kit is made from the project's checkout. Run 'make kit' there.")
    debs = sorted(packages.rglob("[!.]*.deb")) if packages else []
    if packages and not debs:
        raise InputError(f"{packages} holds no .deb file. The installer's guide says how to fetch JetPack's.")
    if debs and (lacking := [name for name in FOR_JETSON_UTILS if not any(fnmatch(deb.name, name) for deb in debs)]):
        say(f"To build jetson-utils on a device, the kit lacks {', '.join(lacking)}. The guide's command fetches them.")
    make_way(out)
    with TemporaryDirectory(dir=out.parent, prefix=".") as scratch:
        kit = Path(scratch, "kit")
        shutil.copytree(DEPLOY, kit, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copytree(DEFAULT_BUNDLE, kit / "bundle")
        shutil.copy(PROJECT / "docs/install.md", kit)
        write_target(kit / "target.html")
        (kit / "packages").mkdir()
        for deb in debs:
            shutil.copy(deb, kit / "packages")
        say("Building the wheel")
        _pip("wheel", "--no-deps", "--wheel-dir", kit / "wheels", PROJECT)
        say(f"Fetching wheels for Python {target.python} on {target.machine}")
        _fetch_wheels(target, kit / "wheels")
        say("Fetching the sources that the device builds")
        as_source = "--no-deps", f"--no-binary={','.join(SOURCES)}", f"--python-version={target.python}"
        _pip("download", *as_source, "--dest", kit / "sources", *PINS, *SOURCES)
        _write_notices(kit)
        contents = hashlib.sha256(_checksums(kit).encode()).hexdigest()
        write_json(kit / "kit.json", {"release": f"{VERSION}-{contents[:12]}", **asdict(target)})
        (kit / "SHA256SUMS").write_text(_checksums(kit))
        for path in (kit, *kit.rglob("*")):  # it holds nothing private, and root's umask must not matter
            path.chmod(0o755 if path.is_dir() else 0o644)
        kit.rename(out)


def _fetch_wheels(target: Target, folder: Path) -> None:
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, GLIBCS[target.jetpack] + 1))]
    options = [
        "--only-binary=:all:",
        f"--python-version={target.python}",
        *(f"--platform={t}_{target.machine}" for t in tags),
    ]
    environment = {"python_version": target.python, "python_full_version": f"{target.python}.0", "extra": ""}
    environment |= {"platform_machine": target.machine, "sys_platform": "linux", "platform_system": "Linux"}
    (own,) = folder.iterdir()
    wanted = [str(own), *FOR_SOURCES]
    while True:
        _pip("download", *options, "--dest", folder, *PINS, *wanted)
        # pip judges environment markers by the laptop, so it leaves out what only the device needs.
        wheels = sorted(folder.glob("*.whl"))
        have = {parse_wheel_filename(wheel.name)[0] for wheel in wheels}
        needs = (Requirement(text) for wheel in wheels for text in _distribution(wheel).requires or ())
        lacking = [
            r for r in needs if canonicalize_name(r.name) not in have and r.marker and r.marker.evaluate(environment)
        ]
        if not lacking:
            return
        wanted += [f"{need.name}{need.specifier}" for need in lacking]


def _distribution(wheel: Path) -> PathDistribution:
    return PathDistribution(next(p for p in zipfile.Path(wheel).iterdir() if p.name.endswith(".dist-info")))


def _write_notices(kit: Path) -> None:
    """Each wheel's licence texts are gathered, and listed after the notices that the project adds."""
    lines = []
    for wheel in sorted((kit / "wheels").iterdir()):
        about = _distribution(wheel).metadata
        classified = [
            text.rpartition(":: ")[2] for text in about.get_all("Classifier") or () if text.startswith("License")
        ]
        stated = [
            *(about.get_all("License-Expression") or ()),
            *classified,
            *(about.get_all("License") or ()),
            "see its files",
        ]
        lines.append(f"{about['Name']} {about['Version']}: {stated[0].strip().splitlines()[0][:80]}\n")
        with zipfile.ZipFile(wheel) as opened:
            for name in opened.namelist():
                if any(
                    word in Path(name).name.upper() for word in ("LICEN", "COPYING", "NOTICE")
                ) and not name.endswith((".py", "/")):
                    opened.extract(name, kit / "licences" / about["Name"])
    with (kit / "NOTICES.txt").open("a") as notices:
        notices.writelines(lines)


def _checksums(kit: Path) -> str:
    return "".join(f"{sha256(path)}  {path.relative_to(kit)}\n" for path in sorted(kit.rglob("*")) if path.is_file())


def _pip(*arguments: object) -> None:
    done = subprocess.run([sys.executable, "-m", "pip", *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"pip could not {arguments[0]} for the kit. Is this laptop online?\n{done.stderr[-1500:]}")
