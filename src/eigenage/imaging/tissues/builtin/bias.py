"""Step 4: the smooth bias field."""

import numpy as np
from numpy.typing import NDArray

from eigenage.imaging.kernels import kernel
from eigenage.imaging.resampling import interpolated, linear_taps
from eigenage.imaging.tissues.builtin.brain import Brain
from eigenage.imaging.tissues.builtin.tissues import Tissues
from eigenage.imaging.volume import Floats

SMOOTHING_SD_MM = 0.51 * 20
MAX_SPACING_MM = 2.5


class BiasField:
    """Sums rows of voxels into blocks, smooths those onto a coarse grid, and interpolates."""

    def __init__(self, brain: Brain) -> None:
        self.brain = brain
        self.blocks, self.smoothers, self.taps = [], [], []
        for axis, (size, mm) in enumerate(zip(brain.mask.shape, brain.voxel_mm, strict=True)):
            voxels, step = np.arange(size), max(1, int(MAX_SPACING_MM / mm))
            samples = np.arange(0, size + step - 1, step)
            # Columns stay apart, so that summing a run vectorises.
            self.blocks.append(voxels // step if axis < 2 else voxels)
            self.smoothers.append(_smoother(samples, self.blocks[axis], mm))
            self.taps.append(linear_taps(voxels / step, samples.size))

    def estimate(self, observed: Floats, weights: Floats, tissues: Tissues) -> Floats:
        """The bias of each brain voxel's log intensity, with a mean of zero."""
        sums = _block_sums(
            observed,
            weights,
            tissues.means.astype(np.float32),
            (1 / tissues.variances).astype(np.float32),
            self.brain.runs,
            tuple(self.blocks),
        )
        residuals, precisions = map(self._smooth, sums)
        coarse = np.divide(residuals, precisions, out=residuals, where=precisions > 0)
        bias: Floats = interpolated(coarse, self.taps)[self.brain.mask]
        bias -= bias.mean()
        return bias

    def _smooth(self, blocks: Floats) -> Floats:
        first, second, third = self.smoothers
        return np.tensordot(first, second @ (blocks @ third.T), axes=1)


def _smoother(samples: NDArray[np.int64], block_of: NDArray[np.int64], voxel_mm: float) -> Floats:
    """A (samples, blocks) matrix: the cut-off Gaussian, averaged over each block's voxels."""
    sd = SMOOTHING_SD_MM / voxel_mm
    distance = np.subtract.outer(samples, np.arange(block_of.size))
    gaussian = np.exp(-0.5 * (distance / sd) ** 2) * (np.abs(distance) <= 2 * int(sd))
    members = block_of[:, None] == np.arange(block_of[-1] + 1)
    return np.asarray(gaussian @ (members / members.sum(axis=0)), np.float32)


@kernel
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
    sums = np.zeros((2, planes[-1] + 1, rows[-1] + 1, columns.size), np.float32)
    for in_box, in_list, length in runs:
        line, column = divmod(in_box, columns.size)
        plane, row = planes[line // rows.size], rows[line % rows.size]
        residuals, totals = sums[0, plane, row, column:], sums[1, plane, row, column:]
        values = observed[in_list:]
        for tissue in range(3):
            shares, mean, precision = weights[tissue, in_list:], means[tissue], precisions[tissue]
            for i in range(length):
                residuals[i] += shares[i] * precision * (values[i] - mean)
                totals[i] += shares[i] * precision
    return sums
