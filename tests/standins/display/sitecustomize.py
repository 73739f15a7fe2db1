"""For PYTHONPATH: stands in for NVIDIA's display sink, as gstnvdrmvideosink.c and drmutil.c have it behave.

$STANDIN_DRM is laid out as /sys/class/drm. What the monitor shows goes to the file `shown-WIDTHxHEIGHT` beside it.
"""

import os
import re
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

DRM = Path(os.environ["STANDIN_DRM"])
NVIDIAS = re.compile(
    r"nvvidconv ! video/x-raw\(memory:NVMM\),format=NV12,width=(\d+),height=(\d+) ! nvdrmvideosink(.*)"
)
_launch, _set_state, _played = Gst.parse_launch, Gst.Element.set_state, set()


def parse_launch(description):
    """Without set-mode the sink takes the largest mode, and draws unscaled into its corner."""
    width, height, options = NVIDIAS.search(description).groups()
    modes = [mode for path in DRM.glob("*/modes") for mode in path.read_text().split()]
    mode = (
        f"{width}x{height}" if "set-mode=1" in options and f"{width}x{height}" in modes else next(iter(modes), "none")
    )
    print("NvMMLiteOpen : Block : BlockType = 4", flush=True)  # its libraries talk on standard output
    scaled = f"videoscale ! video/x-raw,format=RGB,width={width},height={height}"
    return _launch(NVIDIAS.sub(f"{scaled} ! filesink buffer-mode=2 location={DRM.parent}/shown-{mode}", description))


def set_state(pipeline, state):
    """It frees a connector twice if there is no monitor, and if it has been played before."""
    if state == Gst.State.PLAYING:
        if pipeline in _played or "connected" not in [path.read_text().strip() for path in DRM.glob("*/status")]:
            (DRM.parent / "aborted").touch()
            os.abort()
        _played.add(pipeline)
    return _set_state(pipeline, state)


Gst.parse_launch, Gst.Element.set_state = parse_launch, set_state
