"""The steps of installing and of removing. Each can be done twice, and the old release runs until the switch."""

import fcntl
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from installer.release import Release
from installer.target import CONFIG, CURRENT, DATA, GROUPS, PROGRAM, USER, RefusedError, Target

UNITS = "/etc/systemd/system"
SANDBOXED = ("polyp-reid.service", "polyp-reid-prepare.service", "polyp-reid-reports.service")
LINKS = {
    f"{UNITS}/multi-user.target.wants/polyp-reid-prepare.service": f"{UNITS}/polyp-reid-prepare.service",
    f"{UNITS}/timers.target.wants/polyp-reid-reports.timer": f"{UNITS}/polyp-reid-reports.timer",
    f"{UNITS}/default.target": "/lib/systemd/system/multi-user.target",  # no desktop
    f"{UNITS}/systemd-timesyncd.service": "/dev/null",  # or timedatectl would refuse to set the clock
    **{f"{UNITS}/ssh.{kind}": "/dev/null" for kind in ("service", "socket")},  # the USB console is the only way in
}
SITE, MOUNTS = "/etc/polyp-reid/site.csv", "/media/polyp-reid"
USB_MODES = "/opt/nvidia/l4t-usb-device-mode/nv-l4t-usb-device-mode-config.sh"
NO_FIRMWARE_UPDATE = "/opt/nvidia/l4t-packages/.nv-l4t-disable-boot-fw-update-in-preinstall"

Steps = list[tuple[str, Callable[[], None]]]


