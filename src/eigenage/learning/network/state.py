"""All that a training needs to go on from between any two steps."""

import copy
import math
import time
from typing import Any

import torch
from torch import Tensor

from eigenage.config.recipes import RECIPES
from eigenage.config.settings import TrainingSettings
from eigenage.learning.kinds import Schedule
from eigenage.learning.network.architecture import AgeNetwork
from eigenage.learning.predictor import Epoch

WARM_UP = 0.2  # of the steps


class TrainingState:
    def __init__(self, network: AgeNetwork, settings: TrainingSettings, schedule: Schedule) -> None:
        self.network, self.settings, self.schedule = network, settings, schedule
        self.device = next(network.parameters()).device
        self.recipe = RECIPES[settings.recipe]
        rate = settings.learning_rate
        self.optimiser = torch.optim.Adam(
            network.parameters(),
            # A CUDA graph sees a change of rate only if the rate is a tensor.
            torch.tensor(rate, device=self.device) if self.recipe.has_rate_cycle else rate,
            weight_decay=self.recipe.weight_decay,
            decoupled_weight_decay=bool(self.recipe.weight_decay),
            fused=True,
            capturable=self.device.type == "cuda",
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
        """The epoch to keep. Once the rate has fallen to nothing, the last beats a lucky one."""
        candidates = self.curve[-1:] if self.recipe.has_rate_cycle else self.curve
        finite = (epoch for epoch in candidates if math.isfinite(epoch["validation_loss"]))
        return min(finite, key=lambda epoch: epoch["validation_loss"], default=None)

    def set_rate(self, progress: float) -> None:
        """One cycle over the training: a linear rise, and then a cosine fall to zero."""
        fall = (progress - WARM_UP) / (1 - WARM_UP)
        share = progress / WARM_UP if fall < 0 else (1 + math.cos(math.pi * fall)) / 2
        self.optimiser.param_groups[0]["lr"].fill_(self.settings.learning_rate * share)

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
            "curve": self.curve,
            "best_weights": self.best_weights,
            "batches": self.batches,
            "loss_sum": self.loss_sum,
            "seconds": self.seconds,
            "cpu_random": torch.get_rng_state(),
            "gpu_random": torch.cuda.get_rng_state() if self.device.type == "cuda" else None,
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        # In study format 1 it may also hold the ridge model, which is fitted again.
        weights = saved["network"].items()
        self.network.load_state_dict({n: each for n, each in weights if not n.startswith("ridge_")})
        # Not the optimiser's options, which may be another device's.
        moments = {"state": saved["optimiser"]["state"]}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | moments)
        self.curve = saved["curve"]
        self.best_weights = saved["best_weights"]
        self.batches = saved["batches"]
        self.loss_sum.copy_(saved["loss_sum"])
        self._started = time.monotonic() - saved["seconds"]
        torch.set_rng_state(saved["cpu_random"])
        if self.device.type == "cuda" and saved["gpu_random"] is not None:
            torch.cuda.set_rng_state(saved["gpu_random"])
