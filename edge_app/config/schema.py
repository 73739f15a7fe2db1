"""The one config file. Every command reads it, so that a recording is run as the tower would run it."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveInt, StringConstraints

from edge_app.common.errors import InputError
from edge_app.common.machine import serial_number
from edge_app.common.settings import Settings, read_settings
from edge_app.config.site import own_place
from edge_app.inference.backend import Backend
from edge_app.inference.installed import InstalledBundles
from edge_app.reid.controls.commands import Action
from edge_app.reid.scope.scope import ScopeSettings
from edge_app.video.capture.camera import ADDRESS, CaptureSettings

Key = Annotated[str, StringConstraints(pattern=r"^(KEY|BTN)_[A-Z0-9_]+$")]
KEYPAD = ("undo", "mark", "removed", "reject", "dismiss", "confirm", "pause", "next", "clear", "same")
ONLY_SHOWING = {
    *("video/x-raw", "video/x-raw(memory:NVMM)", "videoconvert", "videoscale", "nvvidconv", "queue"),
    *("nvdrmvideosink", "nv3dsink", "kmssink", "waylandsink", "ximagesink", "xvimagesink", "autovideosink", "fakesink"),
}


class PedalSettings(Settings):
    # Parts of the devices' names. Any other keyboard is left to whoever plugged it in.
    devices: list[Annotated[str, Field(min_length=1)]] = Field(default=["footswitch", "foot switch", "pedal", "keypad"])
    keys: dict[Key, Action] = Field(
        default={"KEY_A": Action.undo, "KEY_B": Action.mark, "KEY_C": Action.removed}
        | {f"KEY_KP{digit}": Action(action) for digit, action in enumerate(KEYPAD)}
    )
    held: dict[Key, Action] = Field(default={"KEY_A": Action.end, "KEY_KPENTER": Action.end})


class Config(Settings):
    source: Annotated[str, Field(min_length=1)] = "/dev/video0"
    paced: bool = True
    capture: CaptureSettings = CaptureSettings()
    scope: ScopeSettings = ScopeSettings()
    display: Annotated[str, Field(min_length=1)] = "auto"
    layout: Literal["standard", "large"] = "standard"
    sound: Annotated[str, Field(min_length=1)] = "auto"
    data_dir: Path = Path("/var/lib/polyp-reid")
    retention_days: Annotated[PositiveInt, Field(le=36_500)] | None = None
    control_socket: Path | None = None
    pedal: PedalSettings = PedalSettings()
    bundle: Path | None = None
    backend: Backend = "auto"
    site: Path = Path("site.csv")
    power_mode: str | None = None

    @property
    def bundle_in_use(self) -> Path:
        return self.bundle or InstalledBundles(self.data_dir).history()[-1]

    @property
    def socket_path(self) -> Path:
        return self.control_socket or self.data_dir / "control.sock"

    @property
    def sound_sink(self) -> str | None:
        """Returns where the tone goes, or None for silence.

        By default there is sound only where the device's own display is used, since it comes from that monitor.
        """
        if self.sound in ("none", "off", "false", "no"):
            return None
        if self.sound == "auto" and self.display != "auto":
            return None
        return self.sound

    @property
    def display_may_store(self) -> bool:
        """Returns whether the display's pictures have to be redacted.

        A GStreamer pipeline may end in a file or a socket, so only one that just converts and shows counts as storing
        nothing.
        """
        elements = {part.split()[0].partition(",")[0] for part in self.display.split("!") if part.strip()}
        branches = any("=" not in word for part in self.display.split("!") for word in part.split()[1:])
        return self.display != "auto" and (branches or not elements <= ONLY_SHOWING)

    @property
    def display_file(self) -> Path | None:
        return Path(self.display) if self.display.lower().endswith(".mp4") and "!" not in self.display else None


def load_config(path: Path | None, bundle: Path | None = None, backend: Backend | None = None) -> Config:
    """Reads the config.

    Paths in the file are relative to it. `bundle` and `backend` come from the command line, and win.
    """
    config = read_settings(path, Config) if path else Config()

    def placed(given: Path | str) -> Path:
        try:
            return (path.parent if path else Path()) / Path(given).expanduser()
        except RuntimeError:
            raise InputError(f"{path} names the home folder of an unknown user. Give the whole path.") from None

    place = own_place(placed(config.site), serial_number()) if path else None
    return config.model_copy(
        update={
            "source": config.source if ADDRESS.match(config.source) else str(placed(config.source)),
            "display": str(placed(config.display)) if config.display_file else config.display,
            "data_dir": placed(config.data_dir),
            "control_socket": config.control_socket and placed(config.control_socket),
            "bundle": bundle or (config.bundle and placed(config.bundle)),
            "site": placed(config.site),
            "scope": place.scope if place and not config.scope.picture else config.scope,
            "backend": backend or config.backend,
        }
    )
