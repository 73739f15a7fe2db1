"""Teaches the splitter's head which cuts part two panels, from figures whose panels are known."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from edge_app.figures.heads import Head
from edge_app.figures.splitting.cuts import Cut, possible_cuts
from edge_app.figures.splitting.sheet import Sheet
from edge_app.figures.splitting.splitter import trimmed
from edge_app.figures.training.compose import Compound
from edge_app.frames.box import Box

HARMLESS, DOUBTFUL = 0.12, 0.22  # the share of a panel that a cut takes off it
BATCH, EPOCHS = 512, 10


def cut_examples(figure: Compound, rng: Generator) -> Iterator[tuple[np.ndarray, float, float]]:
    """Returns each possible cut's evidence, how right it is, and its weight, along one right way through the figure."""
    sheet, whole = Sheet(figure.image), Box(0, 0, figure.image.shape[1], figure.image.shape[0])
    placed = [panel.carried(whole, sheet.whole) for panel in figure.panels]
    waiting = [(sheet.whole, {panel: drawn for panel in placed if (drawn := trimmed(sheet.image, panel)).area})]
    while waiting:
        part, panels = waiting.pop()
        cuts = possible_cuts(sheet, sheet.without_margins(part))
        judged = [_judged(cut, panels) for cut in cuts]
        right = []
        for cut, (sides, harm, offset) in zip(cuts, judged, strict=True):
            if not all(sides) or harm > DOUBTFUL:
                yield cut.evidence, 0.0, 1.0
            elif harm < HARMLESS:
                # Of the cuts that part the same panels, the nearest to their true edge is the one to learn.
                best = offset <= min(other for same, hurt, other in judged if same == sides and hurt < HARMLESS) + 1
                yield (cut.evidence, 1.0, 1.0) if best else (cut.evidence, 0.5, 0.3)
                right += [(cut, sides)] * best
        if right:
            cut, sides = right[rng.integers(len(right))]
            waiting += [(half, {p: panels[p] for p in side}) for half, side in zip(cut.parts, sides, strict=True)]


def _judged(cut: Cut, panels: dict[Box, Box]) -> tuple[list[list[Box]], float, float]:
    """Returns the panels on each side, the most that any loses of its drawing, and how far the cut runs into any."""
    axis, at = cut.axis, cut.at
    sides = [[p for p, drawn in panels.items() if (drawn.centre[axis] > at) == after] for after in (False, True)]

    def depth(box: Box) -> float:
        return max(min(at - box[axis], box[axis + 2] - at), 0)

    harm = max((depth(drawn) / (drawn[axis + 2] - drawn[axis]) for drawn in panels.values()), default=0)
    return sides, harm, max(map(depth, panels), default=0)


def fit_cuts(evidence: np.ndarray, right: np.ndarray, weights: np.ndarray) -> Head:
    torch.manual_seed(0)
    mean, spread = evidence.mean(0), evidence.std(0) + 0.02
    inputs, targets, weight = (
        torch.tensor(a, dtype=torch.float32) for a in ((evidence - mean) / spread, right, weights)
    )
    linear = [nn.Linear(len(mean), 256), nn.Linear(256, 64), nn.Linear(64, 1)]
    network = nn.Sequential(nn.Dropout(0.1), linear[0], nn.ReLU(), nn.Dropout(0.2), linear[1], nn.ReLU(), linear[2])
    steps = max(EPOCHS * len(inputs) // BATCH, 200)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps)
    for _ in range(steps):
        batch = torch.randint(len(inputs), (BATCH,))
        loss = nn.functional.binary_cross_entropy_with_logits(
            network(inputs[batch])[:, 0], targets[batch], weight[batch]
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    layers = [torch.vstack([layer.weight.T, layer.bias]).detach().numpy() for layer in linear]
    return Head(layers).standardising(mean, spread)
