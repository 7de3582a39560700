"""Putting a grey-matter map on the study's grid."""

from dataclasses import replace
from math import isclose

from eigenage.errors import UnusableScanError
from eigenage.imaging.resampling import resampled
from eigenage.imaging.volume import Volume
from eigenage.preprocessing import Grid

NO_GREY_MATTER_UNDER = 0.001
SAME_VOXEL_TOLERANCE = 1e-4
DIRECTIONS = ("left to right", "back to front", "bottom to top")


def place(grey: Volume, grid: Grid) -> Volume:
    """The map with the grid as its field of view."""
    is_kept = [isclose(mm, grid.voxel_mm, rel_tol=SAME_VOXEL_TOLERANCE) for mm in grey.voxel_mm]
    if not all(is_kept):
        for axis in range(3):
            _check_resampled_size(grey, grid, axis)
        voxel_mm = zip(grey.voxel_mm, is_kept, strict=True)
        grey = resampled(grey, tuple(mm if kept else grid.voxel_mm for mm, kept in voxel_mm))
    grey = grey.with_values(grey.values * (grey.values >= NO_GREY_MATTER_UNDER))
    corner = tuple(_padded_corner(grey, grid, axis) for axis in range(3))
    return replace(grey, corner=corner, full_shape=grid.shape)


def _padded_corner(grey: Volume, grid: Grid, axis: int) -> int:
    """Pad the field of view evenly, and move it only as far as keeps all the brain inside."""
    room = grid.shape[axis] - grey.values.shape[axis]
    if room < 0:
        raise _does_not_fit(grey, grid, axis)
    padding = (grid.shape[axis] - grey.full_shape[axis]) // 2
    return min(max(grey.corner[axis] + padding, 0), room)


def _check_resampled_size(grey: Volume, grid: Grid, axis: int) -> None:
    """Refuse a header with absurd voxels before it costs memory."""
    if grey.spans_mm[axis] > 2 * grid.shape[axis] * grid.voxel_mm:
        raise _does_not_fit(grey, grid, axis)


def _does_not_fit(grey: Volume, grid: Grid, axis: int) -> UnusableScanError:
    return UnusableScanError(
        f"the brain doesn't fit the grid: from {DIRECTIONS[axis]} it spans "
        f"{grey.spans_mm[axis]:.0f} mm, and the grid "
        f"{grid.shape[axis] * grid.voxel_mm:.0f} mm. Enlarge the grid, or check the stripping"
    )
