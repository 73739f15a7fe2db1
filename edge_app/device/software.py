"""doctor's checks of the libraries, the GPU and the models."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from edge_app.common.errors import ProductError
from edge_app.common.machine import on_jetson
from edge_app.config.schema import Config
from edge_app.device.checks import Check, judged
from edge_app.inference.backend import GOLDEN_TOLERANCE, Models, golden_deviations, open_models
from edge_app.inference.bundle import open_bundle
from edge_app.qa.provenance import libraries
from edge_app.qa.speed import drawn_speed

LEAST_L4T, LEAST_TENSORRT = (36, 4), (10, 3)
TIMED_FRAMES = 300
LEAST_INT8 = 0.8  # of the convolutions


def jetpack(release: Path = Path("/etc/nv_tegra_release")) -> Check:
    found = re.search(r"R(\d+) .*?REVISION: (\d+)([.\d]*)", release.read_text()) if release.exists() else None
    if not found:
        return judged(
            "JetPack", False, "This is not a Jetson", "A tower needs one. Any Linux will do for trying.", "warn"
        )
    good = (int(found[1]), int(found[2])) >= LEAST_L4T
    return judged("JetPack", good, "L4T {}.{}{}".format(*found.groups()), "Flash JetPack 6.1 or later.")


def jetson_utils() -> Check:
    if find_spec("jetson_utils_python"):
        return judged("jetson-utils", True, "NVIDIA's. Cards are read through it", "")
    if any(metadata.distributions(name="jetson-utils")):
        fix = "Uninstall it: the name on PyPI is a stranger's. Build NVIDIA's as the guide says."
        return judged("jetson-utils", False, "A package of that name that is not NVIDIA's video library", fix)
    return judged("jetson-utils", True, "Not installed. Cards are read through V4L2", "")


def opened_models(config: Config, stack: ExitStack) -> tuple[Models | None, list[Check]]:
    """Returns the models and the checks on them.

    They stay open until `stack` closes, and are None if they cannot be opened.
    """
    name, fix, checks, opened = "Bundle", "Install it again, or run 'polyp-reid bundle rollback'.", [], None
    try:
        bundle = open_bundle(config.bundle_in_use)
        checks.append(judged(name, True, bundle.hash[:16], ""))
        name, fix = "GPU", "Run the installer again. The user has to be in the groups video and render."
        opened = stack.enter_context(open_models(bundle, config.backend, checked=False))
    except ProductError as error:
        checks.append(judged(name, False, str(error), fix))
    else:
        checks += _running(opened)
    versions = libraries()
    old = "tensorrt" in versions and tuple(map(int, versions["tensorrt"].split(".")[:2])) < LEAST_TENSORRT
    found = ", ".join(f"{library} {version}" for library, version in versions.items())
    return opened, [*checks, judged("Libraries", not old, found, "Install TensorRT 10.3 or later.")]


def _running(opened: Models) -> Iterator[Check]:
    on_gpu, fix = opened.backend == "tensorrt", "Set 'backend: auto'." if on_jetson() else "A tower needs a Jetson."
    yield judged("GPU", on_gpu, "TensorRT runs the engines" if on_gpu else "The CPU back end is in use", fix, "warn")
    for network, runner in opened.runners.items() if on_gpu else ():
        layers = runner.layers()
        counts = Counter(sorted(precision for _, precision in layers))
        convolutions = [precision == "INT8" for kind, precision in layers if "conv" in kind.lower()]
        good = "INT8" in counts and sum(convolutions) >= LEAST_INT8 * len(convolutions)
        found = "Layers: " + ", ".join(f"{count} {kind}" for kind, count in counts.items())
        yield judged(f"Engine: {network}", good, found, "Send the support archive to the makers.", "warn", layers)
    deviations = golden_deviations(opened)
    good, found = all(d <= GOLDEN_TOLERANCE for d in deviations.values()), f"At most {max(deviations.values()):.0%} off"
    yield judged(
        "Golden outputs", good, found, "Run 'polyp-reid build', which builds wrong engines afresh.", evidence=deviations
    )
    speed = drawn_speed(opened, TIMED_FRAMES)
    found = "{:.0f} frames/s at 1080p, 99th percentile {:.0f} ms".format(
        speed["fps"], speed["latency_ms"]["end to end"]["p99"]
    )
    yield judged(
        "Latency",
        speed["keeps_up"],
        found,
        "See to the power mode and temperature. 'polyp-reid bench' says more.",
        evidence=speed,
    )
