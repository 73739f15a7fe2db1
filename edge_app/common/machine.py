"""Facts about the machine that the product runs on."""

import ctypes
import platform
import re
import shlex
import time
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path

import psutil

FIRST_PLAUSIBLE_YEAR = 2027  # an unset clock reads 1970, or the date of the system image
AGX_RAILS = ("VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0")  # its memory's rail is a part of the last
IN_RAM = {"tmpfs", "ramfs", "devtmpfs"}


def on_jetson() -> bool:
    return Path("/etc/nv_tegra_release").exists()


def device_name() -> str:
    with suppress(OSError):
        return Path("/proc/device-tree/model").read_text().strip("\0")
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return processor[1] if processor else platform.machine()


def serial_number(root: Path = Path("/")) -> str | None:
    """Returns a Jetson module's serial number, or None on any other machine."""
    with suppress(OSError):
        return (root / "sys/firmware/devicetree/base/serial-number").read_text().strip("\0\n ")
    return None


def device_id(root: Path = Path("/")) -> str:
    return f"polyp-{serial}" if (serial := serial_number(root)) else platform.node()


def room(root: Path = Path("/")) -> str:
    """Returns the room that `set-up` has noted for this device."""
    with suppress(OSError, ValueError):
        for word in shlex.split((root / "etc/machine-info").read_text()):
            if word.startswith("LOCATION="):
                return word.removeprefix("LOCATION=")
    return ""


@cache
def identity() -> str:
    """Returns the device's name and room, as reports give them."""
    return f"{device_id()}, room {room()}" if room() else device_id()


def power_modes(root: Path = Path("/")) -> dict[str, int]:
    """Returns the numbers of a Jetson's power modes by name, because the numbers differ from board to board."""
    with suppress(OSError):
        found = re.findall(r"(?m)^<\s*POWER_MODEL\s+ID=(\d+)\s+NAME=(\S+)", (root / "etc/nvpmodel.conf").read_text())
        return {name: int(number) for number, name in found}
    return {}


def power_mode(root: Path = Path("/")) -> str | None:
    with suppress(OSError, IndexError):
        mode = int(re.findall(r"pmode:(\d+)", (root / "var/lib/nvpmodel/status").read_text())[0])
        return next((name for name, number in power_modes(root).items() if number == mode), None)
    return None


def offline_cores(cpus: Path = Path("/sys/devices/system/cpu")) -> str:
    """Returns the cores that are switched off, as the kernel lists them, such as 8-11.

    A Jetson's lower power modes switch some off.
    """
    with suppress(OSError):
        return (cpus / "offline").read_text().strip()
    return ""


@cache
def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def uptime() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def process_age() -> float:
    """Seconds since this process was started."""
    return uptime() - (psutil.Process().create_time() - psutil.boot_time())


def wall_clock() -> datetime | None:
    """Returns the date and time, or None if the clock has not been set. Use it for labels only, because it can jump."""
    now = datetime.now().astimezone().replace(microsecond=0)
    return now if now.year >= FIRST_PLAUSIBLE_YEAR else None


def temperature(zones: Path = Path("/sys/class/thermal")) -> float | None:
    """Returns the hottest sensor's degrees Celsius. psutil would skip these zones wherever there is an hwmon sensor."""
    degrees = []
    for sensor in zones.glob("thermal_zone*/temp"):
        with suppress(OSError, TypeError, ValueError):  # a Jetson's sleeping sensors make read_text raise TypeError
            degrees.append(int(sensor.read_text()) / 1000)
    return max(degrees, default=None)


def watts(monitors: Path = Path("/sys/bus/i2c/drivers/ina3221")) -> float | None:
    """Returns what a Jetson module draws. An Orin Nano or NX measures its whole supply, and an AGX its parts."""
    rails = {}
    for label in monitors.glob("*/hwmon/hwmon*/in[1-3]_label"):
        with suppress(OSError, TypeError, ValueError):
            volts, amperes = (
                int(label.with_name(f"{kind}{label.name[2]}_input").read_text()) / 1000 for kind in ("in", "curr")
            )
            rails[label.read_text().strip()] = volts * amperes
    parts = [rails[name] for name in AGX_RAILS if name in rails]
    return rails.get("VDD_IN", sum(parts) if parts else None)


def in_ram(folder: Path) -> bool:
    """Returns whether what is written there is lost at power-off."""
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    kind = next((kinds[place] for place in (folder.resolve(), *folder.resolve().parents) if place in kinds), "")
    # A Jetson's read-only root is an overlay that sends writes to RAM.
    return kind in IN_RAM or (kind == "overlay" and on_jetson())


def give_back_memory() -> None:
    """Hands freed memory back to the system.

    glibc keeps what each thread has freed, and a source or display that starts again has new threads.
    """
    ctypes.CDLL(None).malloc_trim(0)
