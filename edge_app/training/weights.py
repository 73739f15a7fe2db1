"""The three networks' torch weights, as a bundle and a training's folder hold them."""

from pathlib import Path
from typing import NamedTuple

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from edge_app.common.errors import InputError
from edge_app.common.files import write_whole
from edge_app.frames.frame import Size
from edge_app.training.detector import DetectorNetwork
from edge_app.training.encoder import EncoderNetwork
from edge_app.training.fusion import FusionNetwork

WEIGHTS = "weights.safetensors"


class Networks(NamedTuple):
    detector: DetectorNetwork
    encoder: EncoderNetwork
    fusion: FusionNetwork


def save_networks(folder: Path, networks: Networks) -> None:
    """Matrices in FP16. Graphs are made from what is read back, so the stored weights give their outputs."""
    tensors = {
        f"{name}.{key}": (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()
        for name, network in networks._asdict().items()
        for key, tensor in network.state_dict().items()
    }
    backbones = " ".join(network.backbone.name for network in (networks.detector, networks.encoder))
    write_whole(folder / WEIGHTS, save(tensors, {"backbones": backbones}))


def load_networks(folder: Path, detector_size: Size) -> Networks:
    try:
        with safe_open(folder / WEIGHTS, "pt") as file:
            detector, encoder = file.metadata()["backbones"].split()
        tensors = load_file(folder / WEIGHTS)
    except (OSError, SafetensorError) as error:
        raise InputError(f"Cannot read {folder / WEIGHTS}: {error}. Copy it again.") from error
    networks = Networks(DetectorNetwork(detector, detector_size), EncoderNetwork(encoder), FusionNetwork())
    for name, network in networks._asdict().items():
        own = {key.removeprefix(f"{name}."): tensor for key, tensor in tensors.items() if key.startswith(f"{name}.")}
        network.eval().load_state_dict(own)
    return networks
