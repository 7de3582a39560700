"""From a scan to its grey-matter map, at the scan's own resolution."""

from math import prod
from typing import NamedTuple

import numpy as np

from eigenage.errors import UnusableScanError
from eigenage.imaging.anatomy import examine
from eigenage.imaging.stripping import MAX_BRAIN_ML, stripped
from eigenage.imaging.volume import Floats, Volume, cropped
from eigenage.preprocessing import Content, ScanKind, Segmenter

MEDIAN_INTENSITY = 1000
MAX_SHARE_OF_VIEW = 0.9
MAX_SHARE_AT_CEILING = 0.15  # a tissue map's pure voxels all have its highest value
# docs/inputs.md gives the values that real scans have.
MIN_GAP_SHARE_OF_A_HEAD = 0.6
MIN_CORE_OF_A_HEAD = 0.45
# Freshly stripped, a brain keeps its dark rim of CSF. And deepbet finds a brain in anything.
MIN_RISE = {"t1": 0.92, "head": 1.1}
MAX_RISE_OF_OUR_MAP = 1.15
MAX_CORE_OF_A_MAP = 0.88
OTHER_CONTRAST = (
    "not a T1: its white matter is no brighter than its cortex, as in a T2, a FLAIR or a "
    "grey-matter map. Give the T1 instead, or put a map under gm"
)


class Segmentation(NamedTuple):
    grey: Volume  # fractions from 0 to 1
    content: Content
    csf_ml: float | None = None  # a ready map tells nothing of the other tissues
    wm_ml: float | None = None
    contrast: float | None = None


def segmentation(volume: Volume, kind: ScanKind, segmenter: Segmenter) -> Segmentation:
    """Segment a T1, stripping it first if need be, or check a ready map."""
    if kind == "gm":
        grey = ready_map(volume)
        if not ((grey.values > 0) & (grey.values < 1)).any():
            raise UnusableScanError(
                "not a grey-matter map: it has one value, like a mask. Give tissue fractions"
            )
        return Segmentation(grey, "gm")
    # Each back end is imported only when used: numba is slow to load.
    if segmenter == "fsl":
        from eigenage.imaging.fsl import segment
    else:
        from eigenage.imaging.builtin.segment import segment
    t1, content, contrast = _standardised_brain(volume)
    grey, csf_ml, wm_ml = segment(t1)
    # A FLAIR can pass for a T1 with a bright rim, until its middle class proves to lie deep.
    if (seen := examine(grey)) and seen.rise > MAX_RISE_OF_OUR_MAP:
        raise UnusableScanError(OTHER_CONTRAST)
    return Segmentation(grey, content, csf_ml, wm_ml, contrast)


def ready_map(volume: Volume) -> Volume:
    """A map made elsewhere, checked and clamped to 0..1."""
    values = volume.values
    if np.count_nonzero(values > 1.5) > np.count_nonzero(values > 0) / 2:
        raise UnusableScanError(
            f"not a grey-matter map: its values reach {values.max():.4g}, where fractions from "
            "0 to 1 are needed. A T1 goes under t1"
        )
    grey = volume.with_values(np.clip(values, 0, 1))
    if (seen := examine(grey)) and seen.core > MAX_CORE_OF_A_MAP and seen.has_dark_centre:
        raise UnusableScanError(
            "not a grey-matter map: it is bright where white matter lies. A T1 goes under t1, and "
            "of FAST's maps, grey matter is pve_1"
        )
    return grey


def _standardised_brain(volume: Volume) -> tuple[Volume, Content, float | None]:
    """What both segmenters get: a zero background, and a brain whose median is 1,000."""
    content: Content = "t1"
    volume = _without_negatives(volume)
    intensities = _sorted_intensities(volume)
    _check_has_intensities(intensities)
    seen = examine(volume)
    # A tissue map has gaps too, but it is hollow.
    has_skull = seen and seen.gap_share > MIN_GAP_SHARE_OF_A_HEAD and seen.core > MIN_CORE_OF_A_HEAD
    most_voxels = min(MAX_BRAIN_ML / volume.voxel_ml, MAX_SHARE_OF_VIEW * prod(volume.full_shape))
    if has_skull or intensities.size > most_voxels:
        volume, content = stripped(volume), "head"
        intensities, seen = _sorted_intensities(volume), examine(volume)
    if seen and seen.rise < MIN_RISE[content]:
        raise UnusableScanError(OTHER_CONTRAST)
    median = intensities[[(intensities.size - 1) // 2, intensities.size // 2]].mean()
    standardised = volume.with_values(volume.values / median * np.float32(MEDIAN_INTENSITY))
    return standardised, content, seen.rise if seen else None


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
