"""Where in each view the networks' predictions are most sensitive, on average over people."""

from collections.abc import Sequence
from math import ceil

import torch
from torch import Tensor
from torch.nn import functional

from eigenage.channels import Channels
from eigenage.gathering.cohort import Cohort
from eigenage.learning.batches import ScanSet
from eigenage.learning.network import AgeNetwork
from eigenage.privacy import is_enough

PEOPLE = 60
SCANS_AT_ONCE = 4
MAX_SIDE = 128


class Saliency:
    """The size of gradient times input, summed over channels."""

    def __init__(self, cohort: Cohort, test_sets: int) -> None:
        self._cohort, self._people_a_set = cohort, ceil(PEOPLE / test_sets)
        shapes = [cohort.grid.image_shape(axis) for axis in range(3)]
        self._sums = [torch.zeros(shape) for shape in shapes]
        self._people = [torch.zeros(shape) for shape in shapes]

    def add(
        self, network: AgeNetwork, rows: Sequence[int], channels: Sequence[Channels], is_new: bool
    ) -> None:
        """`is_new` says that these test rows' people have not been counted yet."""
        firsts = list({self._cohort.entries[row].person: row for row in rows}.values())
        scans = ScanSet(self._cohort, firsts[: self._people_a_set], channels, torch.device("cpu"))
        network.eval().requires_grad_(False)
        for batch in scans.serve(torch.arange(len(scans)).split(SCANS_AT_ONCE)):
            views = [view.float().requires_grad_() for view in batch.views]
            gradients = torch.autograd.grad(network(views).sum(), views)
            for axis, (view, gradient) in enumerate(zip(views, gradients, strict=True)):
                self._sums[axis] += (view.detach() * gradient).abs().sum((0, 1, 2))
                self._people[axis] += is_new * (view != 0).any(2).sum((0, 1))

    def pictures(self) -> list[list[list[int]]]:
        """From 0 to 255, on one scale. Pixels that too few people's brains cover are blank."""
        images = [_shrunk(s * is_enough(n)) for s, n in zip(self._sums, self._people, strict=True)]
        top = torch.cat([image.flatten() for image in images]).quantile(0.995).clamp(min=1e-30)
        return [(image / top * 255).clamp(max=255).int().tolist() for image in images]


def _shrunk(image: Tensor) -> Tensor:
    """By an even factor, which also hides the chequering that strides of 2 give a gradient."""
    return functional.avg_pool2d(image[None], 2 * ceil(max(image.shape) / MAX_SIDE / 2))[0]
