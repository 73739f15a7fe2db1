"""`doctor`: every check of a device, as one sheet."""

from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from edge_app.common.errors import DeviceError, InputError
from edge_app.common.machine import device_id, device_name, room, wall_clock
from edge_app.config.schema import Config
from edge_app.device import acceptance, hardware, signal, software
from edge_app.device.acceptance import Installer
from edge_app.device.checks import Check, Status, judged
from edge_app.tower.control import ask, paused

HOLD_THE_TARGET = "Hold the lit scope about 5 cm above the printed target, with all of the square in view. Ready?"


class Sheet(BaseModel):
    device: str
    room: str
    model: str
    date: datetime | None
    status: Status  # the worst of the checks'
    checks: list[Check]
    accepted: bool = False  # it has the checks of an acceptance too


def examine(config: Config, snapshot: Path | None, installer: Installer | None = None, qa: Path | None = None) -> Sheet:
    """Runs every check, and returns the sheet.

    With an `installer` to guide, it is an acceptance. `qa` is a result of `qa pairs`.
    """
    if snapshot and (snapshot.exists() or snapshot.suffix.lower() not in (".jpg", ".jpeg")):
        raise InputError(f"{snapshot} exists already, or does not end in .jpg. Give --snapshot another name.")
    service = _service(config)
    with paused(config.socket_path), ExitStack() as stack:
        checks = [software.jetpack(), software.jetson_utils()]
        models, found = software.opened_models(config, stack)
        checks += found
        if models and (installer or qa):
            checks.append(acceptance.site_qa(qa, models.bundle.hash))
        if installer:
            checks += [acceptance.drawn_pairs(models)] if models else []
            checks += [*acceptance.pedals(config, installer), acceptance.tone(config, installer)]
            installer.ask(HOLD_THE_TARGET)
        checks += [
            signal.capture_modes(config),
            *signal.signal(config, models, snapshot, need_target=installer is not None),
            hardware.display(config),
            hardware.pedal(config),
            hardware.disk(config),
            hardware.clock(),
            hardware.power(config),
            hardware.heat(),
            hardware.place(config),
            service,
        ]
    return Sheet(
        device=device_id(),
        room=room(),
        model=device_name(),
        date=wall_clock(),
        status=max((check.status for check in checks), key=["pass", "warn", "fail"].index),
        checks=checks,
        accepted=installer is not None,
    )


def _service(config: Config) -> Check:
    try:
        status = ask(config.socket_path, {"command": "status"})
    except DeviceError:
        fix = "Reboot. If it stays away, read 'journalctl -u polyp-reid-prepare'."
        return judged("Service", False, "It is not running", fix)
    found = "; ".join(status["faults"]) or f"Running: {status['state']}"
    timings = {key: status.get(key) for key in ("fps", "frames", "dropped", "latency_ms", "stages_ms", "capture")}
    return judged("Service", not status["faults"], found, "See the guide's troubleshooting table.", evidence=timings)
