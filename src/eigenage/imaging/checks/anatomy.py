"""Telling what an image shows, from how its values change on the way in from the surface.

A brain's T1 brightens from cortex to white matter. A T2, a FLAIR and a grey-matter map darken. A
whole head has a dark gap, the skull, between the scalp and the brain.
"""

from math import ceil
from typing import NamedTuple

import numpy as np

from eigenage.errors import UnusableScanError
from eigenage.imaging.volume import Floats, Volume

DEPTHS_MM = np.arange(0, 41, 2)
CORTEX, BELOW_CORTEX, CORE = slice(1, 4), slice(7, 13), slice(12, None)  # of those depths
DIRECTIONS = ((0, 1), (0, -1), (1, 1), (1, -1), (2, -1))  # not from below, where the neck is
RAYS_A_SIDE = 16
SURFACE_LEVEL = 0.15  # of the 98th percentile
SKULL_LEVEL = 0.35  # of what lies before and behind it
MIN_SIDE_MM = 90  # or rays would pass right through
# docs/images.md gives the values that real scans have.
MIN_GAP_SHARE_OF_A_HEAD, MIN_CORE_OF_A_HEAD = 0.6, 0.45


class Anatomy(NamedTuple):
    rise: float  # 14 to 24 mm deep, over the highest from 2 to 6 mm deep
    core: float  # the lower of 24 to 40 mm deep and the centre, over the highest nearer the surface
    gap_share: float  # of the rays that cross a dark gap
    has_dark_centre: bool


def examine(volume: Volume) -> Anatomy | None:
    """None for something much smaller than a brain, or with no surface to speak of."""
    if min(volume.spans_mm) < MIN_SIDE_MM:
        return None
    rays = _rays(volume)
    if not len(rays) or not (profile := np.median(rays, axis=0))[CORTEX].any():
        return None
    walls = np.minimum(_running_max(rays), _running_max(rays[:, ::-1])[:, ::-1])
    centre = volume.values[np.ix_(*map(_middle, volume.values.shape))]
    return Anatomy(
        rise=float(profile[BELOW_CORTEX].mean() / profile[CORTEX].max()),
        core=float(min(profile[CORE].mean(), np.median(centre)) / profile[: CORE.start].max()),
        gap_share=float((rays < SKULL_LEVEL * walls)[:, : CORE.start + 1].any(axis=1).mean()),
        has_dark_centre=bool(np.quantile(centre, 0.02) < 0.6 * np.median(centre)),
    )


def shows_a_skull(anatomy: Anatomy | None) -> bool:
    """A tissue map has gaps too, but it is hollow."""
    if anatomy is None:
        return False
    return anatomy.gap_share > MIN_GAP_SHARE_OF_A_HEAD and anatomy.core > MIN_CORE_OF_A_HEAD


def evenness(volume: Volume) -> float:
    """The share of the middle's voxels that equal their neighbours 2 mm away on all three axes."""
    values, middle = volume.values, np.ix_(*map(_middle, volume.values.shape))
    is_tissue = values[middle] > 0
    is_even = is_tissue.copy()
    for axis, mm in enumerate(volume.voxel_mm):
        beside = list(middle)
        beside[axis] = (middle[axis] + ceil(2 / mm)).clip(max=values.shape[axis] - 1)
        is_even &= values[tuple(beside)] == values[middle]
    return float(is_even.sum() / max(int(is_tissue.sum()), 1))


def _rays(volume: Volume) -> Floats:
    """For lines through the middle of each side, the values at each depth below the surface."""
    rays = []
    for axis, step in DIRECTIONS:
        side = np.moveaxis(volume.values, axis, 2)[:, :, ::step]
        lines = side[np.ix_(*map(_middle, side.shape[:2]))].reshape(RAYS_A_SIDE**2, -1)
        is_inside = lines > SURFACE_LEVEL * np.quantile(lines, 0.98)
        steps = np.rint(DEPTHS_MM / volume.voxel_mm[axis]).astype(int)
        positions = (is_inside.argmax(axis=1)[:, None] + steps).clip(max=lines.shape[1] - 1)
        rays.append(np.take_along_axis(lines, positions, axis=1)[is_inside.any(axis=1)])
    return np.concatenate(rays)


def _middle(size: int) -> list[int]:
    return [int(share * size) for share in np.linspace(0.3, 0.7, RAYS_A_SIDE)]


def _running_max(rays: Floats) -> Floats:
    return np.maximum.accumulate(rays, axis=1)


def check_is_whole(volume: Volume) -> None:
    thinnest, *_, longest = sorted(volume.spans_mm)
    if thinnest < min(MIN_SIDE_MM, 0.55 * longest):
        raise UnusableScanError(
            f"only part of a brain: it is {thinnest:.0f} mm thick. Give a scan of all of it"
        )
