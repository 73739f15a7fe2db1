"""The kit, and the system that it goes into: the running one, or a root file system in a folder."""

import json
import os
import subprocess
from pathlib import Path

PROGRAM = "/opt/polyp-reid"
CURRENT, CONFIG, DATA = f"{PROGRAM}/current", "/etc/polyp-reid/config.yaml", "/var/lib/polyp-reid"
USER, GROUPS = "polyp-reid", ("video", "render", "input", "audio", "systemd-journal")
PATH = "/usr/local/cuda/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# In namespaces of its own: the mounts go with the command, and there is no network to reach.
# Without /sys: under emulation, ONNX Runtime would take the laptop's processors for Arm ones, and crash.
ENTER = """set -e
root=$1 kit=$2
shift 2
mount --bind "$kit" "$root/mnt"
for folder in proc dev; do mount --rbind "/$folder" "$root/$folder"; done
exec chroot "$root" "$@"
"""


class RefusedError(Exception):
    exit_status = 2


class FailedError(RefusedError):
    exit_status = 3


class Kit:
    def __init__(self, folder: Path) -> None:
        try:
            about = json.loads((folder / "kit.json").read_text())
        except (OSError, ValueError):
            raise RefusedError(
                f"{folder} is not a whole kit. Make one with 'make kit', and run its install.py."
            ) from None
        self.folder, self.release = folder, about["release"]
        self.python, self.machine = about["python"], about["machine"]

    def files(self, pattern: str) -> list[Path]:
        """Returns the kit's files that match, less the hidden ones that macOS leaves on a stick."""
        return sorted(path for path in self.folder.glob(pattern) if path.is_file() and not path.name.startswith("."))


class Target:
    def __init__(self, root: Path, kit: Kit) -> None:
        if not (root / "etc/passwd").is_file() or not (root / "var/lib/dpkg/status").is_file():
            raise RefusedError(f"{root} is not a root file system. Give --root the folder Linux_for_Tegra/rootfs.")
        self.root, self.kit, self.live = root, kit, root == Path("/")

    def __truediv__(self, path: str) -> Path:
        return self.root / path.lstrip("/")

    def inside(self, in_kit: Path) -> str:
        """Returns how commands in the target name a file of the kit."""
        return str(in_kit if self.live else "/mnt" / in_kit.relative_to(self.kit.folder))

    def command(self, *words: str) -> list[str]:
        enter = (
            []
            if self.live
            else ["unshare", "--mount", "--net", "sh", "-c", ENTER, "sh", str(self.root), str(self.kit.folder)]
        )
        settings = [f"PATH={PATH}", "LANG=C.UTF-8", "DEBIAN_FRONTEND=noninteractive", "PIP_CONFIG_FILE=/dev/null"]
        return [*enter, "/usr/bin/env", "-i", "-C", "/", *settings, *words]

    def ask(self, *words: str) -> str:
        """Runs a command in the target. Returns its output, or nothing if it fails."""
        done = subprocess.run(self.command(*words), capture_output=True, text=True, stdin=subprocess.DEVNULL)
        return "" if done.returncode else done.stdout.strip()

    def run(self, *words: str) -> None:
        done = subprocess.run(
            self.command(*words), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, stdin=subprocess.DEVNULL
        )
        if done.returncode:
            raise FailedError(f"{' '.join(words)[:200]} has failed:\n{done.stdout.decode(errors='replace')[-3000:]}")

    def table(self, name: str) -> dict[str, list[str]]:
        """Reads passwd, shadow or group, and returns the rows by their first field."""
        return {line.split(":")[0]: line.split(":") for line in (self / f"etc/{name}").read_text().splitlines()}

    def administrators(self) -> list[str]:
        return [name for name in self.table("group").get("sudo", [""])[-1].split(",") if name]

    def write(self, path: str, content: bytes, mode: int = 0o644) -> None:
        """Writes a file so that, after a power cut, it is either the old one or the new one."""
        (partial := _partial(self / path)).write_bytes(content)
        partial.chmod(mode)
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(self / path)

    def link(self, path: str, to: str) -> None:
        (partial := _partial(self / path)).symlink_to(to)
        partial.replace(self / path)


def _partial(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    (partial := path.with_name(f".{path.name}.partial")).unlink(missing_ok=True)
    return partial
