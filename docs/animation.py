"""python docs/animation.py DEMO_FOLDER: makes the README's animation from the demo's annotated.mp4."""

import sys
from pathlib import Path

import av

START, END = 5.6, 11.2  # seconds: polyp 2 is in view, and then polyp 1 comes back
EVERY, SIZE = 5, (560, 315)

with av.open(str(Path(sys.argv[1], "annotated.mp4"))) as video:
    wanted = (frame for frame in video.decode(video=0) if START <= frame.time < END)
    first, *rest = [frame.to_image().resize(SIZE) for number, frame in enumerate(wanted) if number % EVERY == 0]
    milliseconds = 1000 * EVERY / float(video.streams.video[0].average_rate)
first.save(Path(__file__).with_name("return.webp"), save_all=True, append_images=rest, duration=milliseconds, loop=0)
