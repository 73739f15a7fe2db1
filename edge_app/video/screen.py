"""The device's own display, through GStreamer, with no desktop."""

from time import monotonic

from edge_app.common.errors import DeviceError
from edge_app.common.machine import on_jetson
from edge_app.frames.frame import Image, Size
from edge_app.video.gstreamer import gstreamer, launch

JETSON_SINK = "nvvidconv ! video/x-raw(memory:NVMM),format=NV12,width=1920,height=1080 ! nvdrmvideosink"
OTHER_SINK = "kmssink"
STALLED_SECONDS = 1.0


class GstScreen:
    def __init__(self, sink: str, size: Size) -> None:
        """`sink` is the end of a GStreamer pipeline, or auto."""
        self._gst = gstreamer("display")
        if sink == "auto":
            sink = JETSON_SINK if on_jetson() else OTHER_SINK
        caps = f"video/x-raw,format=RGB,width={size[0]},height={size[1]},framerate=0/1,pixel-aspect-ratio=1/1"
        self._frame_bytes = 3 * size[0] * size[1]
        source = f"appsrc name=overlay is-live=true format=time do-timestamp=true caps={caps}"
        self._pipeline = launch(f"{source} ! videoconvert ! {sink}", "display")
        self._source = self._pipeline.get_by_name("overlay")
        for element in self._pipeline.children:
            if element.find_property("sync"):
                element.set_property("sync", False)  # a late picture is shown at once, never dropped for being late
        self._playing = False
        self._refused: float | None = None  # since when the sink has taken no picture

    def show(self, image: Image) -> None:
        """Raises DeviceError if the display has failed. The next call starts it afresh."""
        if not self._playing:
            self._playing = True
            self._pipeline.set_state(self._gst.State.PLAYING)
        if failure := self._pipeline.get_bus().pop_filtered(self._gst.MessageType.ERROR):
            self.close()
            raise DeviceError(failure.parse_error()[0].message)
        # A slow sink must not build a queue of old pictures.
        if self._source.get_property("current-level-bytes") < self._frame_bytes:
            self._source.emit("push-buffer", self._gst.Buffer.new_wrapped(image.tobytes()))
            self._refused = None
        elif self._refused is None:
            self._refused = monotonic()
        elif monotonic() - self._refused > STALLED_SECONDS:
            self.close()
            raise DeviceError("it takes no pictures")

    def close(self) -> None:
        self._playing, self._refused = False, None
        self._pipeline.set_state(self._gst.State.NULL)
