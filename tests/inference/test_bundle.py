import json
from collections import Counter

import onnx
import onnxruntime
import pytest

from edge_app.inference.backend import GOLDEN_TOLERANCE, cpu_models, golden_deviations
from edge_app.inference.bundle import GRAPHS, NETWORKS, open_bundle, sha256
from edge_app.inference.cpu import session_options
from tests.support import polyp_reid, read_json


def test_the_bundle_is_small_and_its_manifest_covers_it():
    bundle = open_bundle()
    assert {path.name for path in bundle.folder.iterdir()} == {"manifest.json", "MODEL_CARD.md", *bundle.manifest.files}
    # well within the 60 MB that a bundle may have
    assert sum(path.stat().st_size for path in bundle.folder.iterdir()) < 40e6


@pytest.mark.parametrize("graph", GRAPHS)
def test_every_graph_gives_the_golden_outputs(graph):
    bundle = open_bundle()
    deviations = golden_deviations(cpu_models(bundle, graph))
    assert max(deviations.values()) < (1e-3 if graph == "fp32" else GOLDEN_TOLERANCE)


@pytest.mark.parametrize("network", NETWORKS)
def test_the_cpu_runs_every_layer_in_integer_kernels(tmp_path, network):
    options = session_options()
    options.optimized_model_filepath = str(tmp_path / "run.onnx")
    onnxruntime.InferenceSession(open_bundle().graph(network, "cpu"), options)
    graph = onnx.load(tmp_path / "run.onnx").graph
    kinds = Counter(node.op_type for node in graph.node)
    attention = 4 if network == "fusion" else 0  # products of two activations, two to a block
    assert sum(kinds[kind] for kind in ("Conv", "FusedConv", "Gemm", "FusedGemm", "MatMul", "FusedMatMul")) == attention
    assert kinds["QLinearConv"] + kinds["QGemm"] > 10  # the smallest network, the transformer, has 11 layers


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("encoder.cpu.onnx", b"junk", "encoder.cpu.onnx does not match"),
        ("detector.weights", None, "detector.weights"),
        ("manifest.json", b"{", "is damaged"),
        ("manifest.json", b'{"format": 99}', "format 99"),
        ("manifest.json", None, "is not a bundle"),
    ],
)
def test_a_damaged_bundle_is_refused(bundle_copy, name, content, cause):
    (bundle_copy / name).write_bytes(content) if content else (bundle_copy / name).unlink()
    assert cause in polyp_reid("build", "--bundle", bundle_copy, status=2).stderr


def test_a_network_that_computes_something_else_is_a_fault(bundle_copy):
    model = onnx.load(path := bundle_copy / "encoder.cpu.onnx")
    largest = max(model.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    largest.raw_data = largest.raw_data[::-1]
    onnx.save(model, path)
    manifest = read_json(bundle_copy / "manifest.json")
    manifest["files"][path.name] = sha256(path)
    (bundle_copy / "manifest.json").write_text(json.dumps(manifest))
    assert "encoder.features" in polyp_reid("build", "--backend", "cpu", "--bundle", bundle_copy, status=3).stderr
