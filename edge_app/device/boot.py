"""What root does at every boot: the device's name, room and time zone, its power mode, and a stream's drop-in."""

import ipaddress
import re
import shlex
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from edge_app.common.errors import InputError
from edge_app.common.files import put_in_place, write_whole
from edge_app.common.machine import device_id, in_ram, power_mode, power_modes, serial_number
from edge_app.config.schema import Config
from edge_app.config.site import own_place
from edge_app.video.capture.camera import ADDRESS

DROP_IN = "run/systemd/system/polyp-reid.service.d/stream.conf"


def set_up(config: Config, root: Path) -> None:
    """Gives this device its own settings.

    One image serves many devices, so none of this can be done before flashing.
    """
    name, place, live = device_id(root), own_place(config.site, serial_number(root)), root == Path("/")
    if serial_number(root):
        hosts = re.sub(r"(?m)^127\.0\.1\.1\s.*\n?", "", (root / "etc/hosts").read_text()).rstrip("\n")
        _write(root / "etc/hosts", f"{hosts}\n127.0.1.1\t{name}\n")
        _write(root / "etc/hostname", f"{name}\n")
        _write(root / "etc/machine-info", f"LOCATION={shlex.quote(place.room if place else '')}\n")
        if live:
            socket.sethostname(name)
    if place and place.time_zone:
        (partial := root / "etc/.localtime").unlink(missing_ok=True)
        partial.symlink_to(f"/usr/share/zoneinfo/{place.time_zone}")
        put_in_place(partial, root / "etc/localtime")
    _power(config, root)
    (root / DROP_IN).unlink(missing_ok=True)
    if ADDRESS.match(config.source):
        _write(root / DROP_IN, stream_drop_in(config.source))
    if live:
        subprocess.run(["systemctl", "daemon-reload"], check=False)


def stream_drop_in(source: str) -> str:
    try:
        address = ipaddress.ip_address(urlsplit(source).hostname or "")
    except ValueError:
        raise InputError(
            "The setting source has to give the stream's IP address: the tower looks up no names."
        ) from None
    family = "AF_INET" if address.version == 4 else "AF_INET6"
    return f"[Service]\nPrivateNetwork=no\nRestrictAddressFamilies={family}\nIPAddressAllow={address}\n"


def wanted_power_mode(config: Config, root: Path = Path("/")) -> str | None:
    """Returns the config's power mode, or else the one with the most watts.

    MAXN is passed over, since the board cannot hold it for good.
    """
    rated = {name: int(watts[1]) for name in power_modes(root) if (watts := re.fullmatch(r"\D*(\d+)W", name))}
    return config.power_mode or max(rated, key=rated.__getitem__, default=None)


def _power(config: Config, root: Path) -> None:
    modes, wanted = power_modes(root), wanted_power_mode(config, root)
    if wanted in modes and wanted != power_mode(root):
        answer = b"yes\n" if _first_try(config.data_dir / f"rebooted-for-mode-{modes[wanted]}") else b"no\n"
        subprocess.run(["nvpmodel", "-m", str(modes[wanted])], input=answer, check=False)
    if modes and shutil.which("jetson_clocks"):
        subprocess.run(["jetson_clocks"], check=False)


def _first_try(note: Path) -> bool:
    """Leaves a note and returns True, the first time only.

    Some power modes need a reboot, and the note stops that from looping.
    """
    with suppress(OSError):
        if not note.exists() and not in_ram(note.parent):
            write_whole(note, "")
            return True
    return False


def _write(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, text)
        path.chmod(0o644)
