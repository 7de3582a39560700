"""Step 5: each voxel's tissue weights, given its intensity and its neighbours' weights."""

import numpy as np
from numba import njit
from numpy import float32
from numpy.typing import NDArray

from eigenage.imaging.builtin.brain import Brain
from eigenage.imaging.builtin.tissues import Tissues
from eigenage.imaging.volume import Floats


class MeanField:
    """Holds the weights, and carries them from one sweep to the next."""

    def __init__(self, brain: Brain) -> None:
        self.brain = brain
        self.weights = np.empty((3, brain.intensities.size), float32)
        # Only differences between tissues matter, so neighbours need two numbers, not three:
        # by how much the second and the third weight lead the first.
        self._leads = np.zeros((2, brain.mask.size), float32)

    def sweep(self, values: Floats, tissues: Tissues, beta: float) -> None:
        _sweep(
            values,
            tissues.means.astype(float32),
            (-0.5 / tissues.variances).astype(float32),
            (-0.5 * np.log(tissues.variances)).astype(float32),
            self.brain.runs,
            self.brain.neighbours,
            float32(beta) * self.brain.couplings,
            self._leads,
            self.weights,
        )


@njit(cache=True, fastmath=True, error_model="numpy")
def _sweep(
    values: Floats,
    means: Floats,
    curvatures: Floats,
    heights: Floats,
    runs: NDArray[np.int64],
    neighbours: NDArray[np.int64],
    couplings: Floats,
    leads: Floats,
    weights: Floats,
) -> None:
    """Update one run at a time, in short loops that the compiler vectorises."""
    buffer = np.empty((3, runs[:, 2].max()), float32)
    for in_box, in_list, length in runs:
        here, listed = slice(in_box, in_box + length), slice(in_list, in_list + length)
        for tissue in range(3):
            scores = buffer[tissue, :length]
            _fit(scores, values[listed], means[tissue], curvatures[tissue], heights[tissue])
            if tissue > 0:
                _add_neighbours(scores, leads[tissue - 1], in_box, neighbours, couplings)
        first, second, third = weights[0, listed], weights[1, listed], weights[2, listed]
        _softmax(buffer[0], buffer[1], buffer[2], first, second, third)
        _subtract(second, first, leads[0, here])
        _subtract(third, first, leads[1, here])


@njit(inline="always")
def _fit(scores: Floats, values: Floats, mean: float, curvature: float, height: float) -> None:
    for i in range(scores.size):
        scores[i] = height + curvature * (values[i] - mean) * (values[i] - mean)


@njit(inline="always")
def _add_neighbours(
    scores: Floats, leads: Floats, start: int, neighbours: NDArray[np.int64], couplings: Floats
) -> None:
    # The neighbourhood is symmetric, so opposite neighbours share a pass.
    for n in range(neighbours.size // 2):
        before, after = leads[start + neighbours[n] :], leads[start - neighbours[n] :]
        coupling = couplings[n]
        for i in range(scores.size):
            scores[i] += coupling * (before[i] + after[i])


@njit(inline="always")
def _softmax(a: Floats, b: Floats, c: Floats, out_a: Floats, out_b: Floats, out_c: Floats) -> None:
    for i in range(out_a.size):
        top = max(a[i], b[i], c[i])
        exp_a, exp_b, exp_c = _exp(a[i] - top), _exp(b[i] - top), _exp(c[i] - top)
        scale = float32(1) / (exp_a + exp_b + exp_c)
        out_a[i], out_b[i], out_c[i] = exp_a * scale, exp_b * scale, exp_c * scale


@njit(inline="always")
def _subtract(a: Floats, b: Floats, out: Floats) -> None:
    for i in range(out.size):
        out[i] = a[i] - b[i]


@njit(inline="always")
def _exp(x: float32) -> float32:
    """exp(x) for x <= 0, within 1e-5, as a Taylor series raised to the 32nd power.

    Unlike the library's exp, it vectorises.
    """
    x = (x if x > float32(-32) else float32(-32)) * float32(1 / 32)
    series = float32(1 / 24) + x * float32(1 / 120)
    series = float32(1 / 2) + x * (float32(1 / 6) + x * series)
    series = float32(1) + x * (float32(1) + x * series)
    for _ in range(5):
        series *= series
    return series
