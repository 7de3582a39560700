"""Smooth changes of brightness across a brain, as a quadratic in the logarithm of intensity."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenage.config.preprocessing import Shape
from eigenage.imaging.checks.samples import Sample
from eigenage.imaging.volume import Doubles, Floats

BLOCK_MM = 20  # holds some of the brightest tissue, wherever it lies
MIN_FILLED_SHARE, BRIGHT_QUANTILE = 0.7, 0.9
MIN_POINTS = 30
ROUNDS, USUAL_RESIDUAL = 4, 0.07

Places = Sequence[NDArray[Any]]  # an array of positions for each axis


class Shading:
    """Fitted to the values at some places in a box. Lesions and left-over fat count for little."""

    def __init__(self, values: Floats, places: Places, shape: Shape) -> None:
        self._shape = shape
        terms, logs = self._terms(places), np.log(values, dtype=np.float64)
        weights = np.ones(len(logs))
        for _ in range(ROUNDS):
            weighted = terms.T * weights
            self._factors = np.linalg.lstsq(weighted @ terms, weighted @ logs)[0]
            weights = 1 / (1 + ((logs - terms @ self._factors) / USUAL_RESIDUAL) ** 2)

    @property
    def centre_over_rim(self) -> float:
        return float(np.exp(-self._factors[4:7].mean()))

    def at(self, places: Places) -> Doubles:
        return np.asarray(np.exp(self._terms(places) @ self._factors))

    def everywhere(self) -> Floats:
        one, x, y, z, xx, yy, zz, xy, xz, yz = self._factors.astype(np.float32)
        i, j, k = np.ix_(*(np.linspace(-1, 1, size, dtype=np.float32) for size in self._shape))
        # Three planes' worth of work, and then only two passes over the box.
        logs = (one + i * (x + xx * i + xy * j)) + j * (y + yy * j + yz * k)
        logs += k * (z + zz * k + xz * i)
        return np.asarray(np.exp(logs, out=logs))

    def _terms(self, places: Places) -> Doubles:
        x, y, z = (2 * at / (size - 1) - 1 for at, size in zip(places, self._shape, strict=True))
        return np.array([np.ones_like(x), x, y, z, x * x, y * y, z * z, x * y, x * z, y * z]).T


def levelled(sample: Sample) -> Floats | None:
    """The brain with its brightest tissue near 1 everywhere. None if it is too small to tell."""
    steps = np.maximum(np.rint(4 / sample.voxel_mm), 1).astype(int)
    sides = np.maximum(np.rint(BLOCK_MM / (steps * sample.voxel_mm)), 1).astype(int)
    values = sample.values[:: steps[0], :: steps[1], :: steps[2]]
    values = np.pad(values, [(0, missing) for missing in -np.array(values.shape) % sides])
    counts = values.shape // sides
    blocks = values.reshape(np.column_stack([counts, sides]).ravel()).transpose(0, 2, 4, 1, 3, 5)
    ordered = np.sort(blocks.reshape(*counts, -1))
    is_filled = (ordered > 0).mean(axis=-1) > MIN_FILLED_SHARE
    if is_filled.sum() < MIN_POINTS:
        return None
    levels = ordered[is_filled][:, int(BRIGHT_QUANTILE * sides.prod())]
    centres = (np.argwhere(is_filled) * sides + (sides - 1) / 2) * steps
    shading = Shading(levels, list(centres.T), sample.values.shape)
    return np.asarray(sample.values / shading.everywhere(), np.float32)
