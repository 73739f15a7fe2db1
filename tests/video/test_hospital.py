"""Recordings as hospitals have them give the polyps of a clean file."""

import struct
from dataclasses import dataclass
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from edge_app.frames.box import Box
from edge_app.frames.host import decode_image
from edge_app.record.store import read_record
from edge_app.reid.pipeline import Pipeline
from edge_app.reid.scope.redaction import Redaction
from edge_app.reid.scope.scope import Scope, ScopeSettings
from edge_app.reid.tracking.finder import Viewport
from edge_app.video.source import open_recording
from tests.video.visits import SCREEN, assert_the_clean_files_polyps, run, visits

OPTIONS = {
    "libx264": {"preset": "ultrafast", "crf": "18", "bf": "2"},
    "libx265": {"preset": "ultrafast", "crf": "18", "x265-params": "log-level=none:pools=none"},
    "mpeg2video": {"qmax": "4", "bf": "2"},
    "mjpeg": {"qmax": "4"},
}
NTSC, MPEG_TICK = Fraction(30_000, 1001), Fraction(1, 90_000)
BEFORE_THE_WRAP = 2**33 / 90_000 - 3


@dataclass
class Recorder:
    codec: str = "libx264"
    pixels: str = "yuv420p"
    size: tuple = (640, 360)  # upright
    aspect: Fraction | None = None
    rate: Fraction = Fraction(30)
    start: float = 0
    interlaced: bool = False
    uneven: bool = False
    turns: int = 0  # quarters, clockwise, that a player has to make
    first: str = ""  # a stream before the video

    def record(self, path, scenes):
        """Returns each frame's time and boxes."""
        rng, truth = np.random.default_rng(0), []
        with av.open(str(path), "w") as container:
            write_first = self._add_first(container, scenes[0][0])
            stream = self._add_video(container, MPEG_TICK if self.uneven and path.suffix != ".avi" else 1 / self.rate)
            tick = stream.codec_context.time_base
            write_first()
            for index in range(int(len(scenes) * self.rate / 30)):
                if self.uneven and index % 3 == 1 and rng.random() < 0.7:
                    continue
                place = int(index * 30 / self.rate)
                image = cv2.resize(scenes[place][0], self.size)
                if self.interlaced:
                    image[1::2] = cv2.resize(scenes[min(place + 1, len(scenes) - 1)][0], self.size)[1::2]
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(np.rot90(image, self.turns)), format="rgb24")
                time = (index + (rng.uniform(0, 0.3) if self.uneven and index else 0)) / self.rate
                frame.time_base, frame.pts = tick, round((self.start + time) / tick)
                container.mux(stream.encode(frame))
                boxes = {n: box.carried(SCREEN, Box(0, 0, *self.size)) for n, box in scenes[place][1].items()}
                truth.append((float(time), boxes))
            container.mux(stream.encode())
        if self.turns:
            _flag_turns(path, self.turns)
        return truth

    def _add_video(self, container, tick):
        flags = {"flags": "+ildct+ilme"} if self.interlaced else {}
        stream = container.add_stream(self.codec, self.rate, OPTIONS[self.codec] | flags)
        codec = stream.codec_context
        codec.width, codec.height = self.size[::-1] if self.turns % 2 else self.size
        codec.pix_fmt, codec.time_base = self.pixels, tick
        if self.aspect:
            codec.sample_aspect_ratio = self.aspect
        return stream

    def _add_first(self, container, image):
        if self.first == "sound":
            stream = container.add_stream("mp2", 48_000, layout="stereo")
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 96_000), np.int16), format="s16", layout="stereo")
            frame.sample_rate, frame.pts = 48_000, round(self.start * 48_000)
        elif self.first == "thumbnail":
            stream, frame = container.add_stream("mjpeg", 1), av.VideoFrame.from_ndarray(image, format="rgb24")
            stream.codec_context.width, stream.codec_context.height, stream.codec_context.pix_fmt = 160, 90, "yuvj420p"
        return lambda: self.first and container.mux(stream.encode(frame) + stream.encode())


def _flag_turns(path, turns):
    """In the track header's matrix, which PyAV 17 cannot write."""
    data, (cos, sin) = bytearray(path.read_bytes()), [(0, 1), (-1, 0), (0, -1)][turns - 1]
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, cos << 16, sin << 16, 0, -sin << 16, cos << 16)
    path.write_bytes(data)


