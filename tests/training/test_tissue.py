"""The drawn screens that teach the tissue and small-print networks, and their training."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from edge_app.frames.box import Box
from edge_app.training.data.stills import Still, jpeg_of, phantom_stills
from edge_app.training.networks.loop import Schedule
from edge_app.training.tissue import lettering
from edge_app.training.tissue.network import TissueNetwork, train_tissue
from edge_app.training.tissue.screens import Material
from edge_app.training.tissue.small_print import SmallPrintNetwork, train_small_print


@pytest.fixture(scope="module")
def material():
    if not (fonts := sorted(Path("/usr/share/fonts").rglob("*.ttf"))[:3]):
        pytest.skip("needs a TrueType font in /usr/share/fonts")
    room = cv2.resize(np.random.default_rng(0).integers(255, size=(6, 8, 3), dtype=np.uint8), (320, 240))
    return Material(phantom_stills(1), [Still(jpeg_of(room), [])], fonts)


def test_every_stroke_of_drawn_lettering_is_taught_as_covered(material):
    for seed in range(50):
        screen, covered = np.full((256, 480, 3), 128, np.uint8), np.zeros((256, 480), np.uint8)
        lettering.write(screen, covered, Box(0, 0, 480, 256), material.fonts, np.random.default_rng(seed))
        strokes = (screen != 128).any(2)
        assert strokes.any() and covered[strokes].all()


@pytest.mark.parametrize("name", ["tissue", "small print"])
def test_a_short_training_lowers_the_loss(material, tmp_path, name):
    torch.manual_seed(0)
    if name == "tissue":
        network, train = TissueNetwork("mobilenetv4_conv_small.e2400_r224_in1k", pretrained=True), train_tissue
    else:
        network, train = SmallPrintNetwork(), train_small_print
    curves = train(network, material, Schedule(steps=40, batch=4, learning_rate=3e-3), 1, tmp_path / "checkpoint.pt")
    # Not the validation's loss: so early, the running statistics of the normalisation lag behind the weights.
    losses = [point["loss"] for point in curves[1:]]
    assert np.mean(losses[-3:]) < 0.9 * losses[0]  # it only has to learn at all, beyond the noise between batches
