"""The checks of an acceptance, for which the installer has to press, listen and hold the target."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from edge_app.common.errors import InputError, ProductError
from edge_app.common.files import read_text
from edge_app.config.schema import Config
from edge_app.device.checks import Check, Status, judged
from edge_app.frames.host import encode_image
from edge_app.inference.backend import Models
from edge_app.qa.limits import DeviceLimits
from edge_app.qa.pairs.embed import embed_segments
from edge_app.qa.pairs.pair_set import Pair, PairSet
from edge_app.qa.pairs.scores import score
from edge_app.qa.pairs.segments import GivenView
from edge_app.qa.verdict import Criterion, measured, statement
from edge_app.qa.verdict import judged as verdict_on
from edge_app.reid.controls.commands import Action
from edge_app.tower.health import Health
from edge_app.tower.pedal import Pedals
from edge_app.tower.tone import PITCHES
from edge_app.video.output.speaker import Speaker
from edge_app.video.phantom import Phantom

WALLS = 5  # with two visits to each of two polyps, they give 190 pairs
VISITS = (1, 58), (2, 176), (1, 296), (2, 416)  # each one's polyp, and its first frame
VIEW_STEP, VIEWS = 10, 3
MOST_RESCORED = 0.1  # INT8 on a CPU gives 0.02, and a patch network with its input scrambled 0.23
PRESS_SECONDS = 15.0


class Installer(NamedTuple):
    tell: Callable[[str], None]
    ask: Callable[[str], bool]  # a question for yes or no


def drawn_pairs(models: Models) -> Check:
    """Checks on drawn pairs that the engines compute what the bundle's FP32 graphs do.

    That says nothing of the model's accuracy.
    """
    with TemporaryDirectory() as folder:
        try:
            pair_set = _drawn_set(Path(folder))
            embedded = embed_segments(pair_set, models, lambda done, total: None)
        except ProductError as error:
            return judged("Engines against FP32", False, str(error), "Mend that, and accept the device again.")
    pairs, bundle = pair_set.pairs, models.bundle
    ours, fp32 = score(pairs, embedded, bundle), score(pairs, embedded, bundle, fp32=True)
    # The drawn walls are look-alikes, on which a decision can tip either way. The same pairs' scores are steady.
    same = np.array([pair.label == 1 for pair in pairs])
    moved = measured(_mean(np.abs(ours.distances - fp32.distances)))
    rescored = measured(_mean(np.abs(ours.scores[same] / fp32.scores[same] - 1)))
    criteria = [
        Criterion("distance_error", "Mean change of a distance", moved, "at most", DeviceLimits().most_distance_error),
        Criterion("score_error", "Mean share by which a same pair's score changes", rescored, "at most", MOST_RESCORED),
    ]
    verdict = verdict_on({"device": criteria})["verdicts"]["device"]
    found = f"On {len(pairs)} drawn pairs: {verdict['verdict']}. " + ". ".join(map(statement, verdict["criteria"]))
    return judged("Engines against FP32", verdict["passed"], found, "Send the support archive.", evidence=verdict)


def _mean(values: np.ndarray) -> float | None:
    """Returns the mean, or none if some pair could not be scored, which fails the check."""
    return float(values.mean()) if np.isfinite(values).all() else None


def _drawn_set(folder: Path) -> PairSet:
    pair_set, polyps = PairSet([folder]), {}
    for wall in range(1, WALLS + 1):
        phantom = Phantom(wall)
        for polyp, first in VISITS:
            polyps[name := f"{wall}-{first}"] = wall, polyp
            for frame in range(first, first + VIEWS * VIEW_STEP, VIEW_STEP):
                screen, boxes = phantom.frame(frame)
                (path := folder / f"{wall}-{frame}.jpg").write_bytes(encode_image(screen, 95))
                pair_set.sources.append(GivenView(name, name, path, None, boxes[polyp]))
    pair_set.pairs += [Pair(a, b, int(polyps[a] == polyps[b])) for a, b in combinations(polyps, 2)]
    return pair_set


def pedals(config: Config, installer: Installer) -> Iterator[Check]:
    """Has the installer press each of the foot switch's commands.

    A keypad has them too, so it will do where there is no switch.
    """
    wanted = dict.fromkeys(action for key, action in config.pedal.keys.items() if not key.startswith("KEY_KP"))
    pressed: SimpleQueue[Action] = SimpleQueue()
    try:
        listening = Pedals(config.pedal, Health(), pressed.put)
    except (ImportError, ProductError) as error:
        yield judged("Pedals pressed", False, str(error), "Run the installer again, or correct the setting.")
        return
    with listening:
        for action in wanted:
            name, got = f"Pedal for {action.value}", None
            if not installer.ask(f"Is there a pedal or key for '{action.value}'?"):
                yield judged(name, False, "There is none", "Fit one, if staff are to use that command.", "warn")
                continue
            while not pressed.empty():
                pressed.get()
            installer.tell(f"Tap it once, within {PRESS_SECONDS:.0f} seconds.")
            with suppress(Empty):
                got = pressed.get(timeout=PRESS_SECONDS)
            found = f"It gave '{got.value}'" if got else "No press came"
            yield judged(name, got == action, found, "Correct pedal.devices or pedal.keys in the config.")


def tone(config: Config, installer: Installer) -> Check:
    if not config.sound_sink:
        return judged("Tone", False, "The config has no sound", "Set 'sound: auto', if staff want it.", "warn")
    fix = "Turn the monitor's volume up, or set sound in the config."
    try:
        speaker = Speaker(config.sound_sink)
        for pitch in PITCHES.values():
            speaker.play(pitch)
    except ProductError as error:
        return judged("Tone", False, str(error), fix)
    heard = installer.ask("Did you hear a high tone and a low one?")
    return judged("Tone", heard, "The installer heard it" if heard else "It was not heard", fix)


def site_qa(result: Path | None, bundle_hash: str) -> Check:
    """Reports the verdict of `qa pairs` on labelled pairs, which a site can only get once it has recordings."""
    fix = "Once there are recordings, label some with 'qa label', run 'qa pairs', and give --qa its folder."
    if result is None:
        return judged("QA verdict", False, "The model has not been checked on this site's pairs", fix, "warn")
    path = result / "result.json" if result.is_dir() else result
    try:
        found = json.loads(read_text(path))
        verdicts = {name: found["verdicts"][name]["verdict"] for name in ("device", "model")}
        said = f"On {found['pairs']} pairs. The device: {verdicts['device']}. The model: {verdicts['model']}"
        same_models = found["provenance"]["bundle"] == bundle_hash
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} is not a result of this version's 'qa pairs'. Run that again.") from error
    if not same_models:
        return judged("QA verdict", False, "That result is of other models", "Run 'qa pairs' again on this device.")
    otherwise: Status = "fail" if "failed" in verdicts.values() else "warn"
    return judged("QA verdict", found["passed"], said, "See its report.", otherwise, found["verdicts"])
