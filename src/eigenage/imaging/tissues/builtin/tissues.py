"""Steps 2 and 3: a normal distribution of intensity for each of the three tissues."""

from typing import NamedTuple

import numpy as np

from eigenage.errors import UnusableScanError
from eigenage.imaging.kernels import kernel
from eigenage.imaging.volume import Doubles, Floats

START_ROUNDS = 19
HISTOGRAM_BINS = 16384
MIN_RELATIVE_SD = 1e-4  # keeps a noiseless tissue from dividing by zero


class Tissues(NamedTuple):
    means: Doubles
    variances: Doubles


def refit(values: Floats, weights: Floats) -> Tissues:
    """Step 2: each tissue's weighted mean and variance."""
    count, total, squares = _weighted_sums(values, weights)
    if not (count > 0).all():
        raise UnusableScanError("no three tissues: one class came out empty")
    means = total / count
    return Tissues(means, np.maximum(squares / count - means**2, (MIN_RELATIVE_SD * means) ** 2))


def start(values: Floats) -> Tissues:
    """Step 3: a mixture fitted from the quartiles, on a histogram since position plays no part."""
    ordered = np.sort(values)
    quartiles = ordered[[values.size * quarter // 4 for quarter in (1, 2, 3)]]
    if not (np.diff(quartiles) > 0).all():
        raise UnusableScanError("no three tissues: too many voxels share one intensity")
    edges = np.linspace(ordered[0], ordered[-1], HISTOGRAM_BINS, dtype=np.float32)
    firsts = np.unique(np.searchsorted(ordered, edges))
    counts = np.diff(firsts, append=values.size)
    levels = (np.add.reduceat(ordered, firsts, dtype=np.float64) / counts).astype(np.float32)

    shares = np.abs(levels - quartiles[:, None]).argmin(axis=0) == np.arange(3)[:, None]
    for _ in range(START_ROUNDS):
        tissues = refit(levels, (shares * counts).astype(np.float32))
        fits = log_density(levels, tissues.means[:, None], tissues.variances[:, None])
        shares = np.exp(fits - np.logaddexp.reduce(fits))
    return tissues


def log_density(values: Floats | Doubles, mean: Doubles, variance: Doubles) -> Doubles:
    """The log of the normal density."""
    return -0.5 * ((values - mean) ** 2 / variance + np.log(2 * np.pi * variance))


@kernel
def _weighted_sums(values: Floats, weights: Floats) -> Doubles:
    sums = np.empty((3, 3))
    for tissue in range(3):
        count = total = squares = 0.0
        for i in range(values.size):
            weight, value = np.float64(weights[tissue, i]), np.float64(values[i])
            count += weight
            total += weight * value
            squares += weight * value * value
        sums[0, tissue], sums[1, tissue], sums[2, tissue] = count, total, squares
    return sums
