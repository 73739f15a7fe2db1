"""The monitor's sound, through GStreamer."""

from edge_app.common.errors import DeviceError
from edge_app.common.machine import on_jetson
from edge_app.video.output.gstreamer import gstreamer, launch

JETSON_SINK = "alsasink device=plughw:HDA,3"  # HDMI or DisplayPort. The default card is the header's I2S
OTHER_SINK = "alsasink"
RATE, SECONDS = 48_000, 0.25
LONGEST_WAIT = 3 * 10**9  # nanoseconds


class Speaker:
    def __init__(self, sink: str) -> None:
        """`sink` is the end of a GStreamer pipeline, or auto."""
        self._gst = gstreamer("sound")
        source = f"audiotestsrc name=tone num-buffers=1 samplesperbuffer={round(RATE * SECONDS)} volume=0.5"
        self._description = f"{source} ! audio/x-raw,rate={RATE},channels=2 ! audioconvert ! "
        if sink == "auto":
            self._description += JETSON_SINK if on_jetson() else OTHER_SINK
        else:
            self._description += sink
            launch(self._description, "sound")  # so that a mistake in the config is refused at the start

    def play(self, pitch: int) -> None:
        """Returns when the tone is over. The device is opened for each, as the monitor may be plugged in late."""
        kinds, pipeline = self._gst.MessageType, launch(self._description, "sound")
        pipeline.get_by_name("tone").set_property("freq", pitch)
        pipeline.set_state(self._gst.State.PLAYING)
        message = pipeline.get_bus().timed_pop_filtered(LONGEST_WAIT, kinds.EOS | kinds.ERROR)
        pipeline.set_state(self._gst.State.NULL)
        if not message or message.type == kinds.ERROR:
            raise DeviceError(message.parse_error()[0].message if message else "it does not answer")
