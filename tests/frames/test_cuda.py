"""The kernels' real source: on a GPU where there is one, and compiled for the CPU everywhere."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from edge_app.inference.kernels import compile_kernels, find_nvcc
from tests.support import ROOT, standin_gpu

real_gpu = pytest.mark.skipif(
    not (find_spec("pycuda") and os.path.exists("/dev/nvidiactl")),  # noqa: PTH110
    reason="needs a GPU and pycuda",
)


def on_gpu(check, env, through=()):
    command = [*through, sys.executable, "-m", "tests.frames.on_gpu", check]
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=os.environ | env))


@pytest.mark.skipif(not find_nvcc(), reason="needs nvcc")
def test_the_kernels_compile_for_orin():
    cubin = compile_kernels("sm_87")
    assert cubin.startswith(b"\x7fELF")
    assert all(f".text.{name}\0".encode() in cubin for name in ("sample", "grey_view"))


@pytest.mark.parametrize("gpu", ["stand-in", pytest.param("real", marks=real_gpu)])
def test_each_kernel_gives_what_the_cpu_gives(gpu, tmp_path):
    differences = on_gpu("kernels", standin_gpu(tmp_path) if gpu == "stand-in" else {})
    assert len(differences) == 4 * 21
    assert {name: d for name, d in differences.items() if d > (0.2 if "sharpness" in name else 1.5)} == {}


@real_gpu
@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="needs compute-sanitizer")
def test_the_kernels_touch_no_memory_but_their_own(tmp_path):
    on_gpu("kernels", {}, ["compute-sanitizer", "--error-exitcode", "1", "--log-file", tmp_path / "log"])
    assert "ERROR SUMMARY: 0 errors" in (tmp_path / "log").read_text()


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    if not find_spec("tensorrt_rtx"):
        pytest.skip("needs tensorrt-rtx, which is for x86-64 only")
    return on_gpu("traffic", standin_gpu(tmp_path_factory.mktemp("cache")))


def test_closing_frees_everything_at_once_and_a_fault_is_one_message(traffic):
    assert (traffic["left"], traffic["fault"]) == (0, "The GPU failed: an illegal memory access was encountered")


def test_a_frame_waits_twice_or_thrice_allocates_nothing_and_sends_little_to_the_host(traffic):
    _, *frames = traffic["frames"]
    assert {(frame["synchronise"], frame["kept"] > 0) for frame in frames} == {(2, False), (3, True)}
    assert not any(frame["allocate"] for frame in frames)
    thumbnail, view, outputs = 480 * 270 * 3, (192 * 192 + 400 * 400) * 3, 20_000
    masks = 2 * 120 * 64 * 4
    descriptors = 16 * 16 * 129 * 4
    for frame in frames:
        needed = frame["staged"] + thumbnail + masks + frame["kept"] * view + frame["wide"] * descriptors
        assert frame["bytes to the host"] <= needed + outputs
    assert sum(frame["wide"] for frame in frames) in range(1, 11)
    assert frames[-1]["polyps"] == [1, 2]


def test_kernels_are_compiled_once_and_again_if_they_are_damaged(tmp_path):
    def start():
        code = "from edge_app.inference.context import *\nwith open_stream() as stream: open_kernels(stream)"
        subprocess.run([sys.executable, "-c", code], env=os.environ | standin_gpu(tmp_path), check=True)
        (cubin,) = tmp_path.glob("**/*.cubin")
        return cubin, cubin.stat().st_mtime_ns

    cubin, compiled = start()
    assert start() == (cubin, compiled)
    cubin.write_bytes(b"junk")
    assert start()[0].stat().st_size > 1000
