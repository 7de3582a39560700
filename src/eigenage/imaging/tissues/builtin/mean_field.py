"""Step 5: each voxel's tissue weights, given its intensity and its neighbours' weights."""

import numpy as np
from numpy import float32, uint64
from numpy.typing import NDArray

from eigenage.imaging.kernels import inlined, kernel
from eigenage.imaging.tissues.builtin.brain import Brain
from eigenage.imaging.tissues.builtin.tissues import Tissues
from eigenage.imaging.volume import Floats

Curve = tuple[float32, float32, float32]  # a log density's mean, curvature and height


class MeanField:
    """Holds the weights, and carries them from one sweep to the next."""

    def __init__(self, brain: Brain) -> None:
        self.brain = brain
        self.weights = np.empty((3, brain.intensities.size), float32)
        # Only differences between tissues matter, so neighbours need two numbers, not three:
        # by how much the second and the third weight lead the first.
        self._leads = np.zeros((2, brain.mask.size), float32)

    def sweep(self, values: Floats, tissues: Tissues, beta: float) -> None:
        # The neighbourhood is symmetric, so half of it is enough. Loops over tuples are unrolled.
        half = slice(self.brain.neighbours.size // 2)
        curves = (tissues.means, -0.5 / tissues.variances, -0.5 * np.log(tissues.variances))
        _sweep(
            values,
            tuple(map(tuple, np.array(curves, float32).T)),
            self.brain.runs,
            tuple(self.brain.neighbours[half]),
            tuple(float32(beta) * self.brain.couplings[half]),
            self._leads,
            self.weights,
        )


@kernel
def _sweep(
    values: Floats,
    curves: tuple[Curve, ...],
    runs: NDArray[np.int64],
    neighbours: tuple[int, ...],
    couplings: tuple[float32, ...],
    leads: Floats,
    weights: Floats,
) -> None:
    """Update one run at a time. Indices are unsigned, or the loops wouldn't vectorise."""
    pulls = np.empty((2, runs[:, 2].max()), float32)
    for in_box, in_list, length in runs:
        for lead in range(2):
            for i in range(length):
                pulls[lead, i] = _pull(leads, lead, in_box + i, neighbours, couplings)
        for i in range(length):
            listed = uint64(in_list + i)
            weights[0, listed], weights[1, listed], weights[2, listed] = _softmax(
                _fit(values[listed], curves[0]),
                _fit(values[listed], curves[1]) + pulls[0, i],
                _fit(values[listed], curves[2]) + pulls[1, i],
            )
        for lead in range(2):
            for i in range(length):
                listed = uint64(in_list + i)
                leads[lead, uint64(in_box + i)] = weights[lead + 1, listed] - weights[0, listed]


@inlined
def _pull(
    leads: Floats, lead: int, at: int, neighbours: tuple[int, ...], couplings: tuple[float32, ...]
) -> float32:
    pull = float32(0)
    for n in range(len(neighbours)):
        before, after = uint64(at + neighbours[n]), uint64(at - neighbours[n])
        pull += couplings[n] * (leads[lead, before] + leads[lead, after])
    return pull


@inlined
def _fit(value: float32, curve: Curve) -> float32:
    mean, curvature, height = curve
    return height + curvature * (value - mean) * (value - mean)


@inlined
def _softmax(a: float32, b: float32, c: float32) -> tuple[float32, float32, float32]:
    top = max(a, b, c)
    a, b, c = _exp(a - top), _exp(b - top), _exp(c - top)
    scale = float32(1) / (a + b + c)
    return a * scale, b * scale, c * scale


@inlined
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
