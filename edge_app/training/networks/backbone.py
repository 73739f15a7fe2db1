"""The pretrained CNN that every convolutional network here starts from, and the layer that they add to it."""

from typing import Any

import timm
import torch
from torch import Tensor, nn

from edge_app.common.errors import InputError


def layer(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Depthwise(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        # oneDNN's bfloat16 backward pass for these is ten times slower than its float32 one.
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


class Backbone(nn.Module):
    """From uint8 RGB images, channels last, to the output of each of the first `stages` stages."""

    def __init__(self, name: str, pretrained: bool, stages: int) -> None:
        super().__init__()
        self.name = name
        try:
            network: Any = timm.create_model(name, pretrained=pretrained)
        except Exception as error:  # timm and the hub's client share no narrower base
            raise InputError(f"The backbone {name} cannot be loaded: {error}") from error
        if not isinstance(network, timm.models.MobileNetV3) or len(network.blocks) != 5:
            raise InputError(f"The backbone {name} is not a MobileNetV4. Give one such as mobilenetv4_conv_small.")
        # The first layers see the most pixels and have the least to learn. Freezing them speeds training by a quarter.
        self.stem = nn.Sequential(network.conv_stem, network.bn1, network.blocks[0]).requires_grad_(False)
        self.stages = nn.ModuleList(network.blocks[1:stages])
        for module in self.modules():
            if isinstance(module, nn.Conv2d) and module.groups > 1:
                module.__class__ = Depthwise

    def train(self, mode: bool = True) -> "Backbone":
        for part in (self.stem, self.stages):  # what is frozen keeps its statistics too
            part.train(mode and next(part.parameters()).requires_grad)
        return self

    def forward(self, images: Tensor) -> list[Tensor]:
        # Relative to the image's own mean colour, so that exposure, white balance and a patient's tint drop out.
        # Row by row, because ONNX Runtime is ten times slower along an axis of three.
        rows = images.float().flatten(2)
        gain = 1.8 / (rows.mean(1).unflatten(1, (-1, 3)).mean(1) + 8)
        pixels = (rows * gain.repeat(1, images.shape[2])[:, None] - 1.7).clamp(max=2.6)
        return self.maps(pixels.unflatten(2, (-1, 3)).permute(0, 3, 1, 2))

    def maps(self, pixels: Tensor) -> list[Tensor]:
        """Returns each stage's output from images that are normalised already, channels first."""
        maps = [self.stem(pixels)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps
