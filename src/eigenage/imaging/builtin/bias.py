"""Step 4: the smooth bias field."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from eigenage.imaging.builtin.brain import Brain
from eigenage.imaging.builtin.tissues import Tissues
from eigenage.imaging.volume import Floats

SMOOTHING_SD_MM = 0.51 * 20
MAX_BLOCK_MM = 3.2


class BiasField:
    """Sums voxels into small blocks, and smooths from blocks to voxels by three matrix products."""

    def __init__(self, brain: Brain) -> None:
        self.brain = brain
        self.blocks = tuple(
            np.arange(size) // max(1, int(MAX_BLOCK_MM / mm))
            for size, mm in zip(brain.mask.shape, brain.voxel_mm, strict=True)
        )
        self.smoothers = list(map(_smoother, self.blocks, brain.voxel_mm))

    def estimate(self, observed: Floats, weights: Floats, tissues: Tissues) -> Floats:
        """The bias of each brain voxel's log intensity, with a mean of zero."""
        residuals, precisions = _block_sums(
            observed,
            weights,
            tissues.means.astype(np.float32),
            (1 / tissues.variances).astype(np.float32),
            self.brain.runs,
            self.blocks,
        )
        bias = self._smooth(residuals) / self._smooth(precisions)
        bias -= bias.mean()
        return bias

    def _smooth(self, blocks: Floats) -> Floats:
        first, second, third = self.smoothers
        planes = second @ (blocks @ third.T)
        box = first @ planes.reshape(len(planes), -1)
        return box[self.brain.mask.reshape(box.shape)]


def _smoother(block_of: NDArray[np.int64], voxel_mm: float) -> Floats:
    """A (voxels, blocks) matrix: the cut-off Gaussian, averaged over each block's voxels."""
    sd = SMOOTHING_SD_MM / voxel_mm
    distance = np.subtract.outer(np.arange(block_of.size), np.arange(block_of.size))
    gaussian = np.exp(-0.5 * (distance / sd) ** 2) * (np.abs(distance) <= 2 * int(sd))
    members = block_of[:, None] == np.unique(block_of)
    return np.asarray(gaussian @ (members / members.sum(axis=0)), np.float32)


@njit(cache=True, fastmath=True)
def _block_sums(
    observed: Floats,
    weights: Floats,
    means: Floats,
    precisions: Floats,
    runs: NDArray[np.int64],
    blocks: tuple[NDArray[np.int64], ...],
) -> Floats:
    """The images R and S of step 4, summed over each block."""
    planes, rows, columns = blocks
    sums = np.zeros((2, planes[-1] + 1, rows[-1] + 1, columns[-1] + 1), np.float32)
    for in_box, in_list, length in runs:
        line, first_column = divmod(in_box, columns.size)
        plane, row = planes[line // rows.size], rows[line % rows.size]
        for step in range(length):
            i = in_list + step
            residual = precision = np.float32(0)
            for tissue in range(3):
                share = weights[tissue, i] * precisions[tissue]
                residual += share * (observed[i] - means[tissue])
                precision += share
            sums[0, plane, row, columns[first_column + step]] += residual
            sums[1, plane, row, columns[first_column + step]] += precision
    return sums
