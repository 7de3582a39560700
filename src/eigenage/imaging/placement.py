"""Putting a scan's maps on the study's grid."""

from collections.abc import Mapping
from dataclasses import replace
from math import isclose, prod

import numpy as np

from eigenage.config.channels import GREY
from eigenage.config.preprocessing import Grid, Placement, Preprocessing
from eigenage.errors import UnusableScanError
from eigenage.imaging.registration.pose import find_pose, turned_upright
from eigenage.imaging.registration.template import shipped_template
from eigenage.imaging.resampling import resampled
from eigenage.imaging.volume import Volume

NO_GREY_MATTER_UNDER = 0.001
MIN_SHARE_OF_GRID = 0.001  # an adult's grey matter fills about 0.05 of the paper's grid
SAME_VOXEL_TOLERANCE = 1e-4
DIRECTIONS = ("left to right", "back to front", "bottom to top")


def placed_maps(maps: Mapping[str, Volume], preprocessing: Preprocessing) -> dict[str, Volume]:
    """As studies and saved models place a scan. Each map is cut to the box of its grey matter."""
    grid = preprocessing.grid
    resized = _with_the_grids_voxels(maps, preprocessing)
    unplaced = _trimmed(resized[GREY], grid)
    grey = _moved(unplaced, grid, preprocessing.placement)
    if grey.total_ml < MIN_SHARE_OF_GRID * prod(grey.full_shape) * grey.voxel_ml:
        raise UnusableScanError(
            f"too little grey matter: {grey.total_ml:.1f} ml. Check the skull stripping, and the "
            "header's voxel size"
        )
    return {GREY: grey} | {
        name: replace(grey, values=resized[name].full()[unplaced.box].copy("F"))
        for name in preprocessing.other_maps
    }


def place(grey: Volume, grid: Grid, placement: Placement = "padded") -> Volume:
    """A grey-matter map with the grid as its field of view."""
    return _moved(_trimmed(grey, grid), grid, placement)


def _with_the_grids_voxels(
    maps: Mapping[str, Volume], preprocessing: Preprocessing
) -> dict[str, Volume]:
    grid, grey = preprocessing.grid, maps[GREY]
    if preprocessing.placement == "upright":
        for axis in range(3):
            _check_resampled_size(grey, grid, axis)
        pose = find_pose(grey, shipped_template(preprocessing.methods["template"]))
        if pose.is_trusted:
            return {name: turned_upright(maps[name], grey, pose, grid.voxel_mm) for name in maps}
    return {name: _resized(maps[name], grid) for name in maps}


def _trimmed(grey: Volume, grid: Grid) -> Volume:
    grey = _resized(grey, grid)
    return grey.with_values(grey.values * (grey.values >= NO_GREY_MATTER_UNDER))


def _resized(volume: Volume, grid: Grid) -> Volume:
    is_kept = [isclose(mm, grid.voxel_mm, rel_tol=SAME_VOXEL_TOLERANCE) for mm in volume.voxel_mm]
    if all(is_kept):
        return volume
    for axis in range(3):
        _check_resampled_size(volume, grid, axis)
    voxel_mm = zip(volume.voxel_mm, is_kept, strict=True)
    return resampled(volume, tuple(mm if kept else grid.voxel_mm for mm, kept in voxel_mm))


def _moved(grey: Volume, grid: Grid, placement: Placement) -> Volume:
    corner = tuple(_corner(grey, grid, axis, placement) for axis in range(3))
    return replace(grey, corner=corner, full_shape=grid.shape)


def _corner(grey: Volume, grid: Grid, axis: int, placement: Placement) -> int:
    """Centre the field of view or the grey matter, as nearly as keeps all the brain inside."""
    room = grid.shape[axis] - grey.values.shape[axis]
    if room < 0:
        raise _does_not_fit(grey, grid, axis)
    if placement == "padded":
        corner = grey.corner[axis] + (grid.shape[axis] - grey.full_shape[axis]) // 2
    else:  # by whole voxels, which blurs nothing
        masses = np.einsum(f"ras->{'ras'[axis]}", grey.values).astype(np.float64)
        corner = round((grid.shape[axis] - 1) / 2 - masses @ np.arange(len(masses)) / masses.sum())
    return min(max(corner, 0), room)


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
