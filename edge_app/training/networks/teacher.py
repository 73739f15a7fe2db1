"""The large pretrained transformer whose patch features the patch network learns to give."""

from typing import Any

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edge_app.common.errors import InputError

SIDE = 224
MEAN, SPREAD = (124.0, 116.0, 104.0), (58.0, 57.0, 57.0)  # ImageNet's, in grey levels


class Teacher(nn.Module):
    """From uint8 RGB images, channels last, to maps of whitened features."""

    def __init__(self, name: str, blocks: int) -> None:
        super().__init__()
        try:
            network: Any = timm.create_model(name, pretrained=True, img_size=SIDE)
        except Exception as error:  # timm and the hub's client share no narrower base
            raise InputError(f"The teacher {name} cannot be loaded: {error}") from error
        network.blocks = network.blocks[:blocks]
        self.network: Any = network
        self.whiten: nn.Module = nn.Identity()
        self.eval().requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        pixels = (images - images.new_tensor(MEAN, dtype=torch.float)) / images.new_tensor(SPREAD, dtype=torch.float)
        tokens = self.network.forward_intermediates(pixels.permute(0, 3, 1, 2), 1, intermediates_only=True)[0]
        features = tokens.float().permute(0, 2, 3, 1)
        return self.whiten(F.layer_norm(features, features.shape[-1:])).permute(0, 3, 1, 2)


def whitening(features: Tensor, keep: int) -> nn.Linear:
    """Returns the layer that centres `features` (rows x width), and gives their `keep` strongest axes one variance.

    Without it a few axes that all mucosa shares outweigh those that tell one wall from another.
    """
    features = features.double().cpu()
    variances, axes = torch.linalg.eigh(features.T.cov())
    sphere = (axes / (variances + 1e-3 * variances.mean()).sqrt())[:, -keep:]
    layer = nn.Linear(features.shape[1], keep).requires_grad_(False)
    layer.load_state_dict({"weight": sphere.T, "bias": -features.mean(0) @ sphere})
    return layer
