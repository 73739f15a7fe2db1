"""Puts the service's parts together, and takes them apart in the right order."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack

from edge_app.common.errors import DeviceError
from edge_app.common.machine import on_jetson
from edge_app.config.schema import Config
from edge_app.inference.backend import open_models
from edge_app.inference.bundle import Bundle, open_bundle
from edge_app.overlay.scene import Scene
from edge_app.record.archive import Archive
from edge_app.reid.result import FrameResult
from edge_app.tower.control import listening
from edge_app.tower.display import Display
from edge_app.tower.health import Health, notify_systemd
from edge_app.tower.pedal import Pedals
from edge_app.tower.procedures.pause import read_pause
from edge_app.tower.procedures.recorder import Recorder
from edge_app.tower.procedures.recovery import recover
from edge_app.tower.procedures.seal import Seal
from edge_app.tower.service import Outputs, Service
from edge_app.tower.tone import Tones
from edge_app.video.feed import Feed

log = logging.getLogger(__name__)
PRIORITIES = {logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3}


def serve(load: Callable[[], Config], stop: threading.Event) -> None:
    """Runs the service until `stop` is set, or a file that is the source ends.

    After maintenance, the config is loaded anew.
    """
    threading.excepthook = _die
    config, health = load(), Health()
    bundle, feed = open_bundle(config.bundle_in_use), Feed(config.source, config.capture, config.paced)
    with ExitStack() as stack:
        recorder = stack.enter_context(Recorder(config.data_dir, config.retention_days, health))
        screen = stack.enter_context(ExitStack())
        display = screen.enter_context(Display(config, health, feed.lossless))
        tones = screen.enter_context(Tones(config.sound_sink, health))
        stack.callback(notify_systemd, "STOPPING=1")
        while _round(config, bundle, feed, Outputs(recorder, display, tones, health), stop):
            shown = config.display, config.layout, config.sound, feed.lossless
            config = load().model_copy(update={"data_dir": config.data_dir})
            bundle, feed = open_bundle(config.bundle_in_use), Feed(config.source, config.capture, config.paced)
            recorder.retention_days = config.retention_days
            if (config.display, config.layout, config.sound, feed.lossless) != shown:
                screen.close()
                health.report("display", None)
                display = screen.enter_context(Display(config, health, feed.lossless))
                tones = screen.enter_context(Tones(config.sound_sink, health))
    if recorder.unwritten:
        raise DeviceError(f"Records could not be written to {config.data_dir}. Free or replace the disk.")


def _round(config: Config, bundle: Bundle, feed: Feed, outputs: Outputs, stop: threading.Event) -> bool:
    """Runs the service until it stops or makes way for maintenance. Returns whether another round is to follow."""
    display, health, seal = outputs.display, outputs.health, Seal(config.data_dir)
    with ExitStack() as control, ExitStack() as device:
        if not config.display_file:  # building engines takes minutes
            display.show(Scene(FrameResult(0.0), "waiting", message="Starting"), 0.0)
        models = device.enter_context(open_models(bundle, config.backend))
        service = Service(models, config.scope, feed, seal, outputs)
        try:
            service.pedals = device.enter_context(Pedals(config.pedal, health, service.commands.press)).names
        except ImportError:
            log.warning("evdev is not installed, so pedals and keypads are off")
            health.report("pedal", "No pedal: evdev is not installed" if on_jetson() else None)
        try:
            control.enter_context(listening(config.socket_path, service.commands.answer))
        except OSError as error:
            health.report("control", f"No control socket: {error.strerror or error}")
        service.lifecycle.take_over(recover(Archive(config.data_dir), models, seal), read_pause(config.data_dir))
        log.info("Ready, on the %s back end with bundle %s", models.backend, bundle.hash[:16])
        device.enter_context(feed)
        if not service.run(stop):
            return False
        health.rest()
        device.close()
        service.stand_by(stop)
        health.rest()
    return not stop.is_set()


def _die(failure: threading.ExceptHookArgs) -> None:
    """Ends the process when a thread has failed.

    Without its display thread, say, the service would show an old picture as live. systemd starts a whole one.
    """
    log.error("A part of the service has failed", exc_info=failure.exc_value)
    os._exit(DeviceError.exit_status)


def log_to_journal() -> None:
    """Sets up logging. systemd sends standard error to the journal, and reads each line's priority from its start."""

    def prioritised(record: logging.LogRecord) -> bool:
        record.priority = f"<{PRIORITIES.get(record.levelno, 3)}>" if "JOURNAL_STREAM" in os.environ else ""
        return True

    handler = logging.StreamHandler(sys.stderr)
    handler.addFilter(prioritised)
    handler.setFormatter(logging.Formatter("%(priority)s%(message)s"))
    logging.getLogger("edge_app").addHandler(handler)
    logging.getLogger("edge_app").setLevel(logging.INFO)
