"""A coarse copy of a volume, on which the checks of an image take a millisecond or two."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenage.imaging.volume import Floats, Volume

Mask = NDArray[np.bool_]


class Sample:
    """Voxels about `spacing_mm` apart, with an empty layer all round. Axes are S, A and R."""

    def __init__(self, volume: Volume, spacing_mm: float) -> None:
        steps = [max(1, round(spacing_mm / mm)) for mm in volume.voxel_mm]
        self._volume, self._steps = volume, steps
        self.voxel_mm = np.multiply(steps, volume.voxel_mm)[::-1]
        inner = volume.values[:: steps[0], :: steps[1], :: steps[2]].T
        self.values: Floats = np.zeros(np.add(inner.shape, 2), np.float32)
        self.values[1:-1, 1:-1, 1:-1] = inner

    def of(self, other: Volume) -> Floats:
        """The same voxels of another volume, whose box lies inside this one's."""
        offsets = np.subtract(other.corner, self._volume.corner)
        skipped = -offsets % self._steps
        inner = other.values[tuple(map(slice, skipped, [None] * 3, self._steps, strict=True))].T
        first = (1 + (offsets + skipped) // self._steps)[::-1]
        values = np.zeros_like(self.values)
        values[tuple(map(slice, first, first + inner.shape, strict=True))] = inner
        return values


def shifted(mask: Mask, axis: int, steps: int) -> Mask:
    """What lies so many voxels further along an axis. The empty layer keeps the sides apart."""
    return np.roll(mask.ravel(), -steps * prod(mask.shape[axis + 1 :])).reshape(mask.shape)


def eroded(mask: Mask, times: int = 1) -> Mask:
    for _ in range(times):
        inner = mask.copy()
        for axis in range(3):
            inner &= shifted(mask, axis, 1) & shifted(mask, axis, -1)
        mask = inner
    return mask


def some(values: NDArray[Any], most: int) -> NDArray[Any]:
    """At most so many, evenly spaced."""
    return values[:: 1 + len(values) // most]


def some_places(mask: Mask, most: int) -> tuple[NDArray[np.intp], ...]:
    return np.unravel_index(some(np.flatnonzero(mask), most), mask.shape)
