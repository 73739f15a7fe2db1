import json
import shutil
from importlib.util import find_spec

import numpy as np
import onnx
import pytest

from edge_app.inference.bundle import ENGINES, open_bundle, sha256
from tests.support import AGAIN, FIRST, WALL, polyp_reid, read_json, screens, standin_gpu, write_video


@pytest.fixture
def gpu(tmp_path):
    if not find_spec("tensorrt_rtx"):
        pytest.skip("needs tensorrt-rtx, which is for x86-64 only")
    return standin_gpu(tmp_path / "cache")


def plans(tmp_path):
    return {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/**/*.plan")}


def test_build_makes_every_engine_once_for_each_gpu_and_replaces_a_damaged_one(gpu, tmp_path):
    assert "engines are ready" in polyp_reid("build", env=gpu).stdout
    built = plans(tmp_path)
    assert sorted(path.stem for path in built) == sorted(ENGINES)
    # the smallest network's INT8 weights, so no plan is empty
    assert all(path.stat().st_size > 300_000 for path in built)
    damaged = min(built)
    damaged.write_bytes(b"junk")
    done = polyp_reid("build", env=gpu)
    assert "TensorRT: IRuntime" in done.stderr and "IRuntime" not in done.stdout
    assert [path for path, time in plans(tmp_path).items() if time != built[path]] == [damaged]
    assert damaged.stat().st_size > 300_000
    polyp_reid("build", env=gpu | {"STANDIN_GPU": "Thor"})
    assert len(plans(tmp_path)) == 2 * len(ENGINES)


def test_a_run_on_the_gpu_back_end_finds_the_polyp_again(gpu, tmp_path):
    video = write_video(tmp_path / "a.mp4", screens(*FIRST) + screens(*WALL) + screens(*AGAIN))
    polyp_reid("run", video, "--backend", "tensorrt", "--out", tmp_path, env=gpu)
    summary = read_json(tmp_path / "summary.json")
    assert (summary["backend"], [len(polyp["sightings"]) for polyp in summary["polyps"]]) == ("tensorrt", [2])


def test_the_real_parser_rejects_the_cpus_placement(gpu, bundle_copy):
    path = shutil.copy(bundle_copy / "detector.cpu.onnx", bundle_copy / "detector.tensorrt.onnx")
    manifest = read_json(bundle_copy / "manifest.json")
    manifest["files"][path.name] = sha256(path)
    (bundle_copy / "manifest.json").write_text(json.dumps(manifest))
    assert "detector.tensorrt.onnx" in polyp_reid("build", "--bundle", bundle_copy, env=gpu, status=3).stderr


def test_asking_for_tensorrt_never_falls_back_to_the_cpu(gpu):
    done = polyp_reid("build", "--backend", "tensorrt", env=gpu | {"CUDA_VISIBLE_DEVICES": ""}, status=3)
    assert "no CUDA-capable device" in done.stderr


@pytest.mark.skipif(bool(find_spec("tensorrt")), reason="TensorRT is installed")
def test_without_tensorrt_the_message_names_the_fix():
    assert "--backend cpu" in polyp_reid("build", "--backend", "tensorrt", status=3).stderr


@pytest.mark.parametrize("network", ENGINES)
def test_the_graph_keeps_the_rules_of_jetpacks_older_tensorrt(network):
    graph = onnx.load(open_bundle().graph(network, "tensorrt")).graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    makers = {name: node.op_type for node in graph.node for name in node.output}
    for node in graph.node:
        if node.op_type == "DequantizeLinear":
            scale, zero = constants[node.input[1]], constants[node.input[2]]
            assert (makers[node.input[0]], zero.dtype, zero.any()) == ("QuantizeLinear", np.int8, False)
            assert (scale > 0).all()
        if node.op_type in ("Conv", "Gemm"):
            assert [makers.get(name) for name in node.input[:2]] == ["DequantizeLinear"] * 2
    assert [node.op_type for node in graph.node if graph.input[0].name in node.input] in (["Cast"], ["Mul", "Mul"])
