"""Putting a grey-matter map on the study's grid."""

from dataclasses import replace
from math import isclose
from typing import TypeVar

import numpy as np

from eigenage.errors import UnusableScanError
from eigenage.imaging.volume import Volume
from eigenage.preprocessing import Grid

NO_GREY_MATTER_UNDER = 0.001
SAME_VOXEL_TOLERANCE = 1e-4
DIRECTIONS = ("left to right", "back to front", "bottom to top")

T = TypeVar("T")


def place(grey: Volume, grid: Grid) -> Volume:
    """The map with the grid as its field of view."""
    # Shrinking axes go first, so that no step is larger than both the input and the result.
    for axis in np.argsort(grey.voxel_mm, kind="stable").tolist():
        if not isclose(grey.voxel_mm[axis], grid.voxel_mm, rel_tol=SAME_VOXEL_TOLERANCE):
            _check_resampled_size(grey, grid, axis)
            grey = _resample(grey, axis, grid.voxel_mm)
    grey = grey.with_values(grey.values * (grey.values >= NO_GREY_MATTER_UNDER))
    corner = tuple(_padded_corner(grey, grid, axis) for axis in range(3))
    return replace(grey, corner=corner, full_shape=grid.shape)


def _resample(grey: Volume, axis: int, voxel_mm: float) -> Volume:
    """Interpolate linearly along one axis, keeping the centre of the field of view."""
    old_size, step = grey.full_shape[axis], voxel_mm / grey.voxel_mm[axis]
    size = max(1, round(old_size / step))
    positions = (np.arange(size) - (size - 1) / 2) * step + (old_size - 1) / 2
    # Counted from the layer of zeros that is added on each side of the box.
    positions = positions.clip(0, old_size - 1) - grey.corner[axis] + 1
    (touched,) = np.nonzero((positions > 0) & (positions < grey.values.shape[axis] + 1))
    if not touched.size:
        raise UnusableScanError("empty image: no grey matter is left at the grid's voxel size")
    below = positions[touched].astype(int)
    weights = (positions[touched] - below).astype(np.float32)

    padded = np.pad(grey.values, _along(axis, (1, 1), ((0, 0),) * 3))
    low, values = padded.take(below, axis), padded.take(below + 1, axis)
    values -= low
    values *= weights.reshape(_along(axis, -1, (1, 1, 1)))
    values += low
    return Volume(
        values,
        _along(axis, int(touched[0]), grey.corner),
        _along(axis, size, grey.full_shape),
        _along(axis, voxel_mm, grey.voxel_mm),
    )


def _padded_corner(grey: Volume, grid: Grid, axis: int) -> int:
    """Pad the field of view evenly, and move it only as far as keeps all the brain inside."""
    room = grid.shape[axis] - grey.values.shape[axis]
    if room < 0:
        raise _does_not_fit(grey, grid, axis)
    padding = (grid.shape[axis] - grey.full_shape[axis]) // 2
    return min(max(grey.corner[axis] + padding, 0), room)


def _check_resampled_size(grey: Volume, grid: Grid, axis: int) -> None:
    """Refuse a header with absurd voxels before it costs memory."""
    if grey.values.shape[axis] * grey.voxel_mm[axis] > 4 * grid.shape[axis] * grid.voxel_mm:
        raise _does_not_fit(grey, grid, axis)


def _does_not_fit(grey: Volume, grid: Grid, axis: int) -> UnusableScanError:
    return UnusableScanError(
        f"the brain doesn't fit the grid: from {DIRECTIONS[axis]} it spans "
        f"{grey.values.shape[axis] * grey.voxel_mm[axis]:.0f} mm, and the grid "
        f"{grid.shape[axis] * grid.voxel_mm:.0f} mm"
    )


def _along(axis: int, value: T, others: tuple[T, ...]) -> tuple[T, ...]:
    return (*others[:axis], value, *others[axis + 1 :])
