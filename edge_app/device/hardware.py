"""doctor's checks of the display, pedal, disk, clock, power, temperature and the device's place."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from edge_app.common.errors import ProductError
from edge_app.common.machine import in_ram, power_mode, power_modes, serial_number, temperature, wall_clock
from edge_app.config.schema import Config
from edge_app.config.site import own_place
from edge_app.device.boot import wanted_power_mode
from edge_app.device.checks import Check, judged
from edge_app.overlay.scene import SIZE
from edge_app.tower.pedal import input_nodes, is_pedal
from edge_app.tower.procedures.recorder import LEAST_FREE_BYTES
from edge_app.video.output.screen import GstScreen, monitors

ROOMY_BYTES = 2 << 30
WARM, HOT = 80, 95  # degrees Celsius. An Orin throttles at 99


def display(config: Config) -> Check:
    if config.display == "none" or config.display_file:
        return judged("Display", False, "The config has no screen", "Set 'display: auto'.", "warn")
    try:
        GstScreen(config.display, SIZE).close()
    except ProductError as error:
        return judged("Display", False, str(error), "Run the installer again, or correct the setting.")
    plugged = [output.name for output in monitors()]
    fix = "Plug the monitor in and switch it on. After installing, reboot once."
    return judged("Display", plugged, ", ".join(plugged) or "No monitor", fix)


def pedal(config: Config) -> Check:
    try:
        import evdev
    except ImportError:
        return judged("Pedal", False, "evdev is not installed", "Run the installer again.", "warn")
    names = []
    for path, _ in input_nodes(evdev):
        with suppress(OSError):  # it has just been pulled out
            names.append(evdev.InputDevice(path).name)
    found = sorted({name for name in names if is_pedal(name, config.pedal)})
    others = f"None among: {', '.join(sorted(set(names))) or 'no input device'}"
    return judged("Pedal", found, ", ".join(found) or others, "Plug one in, or add its name to pedal.devices.", "warn")


def disk(config: Config) -> Check:
    folder = config.data_dir
    if not os.access(folder, os.W_OK):
        return judged("Disk", False, "The data folder is missing or read-only", "Run the installer again.")
    if in_ram(folder):
        return judged("Disk", False, "The data folder is in RAM", "Mount a partition there.")
    free, fix = shutil.disk_usage(folder).free, "Export and delete records, or set retention_days."
    return judged(
        "Disk", free >= ROOMY_BYTES, f"{free / 2**30:.1f} GB free", fix, "warn" if free > LEAST_FREE_BYTES else "fail"
    )


def clock() -> Check:
    now, fix = wall_clock(), "Run 'sudo timedatectl set-time', and fit a clock battery."
    return judged("Clock", now, f"{now:%Y-%m-%d %H:%M %Z}" if now else "It has not been set", fix)


def power(config: Config, root: Path = Path("/")) -> Check:
    modes, now, wanted = power_modes(root), power_mode(root), wanted_power_mode(config, root)
    if wanted not in modes:
        fix = f"Set power_mode to one of {', '.join(modes)}." if modes else "A tower needs a Jetson."
        return judged("Power mode", False, now or "None", fix, "warn")
    fix = f"Run 'sudo nvpmodel -m {modes[wanted]}' for {wanted}, and let it reboot."
    return judged("Power mode", now == wanted, now or "Unknown", fix, "warn")


def heat(zones: Path = Path("/sys/class/thermal")) -> Check:
    if (degrees := temperature(zones)) is None:
        return judged("Temperature", False, "No sensor answers", "A tower needs a Jetson.", "warn")
    fix = "Clear the vents, and see that the fan turns."
    return judged("Temperature", degrees < WARM, f"{degrees:.0f} °C", fix, "warn" if degrees < HOT else "fail")


def place(config: Config) -> Check:
    found, fix = own_place(config.site, serial := serial_number()), f"Add it to {config.site.name}, and reboot."
    said = (
        f"Room {found.room or 'not given'}"
        if found
        else f"The serial number ({serial or 'none'}) is not in the site file"
    )
    return judged("Place", found, said, fix, "warn")
