"""The frozen, pretrained vision transformer whose features the heads read."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import PIL.Image
import torch
import transformers

from edge_app.common.errors import InputError
from edge_app.figures.heads import Head
from edge_app.frames.frame import Image

T = TypeVar("T")
DEFAULT = "facebook/dinov2-base"
SIDE, BATCH, STAGES = 224, 8, 4
MEAN, SPREAD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


def _reduced(image: Image) -> Image:
    """Returns what the backbone sees. Large images pass through the size of the ones that the heads learnt from."""
    small = PIL.Image.fromarray(image)
    small.thumbnail((SIDE, SIDE), PIL.Image.Resampling.LANCZOS)
    return np.asarray(small.resize((SIDE, SIDE), PIL.Image.Resampling.BICUBIC))


class Backbone:
    def __init__(self, name: str | None) -> None:
        self.name = name or DEFAULT
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            network: Any = transformers.AutoModel.from_pretrained(
                self.name, use_safetensors=True, trust_remote_code=False
            )
        except Exception as error:  # transformers and the hub's client share no narrower base
            advice = "Without a network, give --backbone a folder with the files of that model."
            raise InputError(f"The backbone {self.name} cannot be loaded: {error}\n{advice}") from error
        if network.config.model_type != "dinov2":
            raise InputError(f"The backbone {self.name} is not a DINOv2. Give one such as {DEFAULT}.")
        self._network = network.float().eval()
        self.fingerprint = self.describe([(np.indices((SIDE, SIDE, 3)).prod(0) // 64).astype(np.uint8)])[0]

    def check(self, head: Head) -> Head:
        mine, its = self.fingerprint, head.fingerprint
        if its is None or its.shape != mine.shape or np.linalg.norm(its - mine) > 0.2 * np.linalg.norm(mine):
            raise InputError(f"The heads were not trained with {self.name}. Give --heads from 'figures train' with it.")
        return head

    def describe(self, images: Iterable[Image]) -> np.ndarray:
        """Returns a row for each image."""
        return np.stack([features for _, features in self.described(enumerate(images))])

    def described(self, pictures: Iterable[tuple[T, Image]]) -> Iterator[tuple[T, np.ndarray]]:
        """Returns each item with its image's features. A batch holds only reduced images, however large they were."""
        waiting = ((item, _reduced(image)) for item, image in pictures)
        while batch := list(islice(waiting, BATCH)):
            items, images = zip(*batch, strict=True)
            yield from zip(items, self._features(np.stack(images)), strict=True)

    @torch.inference_mode()
    def _features(self, batch: np.ndarray) -> np.ndarray:
        pixels = ((torch.from_numpy(batch) / 255 - MEAN) / SPREAD).permute(0, 3, 1, 2)
        # Emulated, bfloat16 is far slower than float32.
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            layers = self._network(pixels, output_hidden_states=True).hidden_states[1:]
        # Early layers know grain and line work, which is most of what tells modalities apart.
        step = len(layers) // STAGES
        tokens = [self._network.layernorm(layer.float()) for layer in layers[step - 1 :: step]]
        return torch.cat([part for t in tokens for part in (t[:, 0], t[:, 1:].mean(1), t[:, 1:].std(1))], 1).numpy()
