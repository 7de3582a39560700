"""From a T1 as it comes to the standardised brain that both segmenters get."""

from math import prod

import numpy as np

from eigenage.errors import UnusableScanError
from eigenage.imaging.anatomy import check_is_whole, examine
from eigenage.imaging.stripping import MAX_BRAIN_ML, stripped
from eigenage.imaging.volume import Floats, Volume, cropped
from eigenage.preprocessing import Content

MEDIAN_INTENSITY = 1000
MAX_SHARE_OF_VIEW = 0.9
FAINT = 1e-3  # of the 99th percentile
MAX_SHARE_AT_CEILING = 0.15  # a tissue map's pure voxels all have its highest value
# docs/inputs.md gives the values that real scans have.
MIN_GAP_SHARE_OF_A_HEAD = 0.6
MIN_CORE_OF_A_HEAD = 0.45
# Freshly stripped, a brain keeps its dark rim of CSF. And deepbet finds a brain in anything.
MIN_RISE = {"t1": 0.92, "head": 1.1}
OTHER_CONTRAST = (
    "not a T1: its white matter is no brighter than its cortex, as in a T2, a FLAIR or a "
    "grey-matter map. Give the T1 instead, or put a map under gm"
)


def standardised_brain(volume: Volume) -> tuple[Volume, Content, float | None]:
    """What both segmenters get: a zero background, and a brain whose median is 1,000."""
    content: Content = "t1"
    volume = _without_haze(_without_negatives(volume))
    intensities, seen = _sorted_intensities(volume), examine(volume)
    _check_has_intensities(intensities)
    check_is_whole(volume)
    # A tissue map has gaps too, but it is hollow.
    has_skull = seen and seen.gap_share > MIN_GAP_SHARE_OF_A_HEAD and seen.core > MIN_CORE_OF_A_HEAD
    if has_skull or _is_more_than_a_brain(intensities.size, volume):
        volume, content = stripped(volume), "head"
        intensities, seen = _sorted_intensities(volume), examine(volume)
    if seen and seen.rise < MIN_RISE[content]:
        raise UnusableScanError(OTHER_CONTRAST)
    median = intensities[[(intensities.size - 1) // 2, intensities.size // 2]].mean()
    standardised = volume.with_values(volume.values / median * np.float32(MEDIAN_INTENSITY))
    return standardised, content, seen.rise if seen else None


def _is_more_than_a_brain(voxels: int | np.intp, volume: Volume) -> bool:
    most = min(MAX_BRAIN_ML / volume.voxel_ml, MAX_SHARE_OF_VIEW * prod(volume.full_shape))
    return bool(voxels > most)


def _without_haze(volume: Volume) -> Volume:
    """A stripped brain whose background is nearly zero needs no second stripping."""
    if not _is_more_than_a_brain(np.count_nonzero(volume.values), volume):
        return volume
    is_clear = volume.values > FAINT * np.quantile(volume.values[::3, ::3, ::3], 0.99)
    if _is_more_than_a_brain(np.count_nonzero(is_clear), volume):
        return volume
    return volume.with_values(volume.values * is_clear)


def _sorted_intensities(volume: Volume) -> Floats:
    return np.sort(volume.values.T[volume.values.T > 0])  # quicker than np.median selects


def _without_negatives(volume: Volume) -> Volume:
    """FAST's rule: a few negative voxels are noise, and many mean a shifted background."""
    negatives = np.count_nonzero(volume.values < 0)
    if negatives > 0.02 * prod(volume.full_shape):
        return cropped(volume.full() - volume.values.min(), volume.voxel_mm)
    return volume.with_values(np.maximum(volume.values, 0)) if negatives else volume


def _check_has_intensities(ordered: Floats) -> None:
    if ordered[0] == ordered[-1]:
        raise UnusableScanError("not a T1: it has one value, like a mask. Give the scan itself")
    if np.mean(ordered > 0.999 * ordered[-1]) > MAX_SHARE_AT_CEILING:
        raise UnusableScanError("not a T1: it looks like a tissue map, which goes under gm")
