"""Ridge regression on a scan's channels, aligned and made coarse."""

from collections.abc import Sequence
from itertools import count
from math import ceil, prod

import torch
from torch import Tensor, nn

from eigenage.config.preprocessing import Grid, Shape
from eigenage.learning.kinds import Blueprint
from eigenage.learning.network.minibatches import ScanSet
from eigenage.learning.network.view_predictor import ViewPredictor, scaled
from eigenage.learning.network.warps import aligned
from eigenage.learning.predictor import FitReport, TrainingJob
from eigenage.learning.ridge.regression import fit_ridge

RIDGE_PIXEL_MM = 8
MAX_RIDGE_FEATURES = 6000


class ChannelRidge(ViewPredictor):
    channel_scales: Tensor
    ridge_weights: Tensor
    ridge_intercept: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self._voxel_mm = blueprint.grid.voxel_mm
        self._pooling, features = _ridge_layout(blueprint.grid, blueprint.channel_counts)
        self.register_buffer("channel_scales", torch.ones(sum(blueprint.channel_counts)))
        self.register_buffer("ridge_weights", torch.zeros(features))
        self.register_buffer("ridge_intercept", torch.zeros(()))

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        return self._pooled(views) @ self.ridge_weights + self.ridge_intercept

    def learn(self, train: ScanSet, validation: ScanSet, job: TrainingJob) -> FitReport:
        """Fit what the model gets wrong so far, which for a new one is everything."""
        if not self.is_loaded:
            self.channel_scales.copy_(train.channel_scales)
        features = torch.cat([self._pooled(batch.views).cpu() for batch in train.in_order()])
        so_far = features @ self.ridge_weights.cpu() + self.ridge_intercept.cpu()
        weights, intercept = fit_ridge(features.numpy(), (train.ages.cpu() - so_far).numpy())
        self.ridge_weights += torch.from_numpy(weights).to(self.ridge_weights)
        self.ridge_intercept += intercept
        return {}

    def _pooled(self, views: Sequence[Tensor]) -> Tensor:
        pool = nn.AvgPool2d(self._pooling, ceil_mode=True, divisor_override=self._pooling**2)
        # Alignment helps the ridge model, but hides a brain's size and pose from the network.
        views = scaled(views, self.channel_scales)
        images = (aligned(v.flatten(0, 1), axis, self._voxel_mm) for axis, v in enumerate(views))
        return torch.cat([pool(each).flatten(1) for each in images], dim=1)


def _ridge_layout(grid: Grid, channel_counts: Sequence[int]) -> tuple[int, int]:
    """The pixels a side that make one feature, and the number of features."""

    def features(image: Shape, pooling: int) -> int:
        return prod(ceil(side / pooling) for side in image)

    for pooling in count(max(1, round(RIDGE_PIXEL_MM / grid.voxel_mm))):
        total = sum(
            n * features(grid.image_shape(a), pooling) for a, n in enumerate(channel_counts)
        )
        if total <= MAX_RIDGE_FEATURES:
            break
    return pooling, total
