"""The one optimiser loop: seeded by step and checkpointed, so that a stopped run goes on as if it had not been."""

import io
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from edge_app.common.errors import InputError, ProductError
from edge_app.common.files import write_whole
from edge_app.common.settings import Settings
from edge_app.training.networks.processes import from_first, own_share, processes

log = logging.getLogger(__name__)
POINTS, MOST_STEPS_BETWEEN = 10, 100  # on the curves. Each is a checkpoint too
WARM_UP = 0.05
MOST_LOADERS = 12

Batch = Sequence[np.ndarray | Tensor]
Point = dict[str, float]


class Schedule(Settings):
    steps: PositiveInt
    batch: PositiveInt  # over all processes together
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0.05


@dataclass(frozen=True)
class Task(Dataset[Batch | ProductError]):
    batch_of: Callable[[Generator], Batch]  # this process's share. Every process is given the same generator
    loss_of: Callable[..., Tensor]  # of a batch's parts
    validate: Callable[[], Point]
    seed: int

    def __getitem__(self, step: int) -> Batch | ProductError:
        try:
            return self.batch_of(np.random.default_rng([self.seed, step]))
        except ProductError as error:  # raised in a loader, it would come wrapped in a traceback
            return error


class _Loss(nn.Module):
    """Gradients are only shared between processes for a module's `forward`, and a loss calls other methods too."""

    def __init__(self, network: nn.Module, task: Task) -> None:
        super().__init__()
        self.network, self.forward = network, task.loss_of


def device() -> torch.device:
    return torch.device(processes().device)


def stacked(samples: Iterable[Iterable[Any]]) -> Batch:
    """Turns samples that each have several parts into one array for each part."""
    return [np.stack(part) for part in zip(*samples, strict=True)]


def drawn_batches(draw: Callable[[Generator], Iterable[Any]], size: int) -> Callable[[Generator], Batch]:
    """Returns a `batch_of` for samples that are drawn one by one. Each process draws only its own share."""
    return lambda rng: stacked(map(draw, own_share(rng.spawn(size))))


def on_device(batch: Batch) -> list[Tensor]:
    return [torch.as_tensor(part).to(device()) for part in batch]


def mixed_precision() -> torch.autocast:
    """Returns a context that uses bfloat16 where the hardware has it. Emulated, it is far slower than float32."""
    native = device().type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device().type, torch.bfloat16, enabled=native)


def fit(network: nn.Module, task: Task, schedule: Schedule, checkpoint: Path) -> list[Point]:
    """Returns the curves: the loss and the validation's figures, every so many steps."""
    network.to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    learnt = [parameter for parameter in network.parameters() if parameter.requires_grad]
    decayed: dict[str, Any] = {"params": [p for p in learnt if p.ndim > 1], "weight_decay": schedule.weight_decay}
    optimiser = torch.optim.AdamW([decayed, {"params": [p for p in learnt if p.ndim <= 1]}], weight_decay=0, fused=True)
    if saved := from_first(checkpoint.read_bytes() if checkpoint.exists() else None):
        state = torch.load(io.BytesIO(saved), device(), weights_only=True)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
    curves: list[Point] = state["curves"] if saved else [{"step": 0, **_validated(network, task)}]
    loss_of = processes().prepare(_Loss(network, task))
    steps, losses = range(int(curves[-1]["step"]) + 1, schedule.steps + 1), []
    # On a CPU the network needs every core.
    loaders = min(len(os.sched_getaffinity(0)) - 1, MOST_LOADERS) if device().type == "cuda" else 0
    # Forked, because a task is made of closures, which the default of Python 3.14 would have to pickle.
    batches = DataLoader(
        task, None, sampler=steps, num_workers=loaders, multiprocessing_context="fork" if loaders else None
    )
    for step, batch in zip(steps, batches, strict=True):
        if isinstance(batch, ProductError):
            raise batch
        progress = (step - 0.5) / schedule.steps
        for group in optimiser.param_groups:
            group["lr"] = schedule.learning_rate * min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
        network.train()
        optimiser.zero_grad()
        processes().backward(loss := loss_of(*on_device(batch)))
        if not nn.utils.clip_grad_norm_(learnt, 5.0).isfinite():
            raise InputError(f"The {checkpoint.stem}'s training has diverged. Lower its learning_rate in the recipe.")
        optimiser.step()
        losses.append(loss.item())
        if step % min(-(-schedule.steps // POINTS), MOST_STEPS_BETWEEN) == 0 or step == schedule.steps:
            figures = {"loss": float(np.mean(losses)), **_validated(network, task)}
            curves.append({"step": step, **figures})
            losses.clear()
            if processes().is_main_process:
                said = ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in figures.items())
                log.info("%s: step %d of %d, %s", checkpoint.stem, step, schedule.steps, said)
                state = {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "curves": curves}
                torch.save(state, content := io.BytesIO())
                write_whole(checkpoint, content.getvalue())
    processes().free_memory()
    network.eval()
    return curves


@torch.no_grad()
def _validated(network: nn.Module, task: Task) -> Point:
    network.eval()
    return task.validate()
