"""Installs bundles and rolls them back. Whatever stops it on the way, the old one stays in use."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from edge_app.common.archives import unpack
from edge_app.common.errors import InputError
from edge_app.common.files import locked, put_in_place
from edge_app.config.schema import Config
from edge_app.inference.backend import open_models
from edge_app.inference.bundle import CARD, MANIFEST, Bundle, open_bundle
from edge_app.inference.installed import InstalledBundles
from edge_app.qa.speed import drawn_speed
from edge_app.tower.control import paused

TRIAL_FRAMES = 40


@contextmanager
def verified(source: Path) -> Iterator[Bundle]:
    """Opens and checks the bundle in a folder, or a zip or tar archive of one."""
    if source.is_dir():
        yield open_bundle(source)
        return
    with TemporaryDirectory() as scratch:
        unpack(source, folder := Path(scratch))
        if len(found := list(folder.rglob(MANIFEST))) != 1:
            raise InputError(f"{source} holds {len(found)} bundles. Give an archive of one.")
        yield open_bundle(found[0].parent)


def install(source: Path, config: Config) -> Bundle:
    with verified(source) as given, _changing(config) as installed:
        target, partial = installed.folder / given.hash[:16], installed.folder / ".partial"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        for name in (*given.manifest.files, MANIFEST):
            shutil.copyfile(given.folder / name, partial / name)
        if (given.folder / CARD).is_file():
            shutil.copyfile(given.folder / CARD, partial / CARD)
        _try(open_bundle(partial), config)
        os.sync()
        # File by file, because it may be the one in use, given again to mend it.
        target.mkdir(exist_ok=True)
        for path in partial.iterdir():
            put_in_place(path, target / path.name)
        partial.rmdir()
        if (history := installed.history())[-1] != target:
            installed.switch([*history, target])
        return open_bundle(target)


def roll_back(config: Config) -> Bundle:
    with _changing(config) as installed:
        if not (history := installed.history()[:-1]):
            raise InputError("The shipped bundle is in use, and there is none before it.")
        _try(bundle := open_bundle(history[-1]), config)
        installed.switch(history)
        return bundle


@contextmanager
def _changing(config: Config) -> Iterator[InstalledBundles]:
    if config.bundle:
        raise InputError("The config names a bundle, which wins over installed ones. Remove that setting first.")
    (installed := InstalledBundles(config.data_dir)).folder.mkdir(mode=0o750, parents=True, exist_ok=True)
    with locked(installed.folder, "Another update is under way. Wait for it."), paused(config.socket_path):
        yield installed


def _try(bundle: Bundle, config: Config) -> None:
    """Builds its engines, checks its golden outputs, and takes a polyp through the core."""
    with open_models(bundle, config.backend) as models:
        drawn_speed(models, TRIAL_FRAMES)
