"""The process that screen.py starts. For each line of its input, it shows the picture that is in the shared memory."""

import mmap
import os
import sys
from collections.abc import Iterator
from time import monotonic

from edge_app.common.errors import DeviceError, ProductError
from edge_app.video.output.gstreamer import gstreamer, launch

STALLED_SECONDS = 1.0


def shown(sink: str, shared: int, width: int, height: int) -> Iterator[None]:
    """Shows the pictures. It yields once it is ready, and then after each one."""
    gst, pixels = gstreamer("display"), mmap.mmap(shared, 0)
    caps = f"video/x-raw,format=RGB,width={width},height={height},framerate=0/1,pixel-aspect-ratio=1/1"
    pipeline = launch(
        f"appsrc name=overlay is-live=true format=time do-timestamp=true caps={caps} ! videoconvert ! {sink}", "display"
    )
    for element in pipeline.children:
        if element.find_property("sync"):
            element.set_property("sync", False)  # a late picture is shown at once, never dropped for being late
    source, refused_since = pipeline.get_by_name("overlay"), None
    yield
    for number, _ in enumerate(sys.stdin):
        if not number:
            pipeline.set_state(gst.State.PLAYING)
        if failure := pipeline.get_bus().pop_filtered(gst.MessageType.ERROR):
            raise DeviceError(failure.parse_error()[0].message)
        # A slow sink must not build a queue of old pictures.
        if source.get_property("current-level-bytes") < len(pixels):
            source.emit("push-buffer", gst.Buffer.new_wrapped(pixels[:]))
            refused_since = None
        elif monotonic() - (refused_since := refused_since or monotonic()) > STALLED_SECONDS:
            raise DeviceError("it takes no pictures")
        yield
    source.emit("end-of-stream")  # so that a sink that writes a file finishes it
    pipeline.get_bus().timed_pop_filtered(gst.SECOND // 2, gst.MessageType.EOS | gst.MessageType.ERROR)
    pipeline.set_state(gst.State.NULL)


if __name__ == "__main__":
    # NVIDIA's libraries print to standard output, which must not pass for an answer.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    try:
        for _ in shown(sys.argv[1], *map(int, sys.argv[2:])):
            print(file=answers)
    except ProductError as error:
        print(error.exit_status, " ".join(str(error).split()), file=answers)
    except BrokenPipeError:
        os._exit(0)  # the service has gone
