"""Linear interpolation in three dimensions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenage.errors import UnusableScanError
from eigenage.imaging.kernels import kernel
from eigenage.imaging.volume import Doubles, Floats, Volume


class Taps(NamedTuple):
    """For each new position along an axis, the two old ones around it and their weights."""

    sources: NDArray[np.uint32]
    weights: Floats


def linear_taps(positions: Doubles, size: int) -> Taps:
    """For positions among `size` old ones, beyond which all is zero."""
    sources = np.floor(positions[:, None]) + np.arange(2)
    weights = (1 - np.abs(sources - positions[:, None])) * ((sources >= 0) & (sources < size))
    return Taps(sources.clip(0, size - 1).astype(np.uint32), weights.astype(np.float32))


def interpolated(values: Floats, taps: Sequence[Taps]) -> Floats:
    new = np.empty([len(axis.sources) for axis in taps], np.float32)
    _interpolate(values, taps[0], taps[1], taps[2], new)
    return new


def resampled(grey: Volume, voxel_mm: tuple[float, ...]) -> Volume:
    """The volume at another voxel size, with the centre of its field of view kept."""
    axes = (_resampling(grey, axis, mm) for axis, mm in enumerate(voxel_mm))
    taps, corner, full_shape = zip(*axes, strict=True)
    return Volume(interpolated(grey.values.T, taps[::-1]).T, corner, full_shape, voxel_mm)


def _resampling(grey: Volume, axis: int, voxel_mm: float) -> tuple[Taps, int, int]:
    """The taps of the new box, where it starts, and the size of the new field of view."""
    old_size, in_box = grey.full_shape[axis], grey.values.shape[axis]
    step = voxel_mm / grey.voxel_mm[axis]
    size = max(1, round(old_size / step))
    positions = (np.arange(size) - (size - 1) / 2) * step + (old_size - 1) / 2
    positions = positions.clip(0, old_size - 1) - grey.corner[axis]
    (touched,) = np.nonzero((positions > -1) & (positions < in_box))
    if not touched.size:
        raise UnusableScanError("empty image: no grey matter is left at the grid's voxel size")
    return linear_taps(positions[touched], in_box), int(touched[0]), size


@kernel
def _interpolate(old: Floats, planes: Taps, rows: Taps, columns: Taps, new: Floats) -> None:
    """Blend the four old rows around each new one, and then interpolate along the blend."""
    blend = np.empty(old.shape[2], np.float32)
    for plane, row in np.ndindex(new.shape[:2]):
        blend[:] = 0
        for i, j in np.ndindex(2, 2):
            source = old[planes.sources[plane, i], rows.sources[row, j]]
            weight = planes.weights[plane, i] * rows.weights[row, j]
            for column in range(blend.size):
                blend[column] += weight * source[column]
        for column in range(new.shape[2]):
            new[plane, row, column] = (
                columns.weights[column, 0] * blend[columns.sources[column, 0]]
                + columns.weights[column, 1] * blend[columns.sources[column, 1]]
            )
