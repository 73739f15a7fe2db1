"""What a signed result rests on: which models, which data and which device."""

import hashlib
import platform
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from edge_app.common.machine import device_name, identity, power_mode, wall_clock
from edge_app.inference.backend import Models
from edge_app.inference.bundle import sha256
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
        "bundle": models.bundle.hash,
        **{f"{network}_engine": sha256(runner.source) for network, runner in models.runners.items()},
        # Of the contents alone, so that the same data gives the same hash wherever it is copied.
        "data": hashlib.sha256("".join(sorted(map(sha256, files))).encode()).hexdigest(),
        **libraries(),
    }


def libraries() -> dict[str, str]:
    return {
        "polyp-reid": VERSION,
        "python": platform.python_version(),
        **{name: sys.modules[name].__version__ for name in LIBRARIES if name in sys.modules},
    }
