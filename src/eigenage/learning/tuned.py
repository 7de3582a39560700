"""The tuned recipe's predictor: the paper's network, blended with a ridge model on its channels."""

from collections.abc import Sequence
from itertools import count
from math import ceil, prod

import torch
from torch import Tensor, nn

from eigenage.learning.batches import ScanSet
from eigenage.learning.network import AgeNetwork
from eigenage.learning.ridge import fit_ridge
from eigenage.learning.warps import aligned, augmented
from eigenage.preprocessing import Grid, Recipe, Shape

NORM_MOMENTUM = 0.1  # the paper's 0.01 takes 500 steps to settle
RIDGE_PIXEL_MM = 8
MAX_RIDGE_FEATURES = 6000
# Under a half, since an ensemble averages its networks' noise away, and the ridge has little.
USUAL_RIDGE_SHARE = 0.25
SCANS_TO_TRUST = 100  # with this many to validate on, they decide half of the blend


class TunedNetwork(AgeNetwork):
    channel_scales: Tensor
    age_mean: Tensor
    age_sd: Tensor
    ridge_weights: Tensor
    ridge_intercept: Tensor
    ridge_share: Tensor

    def __init__(self, grid: Grid, channel_counts: Sequence[int]) -> None:
        super().__init__(grid.shape, channel_counts, NORM_MOMENTUM, has_dropout=False)
        self._voxel_mm, self._counts = grid.voxel_mm, list(channel_counts)
        self._pooling, features = _ridge_layout(grid, channel_counts)
        self.register_buffer("channel_scales", torch.ones(sum(channel_counts)))
        self.register_buffer("ridge_weights", torch.zeros(features))
        for name in ("age_mean", "age_sd", "ridge_intercept", "ridge_share"):
            self.register_buffer(name, torch.zeros(()))

    def forward(self, views: Sequence[Tensor], bfloat16: bool = False) -> Tensor:
        """In training the network alone, on warped images. Otherwise the blend."""
        views = self._standardised(views)
        seen = augmented(views, self._voxel_mm) if self.training else views
        ages = super().forward(seen, bfloat16) * self.age_sd + self.age_mean
        if self.training or not self.ridge_share:
            return ages
        return ages.lerp(self._ridge(views), self.ridge_share)

    @torch.no_grad()
    def standardise_for(self, train: ScanSet) -> None:
        squares = torch.zeros_like(self.channel_scales)
        for batch in train.in_order():
            squares += torch.cat([v.float().square().mean((3, 4)).sum((0, 1)) for v in batch.views])
        self.channel_scales.copy_((squares / len(train)).rsqrt().nan_to_num(posinf=1))
        self.age_mean.copy_(train.ages.mean())
        self.age_sd.copy_(train.ages.std().clamp(min=1))

    @torch.no_grad()
    def fit_ridge(self, train: ScanSet) -> None:
        """Fit what the ridge model gets wrong so far, which for a new one is everything."""
        self.ridge_share.zero_()  # so that the learning curve is the network's own
        batches = (self._pooled(self._standardised(batch.views)) for batch in train.in_order())
        features = torch.cat([batch.cpu() for batch in batches])
        so_far = features @ self.ridge_weights.cpu() + self.ridge_intercept.cpu()
        weights, intercept = fit_ridge(features.numpy(), (train.ages.cpu() - so_far).numpy())
        self.ridge_weights += torch.from_numpy(weights).to(self.ridge_weights)
        self.ridge_intercept += intercept

    @torch.no_grad()
    def blend_on(self, validation: ScanSet) -> None:
        """The share with the least squared error, drawn to the usual if the scans are few."""
        self.eval()
        pairs = [
            torch.stack([self(batch.views), self._ridge(self._standardised(batch.views))])
            for batch in validation.in_order()
        ]
        network, ridge = torch.cat(pairs, dim=1)
        apart = ridge - network
        best = (apart @ (validation.ages - network) / (apart @ apart)).nan_to_num().clamp(0, 1)
        trust = len(validation) / (len(validation) + SCANS_TO_TRUST)
        self.ridge_share.copy_(USUAL_RIDGE_SHARE + trust * (best - USUAL_RIDGE_SHARE))

    def _standardised(self, views: Sequence[Tensor]) -> list[Tensor]:
        scales = self.channel_scales.split(self._counts)
        return [view * scale[:, None, None] for view, scale in zip(views, scales, strict=True)]

    def _pooled(self, views: Sequence[Tensor]) -> Tensor:
        pool = nn.AvgPool2d(self._pooling, ceil_mode=True, divisor_override=self._pooling**2)
        # Alignment helps the ridge model, but hides a brain's size and pose from the network.
        images = (aligned(v.flatten(0, 1), axis, self._voxel_mm) for axis, v in enumerate(views))
        return torch.cat([pool(each).flatten(1) for each in images], dim=1)

    def _ridge(self, views: Sequence[Tensor]) -> Tensor:
        return self._pooled(views) @ self.ridge_weights + self.ridge_intercept


def new_network(recipe: Recipe, grid: Grid, channel_counts: Sequence[int]) -> AgeNetwork:
    if recipe == "tuned":
        return TunedNetwork(grid, channel_counts)
    return AgeNetwork(grid.shape, channel_counts)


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
