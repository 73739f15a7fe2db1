"""Recordings as hospitals' systems export them."""

import os
import signal
import subprocess

import av
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from edge_app.common.errors import InputError
from edge_app.frames.box import Box
from edge_app.frames.host import encode_image
from edge_app.video.source import open_recording
from tests.support import AGAIN, COMMAND, FIRST, WALL, polyp_reid, read_json, screens, write_video
from tests.tower.rig import until

IMAGES = screens(50, 62)


def assert_whole(path, rate=25):
    recording = open_recording(path)
    frames = [frame for _, frame in recording]
    assert (len(frames), recording.damaged, recording.broken) == (len(IMAGES), 0, False)
    assert frames[-1].time == pytest.approx((len(IMAGES) - 1) / rate, abs=0.005)
    assert np.abs(frames[-1].sample(Box(0, 0, 640, 360), (640, 360)).astype(int) - IMAGES[-1]).mean() < 5


def dicom(path, syntax, pixels, **more):
    data = pydicom.Dataset()
    data.file_meta = pydicom.dataset.FileMetaDataset()
    data.file_meta.TransferSyntaxUID = syntax
    data.SOPClassUID, data.SOPInstanceUID = uid.VideoEndoscopicImageStorage, uid.generate_uid()
    colour = {"SamplesPerPixel": 3, "PhotometricInterpretation": "RGB", "PlanarConfiguration": 0}
    bits = {"BitsAllocated": 8, "BitsStored": 8, "HighBit": 7, "PixelRepresentation": 0}
    size = {"Rows": 360, "Columns": 640, "NumberOfFrames": len(IMAGES), "PatientName": "Doe^Jane"}
    data.update(colour | bits | size | (more or {"FrameTime": 40}) | {"PixelData": pixels})
    data.save_as(path, enforce_file_format=True)
    return path


@pytest.mark.parametrize("timing", [{"FrameTime": 50}, {"CineRate": 20}, {"FrameTimeVector": [0] + [50] * 11}])
def test_jpeg_frames_in_dicom(tmp_path, timing):
    pixels = encapsulate(list(map(encode_image, IMAGES)), fragments_per_frame=2)
    assert_whole(dicom(tmp_path / "IM0001", uid.JPEGBaseline8Bit, pixels, **timing), rate=20)


@pytest.mark.parametrize("in_runs", [False, True])
def test_plain_frames_in_dicom(tmp_path, in_runs):
    data = pydicom.dcmread(path := dicom(tmp_path / "a.dcm", uid.ExplicitVRLittleEndian, np.stack(IMAGES).tobytes()))
    if in_runs:
        data.compress(uid.RLELossless)
        data.save_as(path)
    assert_whole(path)


@pytest.mark.parametrize("container", ["mp4", "ts"])
def test_a_video_in_dicom_in_several_fragments(tmp_path, container):
    stream = write_video(tmp_path / f"a.{container}", IMAGES, rate=25).read_bytes()
    assert_whole(dicom(tmp_path / "a.dcm", uid.MPEG4HP41F, encapsulate([stream], fragments_per_frame=3)))


def test_a_dicom_file_that_is_cut_short_says_so_and_one_without_pictures_is_refused(tmp_path):
    path = dicom(tmp_path / "a.dcm", uid.JPEGBaseline8Bit, encapsulate(list(map(encode_image, IMAGES))))
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    assert (4 <= len(list(recording := open_recording(path))) <= 6, recording.broken) == (True, True)
    path.write_bytes(whole[:400])
    with pytest.raises(InputError, match=r"DICOM file without pictures|one picture"):
        open_recording(path)


def test_a_bare_jpeg_stream_is_a_video_and_one_jpeg_is_not(tmp_path):
    (path := tmp_path / "a.mjpeg").write_bytes(b"".join(map(encode_image, IMAGES)))
    assert_whole(path)
    path.write_bytes(encode_image(IMAGES[0]))
    with pytest.raises(InputError, match="not a video"):
        open_recording(path)


def muxed(path, tracks, codec, seconds_of_sound=0):
    with av.open(str(path), "w") as container:
        streams = [
            container.add_stream(codec, 25, width=i[0].shape[1], height=i[0].shape[0], bit_rate=4_000_000)
            for i in tracks
        ]
        sound = container.add_stream("wmav2", 8000, layout="mono", bit_rate=32_000) if seconds_of_sound else None
        for stream, images in zip(streams, tracks, strict=True):
            for image in images:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")))
            container.mux(stream.encode())
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds_of_sound), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux([*sound.encode(silence), *sound.encode()])
    return path


@pytest.mark.parametrize("name", ["a.mov", "a.mkv"])
@pytest.mark.parametrize("first", [[image[::5, ::5] for image in IMAGES], IMAGES[:3]], ids=["a preview", "stills"])
def test_a_lesser_track_before_the_video(tmp_path, name, first):
    assert_whole(muxed(tmp_path / name, [first, IMAGES], "mpeg4"))


def test_sound_that_outlasts_the_picture_is_no_break(tmp_path):
    assert_whole(muxed(tmp_path / "a.wmv", [IMAGES], "wmv2", seconds_of_sound=3))


def test_a_recording_in_parts_is_one_procedure(tmp_path):
    parts = [write_video(tmp_path / f"{n}.mp4", screens(*one) + screens(*WALL)) for n, one in enumerate((FIRST, AGAIN))]
    polyp_reid("run", *parts, "--out", tmp_path / "out")
    summary = read_json(tmp_path / "out/summary.json")
    assert (summary["frames"], summary["seconds"], [len(p["sightings"]) for p in summary["polyps"]]) == (90, 3, [2])
    assert "given twice" in polyp_reid("run", parts[0], parts[0], "--out", tmp_path / "more", status=2).stderr


def test_an_empty_file_of_boxes_gets_a_notice(tmp_path):
    (boxes := tmp_path / "boxes.txt").touch()
    done = polyp_reid("run", write_video(tmp_path / "a.mp4", IMAGES), "--boxes", boxes, "--out", tmp_path / "out")
    assert "The file of boxes is empty" in done.stderr


def test_ctrl_c_stops_a_run_whose_pipe_has_gone_silent(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with subprocess.Popen([COMMAND, "run", pipe, "--out", out := tmp_path / "out"]) as run, pipe.open("wb") as sender:
        try:
            sender.write(write_video(tmp_path / "a.ts", screens(*FIRST)).read_bytes())
            sender.flush()
            until((out / "record.sqlite").exists)
            run.send_signal(signal.SIGINT)
            assert run.wait(30) == 130
        finally:
            run.kill()
    assert read_json(out / "summary.json")["ending"] == "interrupted"
