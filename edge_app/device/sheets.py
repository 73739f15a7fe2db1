"""Commissioning sheets: one device's, with its support archive, and a fleet's in one table."""

import io
import json
import platform
import shutil
import subprocess
import sys
import tarfile
from importlib import metadata
from itertools import count
from pathlib import Path

from pydantic import ValidationError

from edge_app.common.errors import InputError
from edge_app.common.files import make_way, read_text, result_folder, write_whole
from edge_app.common.pages import render
from edge_app.common.tables import write_table
from edge_app.config.schema import Config
from edge_app.device.doctor import Sheet
from edge_app.device.target import drawn_target
from edge_app.frames.host import encode_image
from edge_app.video.capture.camera import ADDRESS, card_of

SHEET = "commissioning.json"
JOURNAL_LINES = 2000
OF_A_PROCEDURE = ("Event ", "Procedure ", "Recording as ", "Resuming ", "Closed ", "Deleted ", "Joined ", "Tone ")


def write_sheet(sheet: Sheet, config: Config, parent: Path) -> Path:
    """Writes the sheet into a folder of its own, so that one stick serves a whole fleet."""
    folder = next(path for number in count(1) if not (path := parent / f"{sheet.device}-{number}").exists())
    folder.mkdir(mode=0o750, parents=True)
    write_support(sheet, config, folder / "support.tar.gz")
    write_whole(folder / "commissioning.html", render("device/commissioning.html", sheet=sheet))
    write_whole(folder / SHEET, sheet.model_dump_json(indent=1))
    return folder


def write_support(sheet: Sheet, config: Config, path: Path) -> None:
    """Writes the support archive, which has no patient data.

    The checks' evidence has the engines' layers, the timings and the card's formats.
    """
    files = {
        SHEET: sheet.model_dump_json(indent=1),
        "config.json": _settings(config),
        "versions.txt": _versions(),
        "journal.txt": _journal(),
    }
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            (member := tarfile.TarInfo(name)).size = len(content := text.encode())
            archive.addfile(member, io.BytesIO(content))
    write_whole(path, packed.getvalue())


def write_target(path: Path) -> None:
    make_way(path)
    write_whole(path, render("device/target.html", target=encode_image(drawn_target(), 98)))


def _versions() -> str:
    """Returns the versions of the kernel, of the Python packages, and of the system's packages that
    the tower rests on.
    """
    packages = sorted(f"{found.name} {found.version}" for found in metadata.distributions())
    system = _output("dpkg-query", "--show", "nvidia-l4t-*", "*nvinfer*", "cuda-*", "gstreamer1.0-*", "systemd")
    return "\n".join([platform.platform(), sys.version, *packages, system])


def _output(*command: str) -> str:
    """Returns what a command prints, or nothing if the program is missing."""
    return (
        subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
        if shutil.which(command[0])
        else ""
    )


def _settings(config: Config) -> str:
    """Returns the config as JSON, less a stream's password and any file's name."""
    kind = "a stream" if ADDRESS.match(config.source) else "a file"
    hidden = {"source": config.source if card_of(config.source) else kind}
    hidden |= {} if config.display in ("auto", "none") else {"display": "a file or a pipeline"}
    hidden |= {} if config.sound in ("auto", "none") else {"sound": "a pipeline"}
    return json.dumps(config.model_dump(mode="json") | hidden, indent=1)


def _journal() -> str:
    """Returns the journal without what happened in procedures, and when.

    Beside the day's list, a time would name a patient.
    """
    text = _output("journalctl", "--unit=polyp-reid*", f"--lines={JOURNAL_LINES}", "--output=cat", "--no-pager")
    return "".join(line for line in text.splitlines(True) if not line.startswith(OF_A_PROCEDURE))


def fleet(folder: Path) -> tuple[list[str], list[list[str]]]:
    """Returns columns, and a row for each device's latest sheet: by the folder's number, as a clock may be wrong."""
    sheets = {}
    for path in sorted(folder.rglob(SHEET), key=lambda path: (len(path.parent.name), path.parent.name)):
        try:
            found = Sheet.model_validate_json(read_text(path))
            sheets[found.device] = found
        except ValidationError as error:
            raise InputError(f"{path} is damaged. Run 'polyp-reid doctor --report' on that device again.") from error
    if not sheets:
        raise InputError(f"{folder} holds no {SHEET}. Give --merge the folder that --report was given.")
    rows = [
        [
            *(sheet.device, sheet.room, f"{sheet.date:%Y-%m-%d}" if sheet.date else "", sheet.status),
            next((check.found for check in sheet.checks if check.name == "Bundle" and not check.fix), ""),
            *(", ".join(check.name for check in sheet.checks if check.status == kind) for kind in ("fail", "warn")),
        ]
        for _, sheet in sorted(sheets.items())
    ]
    return ["device", "room", "date", "status", "bundle", "failed", "warned"], rows


def write_fleet(columns: list[str], rows: list[list[str]], out: Path) -> Path:
    with result_folder(out, also=("fleet.csv",)):
        write_table(out / "fleet.csv", columns, rows)
    return out / "fleet.csv"
