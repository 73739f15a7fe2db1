"""Fits a linear layer by SimCLR, in however many processes it is started, and saves the weights."""

import sys
from pathlib import Path

import numpy as np
import torch

from edge_app.training.networks.loop import Schedule, Task, fit
from edge_app.training.networks.processes import gathered, own_share, processes
from edge_app.training.networks.simclr import contrastive_loss

torch.manual_seed(0)
network, folder = torch.nn.Linear(6, 4), Path(sys.argv[1])
task = Task(
    lambda rng: [own_share(rng.normal(size=(8, 1, 6)).astype("f4") + rng.random((8, 2, 6), np.float32))],
    lambda views: contrastive_loss(gathered(network(views)), 0.5),
    dict,
    seed=0,
)
curves = fit(network, task, Schedule(steps=10, batch=8, learning_rate=0.1), folder / "linear.pt")
np.savez(folder / f"{processes().process_index}.npz", weight=network.weight.detach().cpu(), loss=curves[-1]["loss"])
