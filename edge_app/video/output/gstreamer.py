"""GStreamer, which only the tower's display and sound need."""

from typing import Any

from edge_app.common.errors import DeviceError, InputError


def gstreamer(setting: str) -> Any:
    """Returns the module, ready for use. `setting` is the config's key that asked for it."""
    try:
        import gi

        gi.require_version("Gst", "1.0")
        from gi.repository import Gst
    except (ImportError, ValueError) as error:
        raise DeviceError(
            f"The {setting} needs PyGObject and GStreamer ({error}). Install them, or set '{setting}: none'."
        ) from error
    Gst.init(None)
    return Gst


def launch(description: str, setting: str) -> Any:
    gst = gstreamer(setting)
    from gi.repository import GLib

    try:
        return gst.parse_launch(description)
    except GLib.Error as error:
        raise InputError(f"GStreamer cannot use the setting {setting}: {error.message}. Correct it.") from error
