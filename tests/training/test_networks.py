import math

import numpy as np
import pytest
import torch

from edge_app.common.settings import read_settings
from edge_app.inference.bundle import GOLDEN, NETWORKS, open_bundle
from edge_app.training.bundling.graphs import OUTPUTS
from edge_app.training.networks.encoder import FEATURES
from edge_app.training.networks.fusion import FusionNetwork
from edge_app.training.networks.simclr import contrastive_loss, set_sizes
from edge_app.training.networks.weights import load_networks
from edge_app.training.recipe import Recipe
from tests.support import ROOT, read_json

RECIPE = read_settings(ROOT / "calibration/recipe.yaml", Recipe)


@pytest.mark.parametrize(("handicap", "lead"), [(0.0, 2), (0.25, 1.5)])
def test_the_loss_worked_out_by_hand(handicap, lead):
    # Each vector's partner is itself (cosine 1), and its two rivals are at right angles (cosine 0).
    loss = contrastive_loss(torch.eye(2)[:, None].repeat(1, 2, 1), temperature=0.5, handicap=handicap)
    assert loss.item() == pytest.approx(math.log(1 + 2 / math.e**lead))


@pytest.mark.parametrize("skew", [0.5, 2.0])
def test_sets_hold_one_to_eight_views(skew):
    assert set(set_sizes(192, skew, np.random.default_rng(0))) == set(range(1, 9))


def test_the_transformer_ignores_order_and_masked_slots():
    torch.manual_seed(0)
    network = FusionNetwork().eval()
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    slots, mask = torch.randn(1, 8, FEATURES), (torch.arange(8) < 3).float()[None]
    order = torch.randperm(8)
    fused = network(slots * mask[..., None], mask)
    assert torch.allclose(fused, network(slots[:, order], mask[:, order]), atol=1e-5)
    assert not torch.allclose(fused, network(slots, torch.ones(1, 8)), atol=1e-2)


@pytest.mark.parametrize("name", NETWORKS)
def test_the_shipped_weights_give_the_shipped_graphs_outputs(name, models):
    folder = models.bundle.folder
    network = getattr(load_networks(folder, models.bundle.manifest.detector_size), name)
    with np.load(folder / GOLDEN) as golden, torch.no_grad():
        outputs = network(*(torch.from_numpy(golden[f"{name}.{key}"]) for key in models.runners[name].shapes))
        for key, output in zip(OUTPUTS[name], outputs if isinstance(outputs, tuple) else [outputs], strict=True):
            assert output.numpy() == pytest.approx(golden[f"{name}.{key}"], rel=1e-3, abs=1e-3)


def test_the_shipped_bundle_has_the_recipes_settings():
    manifest, found = open_bundle().manifest, read_json(open_bundle().folder / "calibration.json")
    assert (manifest.detector_size, manifest.context) == (RECIPE.detector.size, RECIPE.encoder.context)
    assert found["false_same"] == RECIPE.calibration.false_same
    assert (manifest.thresholds.model_dump(), manifest.scores.model_dump()) == (found["thresholds"], found["scores"])
