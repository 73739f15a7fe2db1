"""What a bundle takes from the training data: inputs to find INT8 ranges on, and the cohort. None is held out."""

from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from sklearn.cluster import kmeans_plusplus

from edge_app.frames.frame import Image
from edge_app.frames.host import HostFrame
from edge_app.inference.bundle import SLOTS, Mucosa
from edge_app.reid.matching.wide_view import wide_region
from edge_app.reid.scope.picture import Picture
from edge_app.training.bundling.graphs import Trained
from edge_app.training.data.batches import Subject, Subjects, stretches
from edge_app.training.data.scenes import scene, video_scene
from edge_app.training.data.segments import BoxedStill
from edge_app.training.data.stills import Still, phantom_stills
from edge_app.training.data.views import obscure, view
from edge_app.training.networks.detector import DetectorNetwork
from edge_app.training.networks.encoder import EncoderNetwork, EncoderRecipe, pooled_sets
from edge_app.training.networks.fusion import FusionNetwork, draw_sets
from edge_app.training.networks.patches import PatchNetwork

POOL = 4  # candidates for each sample
AT_ONCE = 32
FUSED_SUBJECTS = 64
COHORT_SIZE = 1000


@torch.no_grad()
def for_detector(network: DetectorNetwork, stills: list[Still], count: int, rng: Generator) -> Trained:
    images = np.stack([video_scene(stills, network.size, rng)[0] for _ in range(POOL * count)])
    maps = (network.backbone(part) for part in torch.from_numpy(images).split(AT_ONCE))
    features = torch.cat([torch.cat([stage.mean((2, 3)) for stage in stages], 1) for stages in maps])
    golden = scene([_phantom().still], network.size, np.random.default_rng(0), mosaics=0)[0]
    return Trained(
        network, [{"image": image[None]} for image in _varied(images, features, count)], {"image": golden[None]}
    )


@torch.no_grad()
def for_encoder(
    network: EncoderNetwork, subjects: Subjects, recipe: EncoderRecipe, count: int, rng: Generator
) -> Trained:
    """Returns the encoder with its calibration inputs.

    Half of the candidates are cropped as the tower crops, and half are augmented.
    """
    shots = (_shot(subject, rng) for subject in _some(subjects, POOL * count, rng))
    images = np.stack(
        [
            view(s, recipe.side, recipe.training_context, rng) if n % 2 else _cropped(s, recipe)
            for n, s in enumerate(shots)
        ]
    )
    chosen = _varied(images, _features(network, images), count)
    return Trained(network, [{"view": image[None]} for image in chosen], {"view": _cropped(_phantom(), recipe)[None]})


@torch.no_grad()
def for_fusion(
    network: FusionNetwork, encoder: EncoderNetwork, subjects: Subjects, recipe: EncoderRecipe, rng: Generator
) -> Trained:
    pooled = pooled_sets(encoder, _some(subjects, FUSED_SUBJECTS, rng), recipe, rng)
    slots, masks = draw_sets(F.normalize(encoder.whiten(pooled), dim=-1), rng)
    sets = [
        {"slots": np.asarray(slot)[None], "mask": np.asarray(mask)[None]}
        for slot, mask in zip(slots, masks, strict=True)
    ]
    drawn = np.stack([view(_phantom(), recipe.side, recipe.training_context, rng) for _ in masks[0]])
    golden = {"slots": _features(encoder, drawn).numpy()[None], "mask": np.ones_like(sets[0]["mask"])}
    return Trained(network, sets, golden)


@torch.no_grad()
def typical_mucosa(
    network: EncoderNetwork, subjects: Subjects, recipe: EncoderRecipe, count: int, rng: Generator
) -> list[float]:
    decoys = (subject._replace(decoy=True) for subject in _some(subjects, count, rng))
    images = np.stack([_cropped(_shot(decoy, rng), recipe) for decoy in decoys])
    return [round(value, 4) for value in _features(network, images).mean(0).tolist()]


@torch.no_grad()
def cohort(
    encoder: EncoderNetwork,
    fusion: FusionNetwork,
    subjects: Subjects,
    recipe: EncoderRecipe,
    mucosa: Mucosa,
    rng: Generator,
) -> np.ndarray:
    """Returns polyps' embeddings, made as the tower makes them. Where there are too few, the rest are augmented."""
    embeddings = []
    for number, subject in enumerate(_some(subjects, COHORT_SIZE, rng)):
        shot = _shot(subject._replace(decoy=False), rng)
        first_time = number < len(subjects.segments)
        polyp = _cropped(shot, recipe) if first_time else view(shot, recipe.side, recipe.context, rng)
        plain = [_cropped(_shot(subject._replace(decoy=True), rng), recipe) for _ in range(2)]
        features = _features(encoder, np.stack([polyp, *plain]))
        fused = fusion(F.pad(features[None, :1], (0, 0, 0, SLOTS - 1)), torch.eye(1, SLOTS))
        embeddings.append(F.normalize(F.normalize(fused) - mucosa.share * features[1:].mean(0)))
    return torch.cat(embeddings).half().numpy()


def for_patches(network: PatchNetwork, subjects: Subjects, side: int, count: int, rng: Generator) -> Trained:
    """Returns the patch network with wide views to calibrate on, cut as the tower cuts them.

    One in four is obscured.
    """

    def wide(shot: BoxedStill) -> Image:
        frame = HostFrame([shot.still.image])
        return frame.sample(wide_region(Picture.whole(frame.size), shot.box), (side, side))

    images = (wide(_shot(subject, rng)) for subject in _some(subjects, count, rng))
    inputs = [{"view": (image if n % 4 else obscure(image, rng))[None]} for n, image in enumerate(images)]
    return Trained(network, inputs, {"view": wide(_phantom())[None]})


def _some(subjects: Subjects, count: int, rng: Generator) -> list[Subject]:
    segments = np.resize(rng.permutation(len(subjects.segments)), count)
    return [Subject(subjects.segments[index], decoy=rng.random() < 0.3) for index in segments]


def _shot(subject: Subject, rng: Generator) -> BoxedStill:
    shots = stretches(subject, rng)[rng.integers(2)]
    return shots[rng.integers(len(shots))]


def _cropped(shot: BoxedStill, recipe: EncoderRecipe) -> Image:
    return HostFrame([shot.still.image]).sample(shot.box.square(recipe.context), (recipe.side, recipe.side))


def _features(network: EncoderNetwork, images: np.ndarray) -> torch.Tensor:
    return F.normalize(torch.cat([network(part) for part in torch.from_numpy(images).split(AT_ONCE)]))


def _varied(images: np.ndarray, features: torch.Tensor, count: int) -> np.ndarray:
    """Picks `count` images, each of which is likely to be far from those picked so far."""
    return images[kmeans_plusplus(features.numpy(), count, random_state=0)[1]]


@cache
def _phantom() -> BoxedStill:
    still = next(still for still in phantom_stills(1) if still.boxes)
    return BoxedStill(still, still.boxes[0])
