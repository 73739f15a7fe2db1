"""A bundle: the networks, their thresholds, and the manifest that vouches for every file."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import (
    BaseModel,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
    model_validator,
)

from edge_app.common.errors import InputError, explain
from edge_app.common.settings import Settings
from edge_app.inference.tissue import TISSUE_FOLDER

FORMAT = 2
DEFAULT_BUNDLE = (Path(__file__).parents[1] / "default_bundle").resolve()
MANIFEST = "manifest.json"
GOLDEN = "golden.npz"
CARD = "MODEL_CARD.md"  # the manifest leaves it out, so that mending its text does not make another bundle
COHORT = "cohort.npy"  # embeddings of training polyps, which no patient's polyp can be
SLOTS = 8  # views that the fusion transformer takes
PATCH_SIDE = 16  # pixels of a wide view that the patch network gives one descriptor for

Network = Literal["detector", "encoder", "fusion", "patches", "tissue"]
Graph = Literal["fp32", "cpu", "tensorrt"]
ENGINES: tuple[Network, ...] = get_args(Network)
NETWORKS = tuple(network for network in ENGINES if network != "tissue")  # those that a bundle holds
GRAPHS: tuple[Graph, ...] = get_args(Graph)

Share = Annotated[float, Field(gt=0, lt=1)]
Distance = Annotated[float, Field(ge=0, le=2)]


class Thresholds(Settings):
    detect: Share  # a box with this score starts a tracklet
    follow: Share  # one with this score continues it
    same: Distance  # a match by the look alone is within this cosine distance
    contrast: PositiveFloat  # and within this many times the two sightings' distance from plain mucosa
    cut: Distance  # a view this far from all of a tracklet's views starts another

    @model_validator(mode="after")
    def _ordered(self) -> "Thresholds":
        if self.follow > self.detect:
            raise ValueError("follow may not exceed detect")
        return self


class Scores(Settings):
    """The thresholds on two sightings' evidence. docs/how-it-works.md has the rules that use them."""

    same: float
    new: float
    aligned: PositiveFloat  # the support from which two wide views count as one stretch of wall
    look: float  # from here on, the polyps' own look is enough
    recent: NonNegativeFloat  # added to the score of a polyp that was lost seconds ago
    margin: Annotated[float, Field(ge=0, le=1)]  # the share of its score by which a match must beat every rival

    @model_validator(mode="after")
    def _ordered(self) -> "Scores":
        if self.new > self.same:
            raise ValueError("new may not exceed same")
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
    scores: Scores
    mucosa: Mucosa
    files: dict[Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")], str]  # name: SHA-256


class _Format1(Manifest):
    """A manifest of format 1, which has no patch network and no cohort.

    The cosine is its look and its score, and its thresholds are distances.
    """

    class Distances(Thresholds):
        new: Distance
        margin: Distance

    thresholds: Distances
    scores: None = None  # type: ignore[assignment]

    def migrated(self) -> Manifest:
        old = self.thresholds
        same, margin = 1 - old.same, min(old.margin / max(1 - old.same, 1e-3), 1)
        scores = Scores(same=same, new=1 - old.new, aligned=1, look=same, recent=0, margin=margin)
        thresholds = Thresholds(**old.model_dump(exclude={"new", "margin"}))
        return Manifest.model_validate(dict(self) | {"thresholds": thresholds, "scores": scores})


class _Versioned(BaseModel):
    format: int


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    hash: str  # of the manifest, and so of every file that it lists

    @property
    def networks(self) -> tuple[Network, ...]:
        return _networks(self.manifest)

    @property
    def engines(self) -> tuple[Network, ...]:
        """Returns all that is run: its own networks, and the program's tissue network."""
        return (*self.networks, "tissue")

    @cached_property
    def cohort(self) -> np.ndarray | None:
        return np.load(self.folder / COHORT).astype(np.float32) if self.manifest.format > 1 else None

    def graph(self, network: Network, graph: Graph) -> Path:
        return self._home(network) / graph_name(network, graph)

    def golden(self, network: Network) -> Path:
        return self._home(network) / GOLDEN

    def _home(self, network: Network) -> Path:
        return TISSUE_FOLDER if network == "tissue" else self.folder


def _networks(manifest: Manifest) -> tuple[Network, ...]:
    return tuple(network for network in NETWORKS if network != "patches" or manifest.format > 1)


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
        if (version := _Versioned.model_validate_json(text).format) not in range(1, FORMAT + 1):
            raise InputError(f"The bundle {folder} has format {version}, not {FORMAT}. Update polyp-reid.")
        manifest = Manifest.model_validate_json(text) if version > 1 else _Format1.model_validate_json(text).migrated()
        needed = {GOLDEN, *(graph_name(network, graph) for network in _networks(manifest) for graph in GRAPHS)}
        needed |= {COHORT} if manifest.format > 1 else set()
        for name in sorted(needed | manifest.files.keys()):
            if sha256(folder / name) != manifest.files.get(name):
                raise damaged(f"{name} does not match its checksum.")
    except ValidationError as error:
        raise damaged(f"In {MANIFEST}:{explain(error)}") from error
    except OSError as error:
        raise damaged(f"{error.filename}: {error.strerror}.") from error
    return Bundle(folder, manifest, hashlib.sha256(text).hexdigest())
