"""The network as a predictor: as in the paper, or on standardised and warped scans."""

from collections.abc import Sequence

import torch
from torch import Tensor

from eigenage.learning.kinds import Blueprint, schedule
from eigenage.learning.network.architecture import AgeNetwork
from eigenage.learning.network.checkpoints import Checkpoint
from eigenage.learning.network.hardware import uses_bfloat16
from eigenage.learning.network.minibatches import ScanSet
from eigenage.learning.network.state import TrainingState
from eigenage.learning.network.training import fit
from eigenage.learning.network.view_predictor import ViewPredictor, scaled
from eigenage.learning.network.warps import augmented
from eigenage.learning.predictor import FitReport, TrainingJob
from eigenage.progress import log

ANY_MEAN_AGE, ANY_AGE_SD = 50, 15


class Network(AgeNetwork, ViewPredictor):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint.grid.shape, blueprint.channel_counts, blueprint.recipe)

    def learn(self, train: ScanSet, validation: ScanSet, job: TrainingJob) -> FitReport:
        label, settings = job.plan.label, job.plan.settings
        state = TrainingState(self, settings, schedule(settings, len(train)))
        checkpoint = Checkpoint(job.plan, job.folder)
        checkpoint.resume(state)
        with checkpoint.catching_signals():
            best = fit(state, train, validation, label, lambda: checkpoint.tick(state))
        seconds = state.curve[-1]["seconds"]
        log.info(
            "%s: done on %s in %.0f s; validation MAE %.2f years at epoch %d, which is kept",
            *(label, train.device, seconds, best["validation_mae"], best["epoch"]),
        )
        where = "a GPU" if train.device.type == "cuda" else "CPU"
        numbers = "bfloat16" if uses_bfloat16(settings.precision, train.device) else "float32"
        return FitReport(
            parameters=sum(weights.numel() for weights in self.parameters()),
            trained_on=f"torch {torch.__version__} on {where}, in {numbers}",
            curve=state.curve,
            best_epoch=best["epoch"],
            time_to_best_s=best["seconds"],
            time_total_s=seconds,
        )


class StandardisedNetwork(Network):
    channel_scales: Tensor
    age_mean: Tensor
    age_sd: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self._voxel_mm = blueprint.grid.voxel_mm
        self.register_buffer("channel_scales", torch.ones(sum(blueprint.channel_counts)))
        for name in ("age_mean", "age_sd"):
            self.register_buffer(name, torch.zeros(()))

    def forward(self, views: Sequence[Tensor], bfloat16: bool = False) -> Tensor:
        views = scaled(views, self.channel_scales)
        views = augmented(views, self._voxel_mm) if self.training else views
        return super().forward(views, bfloat16) * self.age_sd + self.age_mean

    def learn(self, train: ScanSet, validation: ScanSet, job: TrainingJob) -> FitReport:
        if not self.is_loaded:
            self.channel_scales.copy_(train.channel_scales)
            self.age_mean.copy_(train.ages.mean())
            self.age_sd.copy_(train.ages.std().clamp(min=1))
        return super().learn(train, validation, job)

    @torch.no_grad()
    def forget_age_statistics(self) -> None:
        """They are folded into the last layer."""
        (weight, bias), gain = self.head[-1].parameters(), self.age_sd / ANY_AGE_SD
        weight.mul_(gain)
        bias.mul_(gain).add_((self.age_mean - ANY_MEAN_AGE) / ANY_AGE_SD)
        self.age_mean.fill_(ANY_MEAN_AGE)
        self.age_sd.fill_(ANY_AGE_SD)
