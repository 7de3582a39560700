"""All that a training needs to go on from between any two steps."""

import copy
import math
import time
from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch import Tensor

from eigenage.learning.network import AgeNetwork


@dataclass(frozen=True)
class Epoch:
    epoch: int
    train_loss: float
    validation_loss: float
    validation_mae: float
    seconds: float


class TrainingState:
    def __init__(self, network: AgeNetwork, learning_rate: float) -> None:
        self.network = network
        self.device = next(network.parameters()).device
        self.optimiser = torch.optim.Adam(
            network.parameters(), learning_rate, fused=True, capturable=self.device.type == "cuda"
        )
        self.curve: list[Epoch] = []
        self.best_weights: dict[str, Tensor] = {}
        # Of the epoch under way: the batches to come, and the loss of those done.
        self.batches: list[Tensor] | None = None
        self.loss_sum = torch.zeros((), device=self.device)
        self._started = time.monotonic()

    @property
    def seconds(self) -> float:
        """Of training, in this job and in those that it resumes."""
        return time.monotonic() - self._started

    @property
    def best(self) -> Epoch | None:
        finite = (epoch for epoch in self.curve if math.isfinite(epoch.validation_loss))
        return min(finite, key=lambda epoch: epoch.validation_loss, default=None)

    def end_epoch(self, epoch: Epoch) -> None:
        self.curve.append(epoch)
        if self.best is epoch:
            self.best_weights = copy.deepcopy(self.network.state_dict())
        self.batches = None
        self.loss_sum.zero_()

    def state_dict(self) -> dict[str, Any]:
        return {
            "network": self.network.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "curve": [asdict(epoch) for epoch in self.curve],
            "best_weights": self.best_weights,
            "batches": self.batches,
            "loss_sum": self.loss_sum,
            "seconds": self.seconds,
            "cpu_random": torch.get_rng_state(),
            "gpu_random": torch.cuda.get_rng_state() if self.device.type == "cuda" else None,
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.network.load_state_dict(saved["network"])
        # Not the optimiser's options, which may be another device's.
        moments = {"state": saved["optimiser"]["state"]}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | moments)
        self.curve = [Epoch(**epoch) for epoch in saved["curve"]]
        self.best_weights = saved["best_weights"]
        self.batches = saved["batches"]
        self.loss_sum.copy_(saved["loss_sum"])
        self._started = time.monotonic() - saved["seconds"]
        torch.set_rng_state(saved["cpu_random"])
        if self.device.type == "cuda" and saved["gpu_random"] is not None:
            torch.cuda.set_rng_state(saved["gpu_random"])