RECORDERS = {
    "Salle 2, côlon.mp4": Recorder(first="sound"),
    "thumbnail.mov": Recorder(first="thumbnail"),
    "thumbnail.mkv": Recorder(first="thumbnail"),
    "ten bits.mov": Recorder("libx265", "yuv422p10le", (480, 270)),
    "odd.avi": Recorder("mjpeg", "yuvj420p", (639, 361)),
    "hdv.ts": Recorder("mpeg2video", "yuv420p", (480, 360), Fraction(4, 3), NTSC, BEFORE_THE_WRAP, True, first="sound"),
    "pal.mpg": Recorder("mpeg2video", "yuv420p", (720, 576), Fraction(64, 45), Fraction(25), interlaced=True),
    "fast.mkv": Recorder(rate=2 * NTSC),
    "uneven.mp4": Recorder(uneven=True),
    "uneven.ts": Recorder(uneven=True),
    "uneven.avi": Recorder(uneven=True),
    "90.mp4": Recorder(turns=1),
    "180.mov": Recorder(turns=2),
    "270.mp4": Recorder(turns=3),
}


@pytest.mark.parametrize("name", RECORDERS)
def test_a_recording_gives_the_clean_files_polyps(models, tmp_path, name):
    times, truth = zip(*RECORDERS[name].record(tmp_path / name, visits()), strict=True)
    recording = open_recording(tmp_path / name)
    summary = run(models, recording, tmp_path / "out")
    assert (summary["frames"], summary["damaged_frames"], summary["ending"]) == (len(truth), 0, "complete")
    assert summary["seconds"] == pytest.approx(times[-1], abs=0.1)
    assert 20 < recording.rate < 61
    assert_the_clean_files_polyps(summary, tmp_path / "out", truth)


def test_a_folder_of_interlaced_frames_with_unpadded_numbers(models, tmp_path):
    (folder := tmp_path / "Müller, José").mkdir()
    scenes = visits()
    for number, ((screen, _), (after, _)) in enumerate(zip(scenes, scenes[1:] + scenes[-1:], strict=True), 1):
        image = screen.copy()
        image[1::2] = after[1::2]
        (folder / f"image {number}.bmp").write_bytes(cv2.imencode(".bmp", image[..., ::-1])[1])
    summary = run(models, open_recording(folder), tmp_path / "out")
    assert_the_clean_files_polyps(summary, tmp_path / "out", [boxes for _, boxes in scenes])
    at_a_cut = list(open_recording(folder))[14][1]
    assert np.abs(at_a_cut.sample(SCREEN, (640, 360)) - scenes[14][0].astype(int)).mean() < 1.5


@pytest.mark.parametrize(("first_start", "second_start"), [(0, 0), (600, 0), (0, 2.5)])
def test_a_recorder_that_starts_again_at_another_size(models, tmp_path, first_start, second_start):
    parts, scenes = (tmp_path / "1.ts", tmp_path / "2.ts"), visits()
    truth = Recorder(start=first_start).record(parts[0], scenes[:95])
    truth += Recorder(size=(800, 450), start=second_start).record(parts[1], scenes[95:])
    (path := tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    summary = run(models, open_recording(path), tmp_path / "out")
    assert (summary["frames"], summary["ending"]) == (len(truth), "complete")
    assert summary["seconds"] == pytest.approx(len(truth) / 30, abs=0.1)
    assert_the_clean_files_polyps(summary, tmp_path / "out", [boxes for _, boxes in truth])


def test_narrow_pixels_are_stored_and_shown_as_on_the_monitor(models, tmp_path, monkeypatch):
    monkeypatch.setattr(Redaction, "apply", lambda _, image, box: image)  # or it would black the green disc out

    def disc(image):
        _, _, width, height = cv2.boundingRect(cv2.inRange(image, (0, 150, 0), (120, 255, 120)))
        return width / height

    scenes = [(screen.copy(), boxes) for screen, boxes in visits()[:45]]
    for screen, boxes in scenes:
        for box in boxes.values():
            cv2.circle(screen, np.round(box.centre).astype(int).tolist(), 14, (0, 255, 0), -1)
    Recorder(size=(400, 360), aspect=Fraction(8, 5)).record(path := tmp_path / "a.mp4", scenes)
    run(models, open_recording(path), tmp_path / "out")
    views = read_record(tmp_path / "out/record.sqlite").views.values()
    assert np.median([disc(decode_image(view)) for view in views]) == pytest.approx(1, abs=0.1)
    core = Pipeline(models, Scope(ScopeSettings()))
    *_, last = (core.step(frame, viewport=Viewport((600, 600))) for _, frame in open_recording(path))
    assert disc(last.viewport_image.image) == pytest.approx(1, abs=0.1)
