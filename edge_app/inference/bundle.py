"""A bundle: the three networks, their thresholds, and the manifest that vouches for every file."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, StringConstraints, ValidationError, model_validator

from edge_app.common.errors import InputError, explain
from edge_app.common.settings import Settings

FORMAT = 1
DEFAULT_BUNDLE = (Path(__file__).parents[1] / "default_bundle").resolve()
MANIFEST = "manifest.json"
GOLDEN = "golden.npz"
SLOTS = 8  # views that the fusion transformer takes

Network = Literal["detector", "encoder", "fusion"]
Graph = Literal["fp32", "cpu", "tensorrt"]
NETWORKS: tuple[Network, ...] = get_args(Network)
GRAPHS: tuple[Graph, ...] = get_args(Graph)

Share = Annotated[float, Field(gt=0, lt=1)]
Distance = Annotated[float, Field(ge=0, le=2)]


class Thresholds(Settings):
    detect: Share  # a box with this score starts a tracklet
    follow: Share  # one with this score continues it
    same: Distance
    new: Distance
    margin: Distance  # by which a match must beat every rival
    contrast: PositiveFloat  # a match is within this many times the two sightings' distance from plain mucosa
    cut: Distance  # a view this far from all of a tracklet's views starts another

    @model_validator(mode="after")
    def _ordered(self) -> "Thresholds":
        if self.follow > self.detect or self.same > self.new:
            raise ValueError("follow may not exceed detect, nor same exceed new")
        return self


class Mucosa(Settings):
    share: Annotated[float, Field(ge=0, lt=1)]  # of the plain mucosa's features, which is taken off each embedding
    typical: list[float]  # those features, for a polyp that fills the picture


class Manifest(Settings):
    format: int = FORMAT
    detector_size: tuple[PositiveInt, PositiveInt]
    view_side: PositiveInt
    context: PositiveFloat  # a view's side, in long sides of the polyp's box
    thresholds: Thresholds
    mucosa: Mucosa
    files: dict[Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")], str]  # name: SHA-256


class _Versioned(BaseModel):
    format: int


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    hash: str  # of the manifest, and so of everything

    def graph(self, network: Network, graph: Graph) -> Path:
        return self.folder / graph_name(network, graph)


def graph_name(network: Network, graph: Graph) -> str:
    return f"{network}.{graph}.onnx"


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def open_bundle(folder: Path | None = None) -> Bundle:
    folder = folder or DEFAULT_BUNDLE

    def damaged(cause: str) -> InputError:
        return InputError(f"The bundle {folder} is damaged; copy it again from its release. {cause}")

    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a bundle: it has no {MANIFEST}. Give --bundle the folder that holds one.")
    try:
        text = (folder / MANIFEST).read_bytes()
        if (version := _Versioned.model_validate_json(text).format) != FORMAT:
            raise InputError(f"The bundle {folder} has format {version}, not {FORMAT}. Update polyp-reid.")
        manifest = Manifest.model_validate_json(text)
        needed = {GOLDEN, *(graph_name(network, graph) for network in NETWORKS for graph in GRAPHS)}
        for name in sorted(needed | manifest.files.keys()):
            if sha256(folder / name) != manifest.files.get(name):
                raise damaged(f"{name} does not match its checksum.")
    except ValidationError as error:
        raise damaged(f"In {MANIFEST}:{explain(error)}") from error
    except OSError as error:
        raise damaged(f"{error.filename}: {error.strerror}.") from error
    return Bundle(folder, manifest, hashlib.sha256(text).hexdigest())
