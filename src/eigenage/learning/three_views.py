"""A recipe's predictor: the three-view network, alone or blended with a ridge model."""

from collections.abc import Sequence

import torch
from torch import Tensor

from eigenage.learning.kinds import Blueprint
from eigenage.learning.network.minibatches import ScanSet
from eigenage.learning.network.predictors import Network, StandardisedNetwork
from eigenage.learning.network.training import predict
from eigenage.learning.network.view_predictor import ViewPredictor
from eigenage.learning.predictor import FitReport, TrainingJob
from eigenage.learning.ridge.channels import ChannelRidge

# Under a half, since an ensemble averages its networks' noise away, and the ridge has little.
USUAL_RIDGE_SHARE = 0.25
SCANS_TO_TRUST = 100  # with this many to validate on, they decide half of the blend


def build(blueprint: Blueprint, seed: int | None) -> ViewPredictor:
    if seed is not None:
        torch.manual_seed(seed)
    # With no seed, no weights are drawn only to be replaced.
    with torch.device("meta" if seed is None else "cpu"):
        network = (StandardisedNetwork if blueprint.recipe.is_standardised else Network)(blueprint)
        return (
            NetworkWithRidge(network, ChannelRidge(blueprint))
            if blueprint.recipe.has_ridge
            else network
        )


class NetworkWithRidge(ViewPredictor):
    ridge_share: Tensor

    def __init__(self, network: ViewPredictor, ridge: ViewPredictor) -> None:
        super().__init__()
        self.network, self.ridge = network, ridge
        self.register_buffer("ridge_share", torch.zeros(()))

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        return torch.lerp(self.network(views), self.ridge(views), self.ridge_share)

    def learn(self, train: ScanSet, validation: ScanSet, job: TrainingJob) -> FitReport:
        """The share has the least squared error, but is drawn to the usual if scans are few."""
        self.ridge.learn(train, validation, job)
        report = self.network.learn(train, validation, job)
        network, ridge = (predict(part, validation) for part in (self.network, self.ridge))
        apart = ridge - network
        best = (apart @ (validation.ages - network) / (apart @ apart)).nan_to_num().clamp(0, 1)
        trust = len(validation) / (len(validation) + SCANS_TO_TRUST)
        self.ridge_share.copy_(USUAL_RIDGE_SHARE + trust * (best - USUAL_RIDGE_SHARE))
        return report

    def saved_name(self, name: str) -> str:
        """Model format 1 has both parts' weights in one list, and their equal scales once."""
        return name.removeprefix("network.").removeprefix("ridge.")

    def forget_age_statistics(self) -> None:
        self.network.forget_age_statistics()