def carry_out(target: Target, steps: Steps, dry_run: bool) -> None:
    if dry_run:
        return print("The checks have passed. It would:", *(f"\n  {name}" for name, _ in steps), sep="")
    try:
        fcntl.flock(os.open(target / "opt", os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise RefusedError("Another installer is running. Wait for it.") from None
    with _tower_paused(target):
        for number, (name, step) in enumerate(steps, 1):
            print(f"{number} of {len(steps)}: {name}", flush=True)
            step()
    print("Done.")


@contextmanager
def _tower_paused(target: Target) -> Iterator[None]:
    """Pauses the tower, though never during a procedure.

    If the installer is killed, the pipe closes and the tower goes on.
    """
    if not _booted(target) or (not any(Path("/run/polyp-reid").glob("*.sock")) and not any(Path(DATA).glob("*.sock"))):
        yield
        return
    hold = target.command(f"{CURRENT}/bin/polyp-reid", "ctl", "hold")
    with subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        if not (holder.stdout and holder.stdout.readline()):
            raise RefusedError("The tower could not be paused, so nothing has been changed.")
        yield


def _booted(target: Target) -> bool:
    return target.live and Path("/run/systemd/system").is_dir()


class Installation:
    def __init__(self, target: Target, site: Path | None, cpu_only: bool) -> None:
        self.target, self.site, self.cpu_only = target, site, cpu_only
        self._kit, self._release = target.kit, Release(target)

    def steps(self) -> Steps:
        release, backend = self._release, None if self.target.live else "cpu"  # an image has no GPU
        steps: list[tuple[bool, str, Callable[[], None]]] = [
            (bool(self.new_packages), "Install JetPack's packages", self._install_packages),
            (True, "Make the service's user and data folder", self._add_user),
            (True, f"Install release {self._kit.release}", release.make_venv),
            (not self.cpu_only, "Build pycuda and evdev, which takes long the first time", release.add_built),
            (not self.cpu_only, "Link TensorRT, GStreamer and jetson-utils", release.link_system_packages),
            (True, "Write the config, unless the site has one", self._configure),
            (True, "Try the release", lambda: release.try_out(backend)),
            (True, "Switch to it", release.switch),
            (
                True,
                "Install the units and rules, and turn the desktop and the ways in by network off",
                self._install_system,
            ),
            (_booted(self.target), "Start it", self._start),
        ]
        return [(name, step) for wanted, name, step in steps if wanted]

    def removal(self) -> Steps:
        stop = ["systemctl", "stop", "polyp-reid*"]
        return [
            *([("Stop the service", lambda: self.target.run(*stop))] if _booted(self.target) else []),
            ("Remove the units and rules, and turn the desktop on", self._remove_system),
            (f"Remove the program. {DATA}, the config and the service's user stay", self._remove_program),
        ]

    @cached_property
    def installed_packages(self) -> dict[str, str]:
        """Returns the packages that were installed before any step had run."""
        listing = self.target.ask("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Version}\\n")
        return {words[1]: words[2] for words in map(str.split, listing.splitlines()) if words[0] == "installed"}

    @cached_property
    def kit_packages(self) -> dict[Path, tuple[str, str]]:
        """Returns each file's package and version."""
        found = {}
        for deb in [] if self.cpu_only else self._kit.files("packages/*.deb"):
            shown = subprocess.run(["dpkg-deb", "--show", deb], capture_output=True, text=True)
            if shown.returncode:
                raise RefusedError(f"{deb} is no Debian package. Fetch it again, and make the kit again.")
            name, version = shown.stdout.split()
            found[deb] = name.partition(":")[0], version
        return found

    @cached_property
    def new_packages(self) -> list[Path]:
        installed = self.installed_packages

        def newer(name: str, version: str) -> bool:
            return subprocess.call(["dpkg", "--compare-versions", version, "gt", installed.get(name, "")]) == 0

        return [deb for deb, package in self.kit_packages.items() if newer(*package)]

    def apt(self, *options: str) -> list[str]:
        """Returns an apt-get command with no sources, so that it cannot reach for the network.

        It also finishes what a power cut broke off.
        """
        settings = (
            "Dir::Etc::SourceList=/dev/null",
            "Dir::Etc::SourceParts=/dev/null",
            "Dir::Cache::pkgcache=",
            "Dir::Cache::srcpkgcache=",
        )
        install = [
            "apt-get",
            *(f"-o{setting}" for setting in settings),
            "install",
            "--yes",
            "--no-remove",
            "--no-install-recommends",
        ]
        resume = [] if options else ["sh", "-c", 'dpkg --configure -a; exec "$@"', "sh"]
        return [*resume, *install, *options, *map(self.target.inside, self.new_packages)]

    def _install_packages(self) -> None:
        """Installs the kit's packages.

        In an image, NVIDIA's packages must not look for the board whose firmware they would update.
        """
        flag = self.target / NO_FIRMWARE_UPDATE
        ours = not self.target.live and not flag.exists()
        if ours:
            self.target.write(NO_FIRMWARE_UPDATE, b"")
        try:
            self.target.run(*self.apt())
        finally:
            if ours:
                flag.unlink()

    def _add_user(self) -> None:
        for group in GROUPS:
            self.target.run("groupadd", "--system", "--force", group)
        if USER not in self.target.table("passwd"):
            self.target.run(
                "useradd", "--system", "--user-group", f"--home-dir={DATA}", "--shell=/usr/sbin/nologin", USER
            )
        for administrator in self.target.administrators():  # so that they can look into sticks and the config
            self.target.run("usermod", "--append", f"--groups={USER}", administrator)
        self.target.run("install", "--directory", f"--owner={USER}", f"--group={USER}", "--mode=750", DATA)
        self.target.run("install", "--directory", f"--group={USER}", "--mode=750", str(Path(CONFIG).parent), MOUNTS)

    def _configure(self) -> None:
        if not (self.target / CONFIG).exists():
            config = (self._kit.folder / "config.yaml").read_text()
            if self.cpu_only:
                config = config.replace("backend: auto", "backend: cpu").replace("display: auto", "display: none")
            self.target.write(CONFIG, config.encode())
        if self.site:
            self.target.write(f"{SITE}.new", self.site.read_bytes())
            try:
                self._release.check_site(f"{SITE}.new")
                self.target.write(SITE, self.site.read_bytes())
            finally:
                (self.target / f"{SITE}.new").unlink()

    def _system_files(self) -> dict[str, Path]:
        return {f"/{path.relative_to(self._kit.folder / 'system')}": path for path in self._kit.files("system/**/*")}

    def _install_system(self) -> None:
        ids = dict(zip(("UID", "GID"), self.target.table("passwd")[USER][2:4], strict=True))
        for path, source in self._system_files().items():
            text = re.sub("@([UG]ID)@", lambda found: ids[found[1]], source.read_text())
            text += (self._kit.folder / "sandbox.conf").read_text() if source.name in SANDBOXED else ""
            self.target.write(path, text.encode(), 0o755 if text.startswith("#!") else 0o644)
        for path, to in LINKS.items():
            self.target.link(path, to)
        if (modes := self.target / USB_MODES).exists():
            # Of the USB port's functions, the serial console stays.
            text = re.sub(r"(?m)^(enable_(rndis|ecm|ncm|ecm_ncm))=1", r"\1=0", modes.read_text())
            self.target.write(USB_MODES, text.encode(), 0o755)
        if not self.target.live:
            self.target.write("/etc/machine-id", b"")  # each device makes its own
        os.sync()

    def _start(self) -> None:
        self.target.run("systemctl", "daemon-reload")
        self.target.run("udevadm", "control", "--reload")
        self.target.run("systemctl", "stop", "polyp-reid.service")
        self.target.run("systemctl", "restart", "--no-block", "polyp-reid-prepare.service", "polyp-reid-reports.timer")
        print("  After a first installation, reboot. Then run 'polyp-reid doctor'.")

    def _remove_system(self) -> None:
        for path in (*LINKS, *self._system_files()):
            (self.target / path).unlink(missing_ok=True)
        if _booted(self.target):
            self.target.run("systemctl", "daemon-reload")
            self.target.run("udevadm", "control", "--reload")

    def _remove_program(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.target / PROGRAM)
