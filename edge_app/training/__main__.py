"""python -m edge_app.training RECIPE DATA WORK OUT"""

import logging
from pathlib import Path

import typer

from edge_app.common.errors import reported
from edge_app.common.files import read_text, result_folder
from edge_app.common.settings import read_settings
from edge_app.training.recipe import Recipe, make_bundle


def main(recipe: Path, data: Path, work: Path, out: Path) -> None:
    """Train and calibrate a bundle into OUT. Checkpoints go to WORK; run it again to go on from them."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("edge_app").setLevel(logging.INFO)
    with reported(), result_folder(out):
        settings = read_settings(recipe, Recipe)
        make_bundle(settings, read_text(recipe.parent / settings.card), data, work, out)


if __name__ == "__main__":
    typer.run(main)
