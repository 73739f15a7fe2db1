"""python -m tests.video.on_card CASES: what test_card.py runs, with the stand-in card preloaded."""

import json
import sys
from pathlib import Path

from edge_app.video.capture import camera, card
from edge_app.video.capture.signal import SignalError
from edge_app.video.capture.v4l2 import card_modes


def read(source, size):
    frames, error, opened = [], None, camera.Camera(source, camera.CaptureSettings(size=size))
    try:
        frames.extend(opened.frames())
    except SignalError as raised:
        error = str(raised)
    # Only now that the card is closed are the pixels read.
    return {
        "times": [frame.time - frames[0].time for frame in frames],
        "colours": [frame.thumbnail()[5, 5].tolist() for frame in frames],
        "error": error,
        "driver": opened.driver,
        "modes": list(map(str, card_modes(Path(source)))),
    }


if __name__ == "__main__":
    card.FIRST_FRAME_SECONDS = card.NEXT_FRAME_SECONDS = 0.3
    camera.on_jetson = lambda: True  # one without jetson-utils, as the kit leaves it
    print(json.dumps({name: read(*asked) for name, asked in json.loads(sys.argv[1]).items()}))
