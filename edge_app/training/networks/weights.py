"""The networks' torch weights, as a bundle and a training's folder hold them."""

from pathlib import Path
from typing import NamedTuple

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from edge_app.common.errors import InputError
from edge_app.common.files import write_whole
from edge_app.frames.frame import Size
from edge_app.inference.bundle import DEFAULT_BUNDLE
from edge_app.training.networks.detector import DetectorNetwork
from edge_app.training.networks.encoder import EncoderNetwork
from edge_app.training.networks.fusion import FusionNetwork
from edge_app.training.networks.patches import PatchNetwork

WEIGHTS = "weights.safetensors"


class Networks(NamedTuple):
    detector: DetectorNetwork
    encoder: EncoderNetwork
    fusion: FusionNetwork
    patches: PatchNetwork


def save_networks(folder: Path, networks: Networks) -> None:
    """Matrices in FP16. Graphs are made from what is read back, so the stored weights give their outputs."""
    tensors = {
        f"{name}.{key}": (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()
        for name, network in networks._asdict().items()
        for key, tensor in network.state_dict().items()
    }
    backbones = " ".join(network.backbone.name for network in (networks.detector, networks.encoder, networks.patches))
    write_whole(folder / WEIGHTS, save(tensors, {"backbones": backbones}))


def load_networks(folder: Path, detector_size: Size) -> Networks:
    """Loads the four networks. A bundle of format 1 has no patch network, and is given the shipped one."""
    backbones, tensors = _read(folder)
    if len(backbones) < 3:
        shipped_backbones, shipped_tensors = _read(DEFAULT_BUNDLE)
        backbones, tensors = [*backbones, shipped_backbones[2]], shipped_tensors | tensors
    detector, encoder, patches = backbones
    networks = Networks(
        DetectorNetwork(detector, detector_size), EncoderNetwork(encoder), FusionNetwork(), PatchNetwork(patches)
    )
    for name, network in networks._asdict().items():
        # The detector of format 1 has a layer that judged the scope to be inside a body.
        network.eval().load_state_dict({key: t for key, t in tensors[name].items() if not key.startswith("inside.")})
    return networks


def _read(folder: Path) -> tuple[list[str], dict[str, dict[str, Tensor]]]:
    """Returns the backbones' names, and each network's tensors."""
    networks: dict[str, dict[str, Tensor]] = {}
    try:
        with safe_open(folder / WEIGHTS, "pt") as file:
            for key, tensor in load_file(folder / WEIGHTS).items():
                network, name = key.split(".", 1)
                networks.setdefault(network, {})[name] = tensor
            return file.metadata()["backbones"].split(), networks
    except (OSError, SafetensorError) as error:
        raise InputError(f"Cannot read {folder / WEIGHTS}: {error}. Copy it again.") from error
