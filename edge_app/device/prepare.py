"""Gets the engines ready before the tower starts, and says on the screen how that is going."""

import time
from collections.abc import Callable
from contextlib import suppress

from edge_app.common.errors import DeviceError, ProductError
from edge_app.config.schema import Config
from edge_app.inference.backend import Models, open_models
from edge_app.inference.bundle import open_bundle
from edge_app.overlay.scene import Scene, State
from edge_app.reid.result import FrameResult
from edge_app.tower.display import Display
from edge_app.tower.health import Health
from edge_app.tower.pedal import Pedals
from edge_app.video.feed import Feed

FAULT_SECONDS = 60  # on the screen, before systemd tries again


def prepare(config: Config, say: Callable[[str], None]) -> Models:
    """Returns the models, closed again. Cached engines that give wrong outputs are built afresh, once."""
    bundle = open_bundle(config.bundle_in_use)
    with suppress(DeviceError), open_models(bundle, config.backend, say=say) as models:
        return models
    with open_models(bundle, config.backend, say=say, afresh=True) as models:
        return models


def prepare_on_screen(load: Callable[[], Config], say: Callable[[str], None]) -> Models:
    config: Config | None = None
    with suppress(ProductError):
        config = load()
    with Display(config or Config(), Health(), lossless=False) as display:

        def show(message: str, state: State = "preparing") -> None:
            display.show(Scene(FrameResult(0.0), state, message=message), 0.0)

        def progress(step: str) -> None:
            say(step)
            show(step)

        try:
            config = config or load()  # one that cannot be read fails again here, where the fault is shown
            _try_settings(config)
            return prepare(config, progress)
        except ProductError as error:
            say(str(error))
            for _ in range(FAULT_SECONDS):  # a monitor may be switched on late
                show("The tower cannot start. Run 'polyp-reid doctor'", "fault")
                time.sleep(1)
            raise


def _try_settings(config: Config) -> None:
    """Checks the settings that only the tower reads.

    If it refused them, the two units would start each other for ever.
    """
    Feed(config.source, config.capture, config.paced)
    with suppress(ImportError):
        Pedals(config.pedal, Health(), lambda action: None)
