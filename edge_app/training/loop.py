"""The one optimiser loop: seeded by step and checkpointed, so that a stopped run goes on as if it had not been."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from edge_app.common.errors import InputError
from edge_app.common.settings import Settings

log = logging.getLogger(__name__)
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
CHECKPOINT_STEPS = 100
WARM_UP = 0.05


class Schedule(Settings):
    steps: PositiveInt
    batch: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0.05
    seed: int = 0


def mixed_precision() -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is far slower than float32."""
    native = DEVICE.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=native)


def fit(network: nn.Module, loss_of: Callable[[Generator], Tensor], schedule: Schedule, checkpoint: Path) -> None:
    network.to(DEVICE, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    learnt = [parameter for parameter in network.parameters() if parameter.requires_grad]
    decayed: dict[str, Any] = {"params": [p for p in learnt if p.ndim > 1], "weight_decay": schedule.weight_decay}
    optimiser = torch.optim.AdamW([decayed, {"params": [p for p in learnt if p.ndim <= 1]}], weight_decay=0, fused=True)
    done, losses = 0, []
    if checkpoint.exists():
        saved = torch.load(checkpoint, DEVICE, weights_only=True)
        if saved["schedule"] != schedule.model_dump():
            raise InputError(f"{checkpoint} comes from another recipe. Delete it, or use another work folder.")
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["step"]
    for step in range(done + 1, schedule.steps + 1):
        progress = (step - 0.5) / schedule.steps
        for group in optimiser.param_groups:
            group["lr"] = schedule.learning_rate * min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))
        loss = loss_of(np.random.default_rng([schedule.seed, step]))
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(learnt, 5.0)
        optimiser.step()
        losses.append(loss.item())
        if step % CHECKPOINT_STEPS == 0 or step == schedule.steps:
            log.info("%s: step %d of %d, loss %.3f", checkpoint.stem, step, schedule.steps, np.mean(losses))
            losses.clear()
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save({**state, "step": step, "schedule": schedule.model_dump()}, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
    network.eval()
