"""`doctor`: every check of a device, as one sheet."""

from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from edge_app.common.errors import DeviceError, InputError
from edge_app.common.machine import device_id, device_name, room, wall_clock
from edge_app.device import hardware, signal, software
from edge_app.device.checks import Check, Status, judged
from edge_app.tower.config import Config
from edge_app.tower.control import ask, paused


class Sheet(BaseModel):
    device: str
    room: str
    model: str
    date: datetime | None
    status: Status  # the worst of the checks'
    checks: list[Check]


def examine(config: Config, snapshot: Path | None) -> Sheet:
    if snapshot and (snapshot.exists() or snapshot.suffix.lower() not in (".jpg", ".jpeg")):
        raise InputError(f"{snapshot} exists already, or does not end in .jpg. Give --snapshot another name.")
    service = _service(config)
    with paused(config.socket_path):
        checks = [
            software.jetpack(),
            software.jetson_utils(),
            *software.models(config),
            signal.capture_modes(config),
            *signal.signal(config, snapshot),
            hardware.display(config),
            hardware.pedal(config),
            hardware.disk(config),
            hardware.clock(),
            hardware.power(config),
            hardware.heat(),
            hardware.place(config),
            service,
        ]
    worst = max((check.status for check in checks), key=["pass", "warn", "fail"].index)
    return Sheet(device=device_id(), room=room(), model=device_name(), date=wall_clock(), status=worst, checks=checks)


def _service(config: Config) -> Check:
    try:
        status = ask(config.socket_path, {"command": "status"})
    except DeviceError:
        fix = "Reboot. If it stays away, read 'journalctl -u polyp-reid-prepare'."
        return judged("Service", False, "It is not running", fix)
    found = "; ".join(status["faults"]) or f"Running: {status['state']}"
    return judged("Service", not status["faults"], found, "See the guide's troubleshooting table.")
