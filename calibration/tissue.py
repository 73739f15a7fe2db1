"""Trains the tissue and small-print networks, and writes the files that go into edge_app/inference/tissue_network/.

    python -m calibration.tissue ../shared build/tissue

It needs Debian's packages for the FONTS and PHOTOGRAPHS below, which README.md names.
"""

import logging
import sys
from pathlib import Path

import cv2
import numpy as np
import torch

from edge_app.common.tables import read_table
from edge_app.frames.host import read_image
from edge_app.inference.tissue import SMALL_PRINT, TISSUE_SIZE
from edge_app.training.bundling.export import export
from edge_app.training.bundling.graphs import Trained, write_graphs
from edge_app.training.data.segments import read_labelled
from edge_app.training.data.stills import LONG_SIDE, Still, jpeg_of, phantom_stills, still_of
from edge_app.training.networks.loop import Schedule
from edge_app.training.tissue.network import TissueNetwork, normalised, train_tissue
from edge_app.training.tissue.screens import Material, drawn_screen
from edge_app.training.tissue.small_print import SmallPrintNetwork, train_small_print
from edge_app.video.phantom import Phantom

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
SCHEDULE = Schedule(steps=6000, batch=8, learning_rate=1.5e-3)
SMALL_PRINT_SCHEDULE = Schedule(steps=8000, batch=24, learning_rate=4e-3)
# The tests' fonts are others: Lato, Open Sans, Hack, Cabin and Vollkorn.
FONTS = (
    "DejaVuSans DejaVuSans-Bold DejaVuSansMono DejaVuSansMono-Bold DejaVuSerif-Bold LiberationSans-Regular "
    "LiberationSans-Bold LiberationSansNarrow-Bold LiberationSerif-Regular LiberationSerif-Italic FreeMono "
    "LiberationMono-Regular RobotoCondensed-Regular Cantarell-Light Cantarell-ExtraBold ComicNeue-BoldItalic "
    "Inconsolata OCRB wqy-microhei"
)
PHOTOGRAPHS = "doc/opencv-doc", "backgrounds/mate"
REPEATS = {"DVDM": 12, "GNCP": 5, "DVOR": 3}  # skin, everyday scenes and organs. Any other class is drawn once
ENDOSCOPY = "DVEN"
CALIBRATION_SCREENS = 96


def material(shared: Path, system: Path = Path("/usr/share")) -> Material:
    stills = [image.still for image in read_labelled(shared / "data/colon/train/boxes.json")] + 2 * phantom_stills(8)
    fonts = [next(Path("/usr/share/fonts").rglob(f"{name}.*")) for name in FONTS.split()]
    photographs = [_shrunk(path) for folder in PHOTOGRAPHS for path in sorted((system / folder).rglob("*.jpg"))]
    labels = shared / "data/figures/modality/labels.csv"
    for number, row in read_table(labels, ("file", "class", "split")):
        if row["split"] == "train" and row["class"] == ENDOSCOPY:
            stills.append(still_of(read_image(labels.parent / row["file"]), []))
        elif row["split"] == "train" and (row["class"] in REPEATS or number % 4 == 0):
            photographs += [_shrunk(labels.parent / row["file"])] * REPEATS.get(row["class"], 1)
    return Material(stills, photographs, fonts)


def _shrunk(path: Path) -> Still:
    image = read_image(path)
    scale = min(LONG_SIDE / max(image.shape), 1)
    return Still(jpeg_of(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)), [])


def write_networks(tissue: TissueNetwork, small_print: SmallPrintNetwork, drawn_from: Material, out: Path) -> None:
    rng = np.random.default_rng(0)
    inputs = [{"screen": drawn_screen(drawn_from, rng).image[None]} for _ in range(CALIBRATION_SCREENS)]
    phantom, _ = next(Phantom().frames())  # the golden input is published, so it may be no patient's
    golden = cv2.resize(phantom, TISSUE_SIZE, interpolation=cv2.INTER_AREA)[None]
    out.mkdir(parents=True)
    write_graphs(out, {"tissue": Trained(tissue, inputs, {"screen": golden})})
    graph = export(small_print, {"pixels": normalised(torch.from_numpy(golden)).numpy()}, ["unlettered"], any_size=True)
    (out / SMALL_PRINT.name).write_bytes(graph.SerializeToString())


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    shared, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(1)
    everything, tissue, small_print = material(shared), TissueNetwork(BACKBONE, pretrained=True), SmallPrintNetwork()
    train_tissue(tissue, everything, SCHEDULE, 1, out / "tissue.pt")
    train_small_print(small_print, everything, SMALL_PRINT_SCHEDULE, 1, out / "small print.pt")
    write_networks(tissue, small_print, everything, out / "tissue_network")
