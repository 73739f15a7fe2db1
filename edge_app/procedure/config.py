"""The config file that every command shares."""

from pathlib import Path

from edge_app.common.settings import Settings, read_settings
from edge_app.inference.backend import Backend
from edge_app.reid.scope import ScopeSettings


class Config(Settings):
    bundle: Path | None = None
    backend: Backend = "auto"
    scope: ScopeSettings = ScopeSettings()


def load_config(path: Path | None, bundle: Path | None = None, backend: Backend | None = None) -> Config:
    """`bundle` and `backend` come from the command line, and win over the file."""
    config = read_settings(path, Config) if path else Config()
    if bundle is None and path and config.bundle:
        bundle = path.parent / config.bundle.expanduser()
    return config.model_copy(update={"bundle": bundle, "backend": backend or config.backend})
