import math

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from edge_app.common.errors import InputError
from edge_app.common.settings import read_settings
from edge_app.inference.bundle import GOLDEN, open_bundle
from edge_app.training.bundling import OUTPUTS, WEIGHTS
from edge_app.training.detector import DetectorNetwork
from edge_app.training.encoder import FEATURES, EncoderNetwork
from edge_app.training.fusion import FusionNetwork
from edge_app.training.loop import DEVICE, Schedule, fit
from edge_app.training.recipe import Recipe
from edge_app.training.simclr import contrastive_loss, set_sizes
from edge_app.training.views import halves
from tests.support import ROOT

RECIPE = read_settings(ROOT / "calibration/recipe.yaml", Recipe)


def test_the_loss_worked_out_by_hand():
    # Each vector's partner is itself (cosine 1), and its two rivals are at right angles (cosine 0).
    loss = contrastive_loss(torch.eye(2).repeat(2, 1), temperature=0.5)
    assert loss.item() == pytest.approx(math.log(1 + 2 / math.e**2))


@pytest.mark.parametrize("skew", [0.5, 2.0])
def test_sets_hold_one_to_eight_views(skew):
    assert set(set_sizes(192, skew, np.random.default_rng(0))) == set(range(1, 9))


def test_the_two_sets_of_a_polyp_share_no_real_image_if_it_has_several():
    first, only, second, again = halves([[1, 2, 3], [4]], np.random.default_rng(0))
    assert (sorted(first + second), only, again) == ([1, 2, 3], [4], [4])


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


def test_a_stopped_run_goes_on_as_if_it_had_not_been(tmp_path):
    schedule = Schedule(steps=150, batch=4, learning_rate=0.01)

    def train(checkpoint, stop_after=math.inf, schedule=schedule):
        torch.manual_seed(0)
        network, steps = torch.nn.Linear(3, 1), []

        def loss_of(rng):
            if len(steps) == stop_after:
                raise KeyboardInterrupt
            steps.append(None)
            return (network(torch.from_numpy(rng.random((4, 3), np.float32)).to(DEVICE)) - 1).square().mean()

        fit(network, loss_of, schedule, tmp_path / checkpoint)
        return network.weight.tolist(), len(steps)

    with pytest.raises(KeyboardInterrupt):
        train("stopped.pt", stop_after=120)
    assert train("stopped.pt") == (train("whole.pt")[0], 50)
    with pytest.raises(InputError, match="another recipe"):
        train("whole.pt", schedule=schedule.model_copy(update={"batch": 5}))


@pytest.mark.parametrize(
    ("name", "network", "inputs"),
    [
        ("detector", DetectorNetwork(RECIPE.backbone, RECIPE.detector.size), ["image"]),
        ("encoder", EncoderNetwork(RECIPE.backbone), ["view"]),
        ("fusion", FusionNetwork(), ["slots", "mask"]),
    ],
)
def test_the_shipped_weights_give_the_shipped_graphs_outputs(name, network, inputs):
    folder = open_bundle().folder
    weights = load_file(folder / WEIGHTS)
    network.load_state_dict({key.removeprefix(f"{name}."): t for key, t in weights.items() if key.startswith(name)})
    with np.load(folder / GOLDEN) as golden, torch.no_grad():
        outputs = network.eval()(*(torch.from_numpy(golden[f"{name}.{key}"]) for key in inputs))
        for key, output in zip(OUTPUTS[name], outputs if name == "detector" else [outputs], strict=True):
            assert output.numpy() == pytest.approx(golden[f"{name}.{key}"], rel=1e-3, abs=1e-3)


def test_the_shipped_bundle_has_the_recipes_settings():
    manifest = open_bundle().manifest
    assert (manifest.thresholds, manifest.detector_size) == (RECIPE.thresholds, RECIPE.detector.size)
