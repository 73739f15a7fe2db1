import wave

import av
import cv2
import numpy as np
import pytest

from edge_app.common.errors import InputError
from edge_app.frames.box import Box
from edge_app.video.source import open_recording
from tests.support import screens, write_video

FLESH = (200, 90, 60)


def numbers_and_times(recording):
    return [(number, round(frame.time, 3)) for number, frame in recording]


def packets(path):
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.mkv", "libx264", "yuv422p10le"),
        ("a.ts", "libx264", "yuv420p"),
        ("a.h264", "libx264", "yuv420p"),
        ("a.avi", "libx264", "yuv420p"),
        ("a.avi", "mjpeg", "yuvj422p"),
        ("a.avi", "rawvideo", "bgr24"),
        ("a.mpg", "mpeg2video", "yuv420p"),
        ("a.wmv", "wmv2", "yuv420p"),
        ("case 12:30 é %d.mov", "mpeg4", "yuv420p"),
    ],
)
def test_every_frame_comes_once_with_its_time_and_colour(tmp_path, name, codec, pixels):
    images = [np.full((96, 130, 3), FLESH, np.uint8)] * 20
    recording = open_recording(write_video(tmp_path / name, images, codec, 25, pixels, {"g": "8"}))
    frames = list(recording)
    assert numbers_and_times(frames) == [(index + 1, round(index / 25, 3)) for index in range(20)]
    assert np.abs(frames[9][1].sample(Box(0, 0, 130, 96), (4, 4)) - np.array(FLESH)).max() <= 6
    assert (recording.frames, recording.damaged, recording.broken) == (20, 0, False)


@pytest.mark.parametrize(
    ("rows", "tag", "rgb"), [(480, 2, (226, 84, 61)), (720, 2, (238, 96, 58)), (720, 6, (226, 84, 61))]
)
def test_the_colour_matrix_follows_the_tag_or_else_the_size(tmp_path, rows, tag, rgb):
    with av.open(str(path := tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": "0"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt, codec.colorspace = 64, rows, "yuv444p", tag
        planes = np.stack([np.full((rows, 64), level, np.uint8) for level in (122, 97, 192)])
        frame = av.VideoFrame.from_ndarray(planes, format="yuv444p")
        frame.colorspace = tag
        container.mux(stream.encode(frame) + stream.encode())
    ((_, frame),) = open_recording(path)
    assert frame.thumbnail()[0, 0].tolist() == pytest.approx(rgb, abs=1)


def test_interlaced_video_gives_one_field(tmp_path):
    combed = np.zeros((96, 128, 3), np.uint8)
    combed[::2] = 200
    path = write_video(tmp_path / "a.mp4", [combed] * 3, options={"flags": "+ildct+ilme", "crf": "5"})
    assert next(iter(open_recording(path)))[1].sample(Box(0, 0, 128, 96), (128, 96)).min() > 190


def test_damaged_frames_are_counted_and_the_rest_keep_their_numbers(tmp_path):
    path = write_video(tmp_path / "a.mp4", screens(0, 40), options={"g": "1"})
    data = bytearray(path.read_bytes())
    for start, size in packets(path)[10:13]:
        data[start : start + size] = bytes(size)
    path.write_bytes(data)
    recording = open_recording(path)
    assert numbers_and_times(recording) == [(i + 1, round(i / 30, 3)) for i in range(40) if i not in (10, 11, 12)]
    assert (recording.frames, recording.damaged, recording.broken) == (40, 3, False)


@pytest.mark.parametrize(("name", "muxer"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", None), ("a.avi", None)])
@pytest.mark.parametrize("into_packet", [0, 50])
def test_a_cut_file_is_read_up_to_the_cut(tmp_path, name, muxer, into_packet):
    path = write_video(tmp_path / name, screens(0, 60), options={"bf": "0"}, muxer=muxer)
    path.write_bytes(path.read_bytes()[: packets(path)[30][0] + into_packet])
    recording = open_recording(path)
    assert [number for number, _ in recording] == list(range(1, 31))
    assert recording.broken


def test_time_goes_on_when_the_recorders_clock_restarts(tmp_path):
    path = write_video(tmp_path / "a.ts", screens(0, 20))
    path.write_bytes(path.read_bytes() * 2)
    times = [frame.time for _, frame in open_recording(path)]
    assert len(times) >= 39
    assert 0 < np.diff(times).min() <= np.diff(times).max() < 0.1


def test_a_title_in_a_legacy_encoding_does_no_harm(tmp_path):
    path = write_video(tmp_path / "a.avi", screens(0, 3))
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"M\xfcll"))
    assert len(list(open_recording(path))) == 3


def test_a_folder_is_read_in_counting_order_and_a_bad_image_is_counted(tmp_path):
    for number in (10, 2, 1):
        cv2.imwrite(str(tmp_path / f"frame{number}.PNG"), np.full((8, 8, 3), number, np.uint8))
    for name in ("frame3.png", "._frame1.png", "Thumbs.db"):
        (tmp_path / name).write_bytes(b"junk")
    recording = open_recording(tmp_path, 10)
    assert [(n, frame.time, frame.thumbnail().max()) for n, frame in recording] == [
        (1, 0, 1),
        (2, 0.1, 2),
        (4, 0.3, 10),
    ]
    assert (recording.frames, recording.damaged) == (4, 1)


def write_sound(path):
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.mp4", lambda path: None, "does not exist"),
        ("a.mp4", lambda path: path.touch(), "is empty"),
        ("a.mp4", lambda path: path.write_text("not a video"), "is not a video"),
        ("a.txt", lambda path: path.write_text("some notes\n" * 500), "is not a video"),
        ("a.jpg", lambda path: cv2.imwrite(str(path), screens(0, 1)[0]), "is not a video"),
        ("a.wav", write_sound, "is not a video"),
        (
            "a.mp4",
            lambda path: path.write_bytes(write_video(path, screens(0, 9)).read_bytes()[:3000]),
            "never finished",
        ),
        ("frames", lambda path: path.mkdir(), "holds no images"),
        ("frames", lambda path: (path.mkdir(), (path / "1.png").touch()), "None of the images"),
    ],
)
def test_what_is_no_recording_is_refused_by_name(tmp_path, name, make, cause):
    make(path := tmp_path / name)
    with pytest.raises(InputError, match=cause) as refusal:
        list(open_recording(path))
    assert name in str(refusal.value)
