"""A release: one venv under /opt/polyp-reid/releases, which nothing uses until it is whole and tried."""

import os
import shutil
from pathlib import Path

from installer.target import CONFIG, CURRENT, DATA, GROUPS, PROGRAM, USER, Target

FROM_THE_SYSTEM = ("tensorrt", "gi", "jetson_utils_python")
WHERE = """import importlib.util, sys
found = importlib.util.find_spec(sys.argv[1])
print([*(found.submodule_search_locations or []), found.origin][0])"""
# Without cuRAND, which JetPack packs apart, and against the stub of a driver that an image does not have yet.
PYCUDA = """set -e
tar -xf "$1" -C "$3" --strip-components=1 && cd "$3"
"$2" configure.py --cuda-root=/usr/local/cuda --no-cuda-enable-curand
"$2" setup.py build_ext --parallel "$(nproc)" bdist_wheel --dist-dir "$3/made"
"""


class Release:
    def __init__(self, target: Target) -> None:
        self._target, self._kit = target, target.kit
        self.folder = f"{PROGRAM}/releases/{self._kit.release}"
        self._python, self._whole = f"{self.folder}/bin/python", target / f"{self.folder}/whole"

    def make_venv(self) -> None:
        if self._whole.exists():
            return
        shutil.rmtree(self._target / self.folder, ignore_errors=True)
        self._target.run("python3", "-m", "venv", "--without-pip", self.folder)
        self._pip("install", "--no-deps", *map(self._target.inside, self._kit.files("wheels/*.whl")))
        for name in ("NOTICES.txt", "install.md"):
            shutil.copyfile(self._kit.folder / name, self._target / f"{self.folder}/{name}")
        os.sync()
        self._whole.touch()

    def add_built(self) -> None:
        """Installs pycuda and evdev. Each is built once for this Python and CUDA, and kept for later releases."""
        cuda = Path(self._target.ask("realpath", "/usr/local/cuda")).name
        for source in self._kit.files("sources/*.tar.gz"):
            name = f"{source.name.removesuffix('.tar.gz')}-python{self._kit.python}-{cuda}"
            built, scratch = f"{PROGRAM}/built/{name}", f"{PROGRAM}/built/.partial"
            if not (self._target / built).exists():
                shutil.rmtree(self._target / scratch, ignore_errors=True)
                (self._target / scratch).mkdir(parents=True)
                if name.startswith("pycuda"):
                    self._target.run("sh", "-c", PYCUDA, "sh", self._target.inside(source), self._python, scratch)
                else:
                    self._pip(
                        "wheel",
                        "--no-deps",
                        "--no-build-isolation",
                        f"--wheel-dir={scratch}/made",
                        self._target.inside(source),
                    )
                os.sync()
                (self._target / f"{scratch}/made").rename(self._target / built)
                shutil.rmtree(self._target / scratch)
            if not (added := self._target / f"{self.folder}/{name}").exists():
                wheels = (f"{built}/{wheel.name}" for wheel in (self._target / built).iterdir())
                self._pip("install", "--no-deps", "--force-reinstall", *wheels)
                os.sync()
                added.touch()

    def link_system_packages(self) -> None:
        """Links the few system packages that the release needs into it.

        The system's numpy and OpenCV would not suit.
        """
        packages, linked = f"{self.folder}/lib/python{self._kit.python}/site-packages", []
        for name in FROM_THE_SYSTEM:
            if place := self._target.ask("python3", "-s", "-c", WHERE, name):
                self._target.link(f"{packages}/{Path(place).name}", place)
                linked.append(name)
        print(f"  Capture cards will be read through {'jetson-utils' if 'jetson_utils_python' in linked else 'V4L2'}.")

    def try_out(self, backend: str | None) -> None:
        """Checks the config, the bundle in use and its golden outputs, as the service's user."""
        user = ["setpriv", f"--reuid={USER}", f"--regid={USER}", f"--groups={','.join(GROUPS)}"]
        program = ["env", f"HOME={DATA}", f"XDG_CACHE_HOME={DATA}/cache", f"{self.folder}/bin/polyp-reid"]
        self._target.run(*user, *program, "build", f"--config={CONFIG}", *([f"--backend={backend}"] if backend else []))

    def check_site(self, site: str) -> None:
        read = "from edge_app.config.site import Path, read_site; from edge_app.common.errors import reported"
        self._target.run(self._python, "-c", f"{read}\nwith reported(): read_site(Path({site!r}))")

    def switch(self) -> None:
        """Keeps the one before, and no other."""
        current = self._target / CURRENT
        before = current.readlink().name if current.is_symlink() else None
        self._target.link(CURRENT, f"releases/{self._kit.release}")
        os.sync()
        for old in (self._target / self.folder).parent.iterdir() if before != self._kit.release else ():
            if old.name not in (before, self._kit.release):
                (old / "whole").unlink(missing_ok=True)
                shutil.rmtree(old)

    def _pip(self, command: str, *words: str) -> None:
        """Runs pip from its own wheel, because Ubuntu leaves ensurepip out."""
        (pip,) = self._kit.files("wheels/pip-*.whl")
        self._target.run(
            self._python, f"{self._target.inside(pip)}/pip", command, "--no-index", "--no-cache-dir", *words
        )
