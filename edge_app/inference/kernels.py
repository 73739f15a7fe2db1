"""Compiles the GPU frame path's kernels, once for each kind of GPU."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from edge_app.common.errors import DeviceError
from edge_app.common.files import write_whole
from edge_app.inference.bundle import sha256

SOURCE = Path(__file__).parents[1] / "frames/kernels.cu"
JETPACK_TOOLS = "/usr/local/cuda/bin"  # which is not on a service's PATH


def find_nvcc() -> str | None:
    return shutil.which("nvcc", path=os.pathsep.join([*os.get_exec_path(), JETPACK_TOOLS]))


def compile_kernels(architecture: str) -> bytes:
    if not (nvcc := find_nvcc()):
        raise DeviceError("The GPU's kernels cannot be compiled: nvcc is missing. Install JetPack's CUDA packages.")
    with TemporaryDirectory() as folder:
        cubin = Path(folder, "kernels.cubin")
        done = subprocess.run(
            [nvcc, "--cubin", f"-arch={architecture}", "-o", cubin, SOURCE], capture_output=True, text=True
        )
        if done.returncode:
            raise DeviceError(f"nvcc could not compile the kernels for {architecture}: {done.stderr.strip()}")
        return cubin.read_bytes()


def compiled_kernels(architecture: str, driver: int, afresh: bool = False) -> bytes:
    name = f"{sha256(SOURCE)[:16]}-{architecture}-{driver}.cubin"
    path = platformdirs.user_cache_path("polyp-reid") / "kernels" / name
    if afresh or not path.is_file():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, compile_kernels(architecture))
    return path.read_bytes()
