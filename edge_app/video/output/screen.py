"""The device's own display, with no desktop. GStreamer has a process of its own, since NVIDIA's sink can abort."""

import mmap
import select
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from time import monotonic

from edge_app.common.errors import DeviceError, InputError
from edge_app.common.machine import on_jetson
from edge_app.frames.frame import Image, Size

OUTPUTS = Path("/sys/class/drm")
IN_RAM = "/dev/shm"  # the overlay must not reach a disk
# Without set-mode the sink takes the monitor's largest mode, and draws into a corner of it.
JETSON_SINK = "nvvidconv ! video/x-raw(memory:NVMM),format=NV12,width={},height={} ! nvdrmvideosink set-mode=1"
OTHER_SINK = "kmssink"
FULL_HD, HD = (1920, 1080), (1280, 720)
START_SECONDS, ANSWER_SECONDS, LOOK_SECONDS = 30.0, 2.5, 1.0


def monitors() -> list[Path]:
    """Returns the outputs that have one plugged in."""
    with suppress(OSError):
        return [path.parent for path in sorted(OUTPUTS.glob("*/status")) if path.read_text().strip() == "connected"]
    return []


class GstScreen:
    def __init__(self, sink: str, size: Size) -> None:
        """`sink` is the end of a GStreamer pipeline, or auto. One that GStreamer cannot use is refused here."""
        self._sink, self._size = sink, size
        self._shared = TemporaryFile(dir=IN_RAM)  # noqa: SIM115
        self._shared.truncate(3 * size[0] * size[1])
        self._pixels = mmap.mmap(self._shared.fileno(), 0)
        self._looked = -LOOK_SECONDS
        self._playing = False
        self._process: subprocess.Popen[bytes] | None = None
        self._start()

    def show(self, image: Image) -> None:
        """Raises DeviceError if the display has failed. The next call starts it afresh."""
        if self._sink == "auto" and not (self._playing and monotonic() - self._looked < LOOK_SECONDS):
            self._looked = monotonic()
            if not monitors():  # the sink aborts if it is played without one
                self._stop()
                raise DeviceError("no monitor is plugged in")
        if not self._process:  # and if it is played a second time, so each start has a new process
            self._start()
        assert self._process and self._process.stdin
        self._pixels[:] = image.data.cast("B")
        with suppress(BrokenPipeError):
            self._process.stdin.write(b"\n")
        self._playing = True
        self._await(ANSWER_SECONDS)

    def close(self) -> None:
        self._stop()
        self._pixels.close()
        self._shared.close()

    def _start(self) -> None:
        arguments = self._pipeline_end(), *map(str, (self._shared.fileno(), *self._size))
        self._process = subprocess.Popen(
            [sys.executable, "-m", "edge_app.video.output.screen_process", *arguments],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[self._shared.fileno()],
            start_new_session=True,  # Ctrl-C is for the service, which then closes it
        )
        self._await(START_SECONDS)

    def _pipeline_end(self) -> str:
        if self._sink != "auto":
            return self._sink
        if not on_jetson():
            return OTHER_SINK
        modes = next((output / "modes" for output in monitors()), None)
        lacks_full_hd = modes and modes.exists() and "1920x1080" not in modes.read_text().split()
        return JETSON_SINK.format(*HD if lacks_full_hd else FULL_HD)

    def _await(self, seconds: float) -> None:
        """Waits for the display's process.

        The process answers with an empty line, or with an exit status and what is wrong.
        """
        assert self._process and self._process.stdout
        answered = select.select([self._process.stdout], [], [], seconds)[0]
        line = self._process.stdout.readline().decode() if answered else "3 it does not answer"
        if line != "\n":
            self._stop(patience=0)
            status, _, cause = (line.strip() or "3 its process has crashed").partition(" ")
            raise (InputError if status == str(InputError.exit_status) else DeviceError)(cause)

    def _stop(self, patience: float = 2) -> None:
        process, self._process, self._playing = self._process, None, False
        if process:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=patience)  # the end of its input tells it to stop
            process.kill()
            process.communicate()
