"""What a signed result rests on: which models, which data and which device."""

import hashlib
import json
import platform
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge_app.common.machine import device_name, identity, power_mode, wall_clock
from edge_app.inference.backend import Models
from edge_app.inference.bundle import DEFAULT_BUNDLE, Bundle, open_bundle, sha256
from edge_app.record.store import VERSION

LIBRARIES = ("numpy", "cv2", "av", "onnxruntime", "tensorrt")


def provenance(models: Models, data: Iterable[Path]) -> dict[str, Any]:
    files = {file for path in data for file in (path.iterdir() if path.is_dir() else [path]) if file.is_file()}
    now = wall_clock()
    return {
        "date": now.isoformat() if now else "the clock was not set",
        "device": f"{identity()}: {device_name()}",
        "power_mode": power_mode() or "none",
        "backend": models.backend,
        "model": _model_name(models.bundle),
        "bundle": models.bundle.hash,
        **{f"{network}_engine": sha256(runner.source) for network, runner in models.runners.items()},
        # Of the contents alone, so that the same data gives the same hash wherever it is copied.
        "data": hashlib.sha256("".join(sorted(map(sha256, files))).encode()).hexdigest(),
        **libraries(),
    }


def _model_name(bundle: Bundle) -> str:
    """Returns the bundle's name in words, for whoever signs the report."""
    if bundle.hash == open_bundle(DEFAULT_BUNDLE).hash:
        return f"the bundle that comes with polyp-reid {VERSION}"
    name = f"the site's bundle {bundle.folder.resolve().name}"
    with suppress(OSError, ValueError, KeyError):
        findings = json.loads((bundle.folder / "calibration.json").read_bytes())
        name += f", trained on {findings['segments']} segments from {findings['procedures']} procedures"
    return name


def libraries() -> dict[str, str]:
    return {
        "polyp-reid": VERSION,
        "python": platform.python_version(),
        **{name: sys.modules[name].__version__ for name in LIBRARIES if name in sys.modules},
    }
