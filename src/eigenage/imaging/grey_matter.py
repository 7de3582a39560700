"""From a scan to its grey-matter map, at the scan's own resolution."""

from math import prod

import numpy as np

from eigenage.errors import UnusableScanError
from eigenage.imaging.volume import Volume, cropped
from eigenage.preprocessing import ScanKind, Segmenter

MEDIAN_INTENSITY = 1000
MAX_BRAIN_ML = 2500
MAX_SHARE_OF_VIEW = 0.9
MAX_SHARE_AT_CEILING = 0.15  # a tissue map's pure voxels all have its highest value


def grey_matter(volume: Volume, kind: ScanKind, segmenter: Segmenter) -> Volume:
    """Segment a T1, or check a ready map. Either way the values lie between 0 and 1."""
    if kind == "gm":
        grey = ready_map(volume)
        if not ((grey.values > 0) & (grey.values < 1)).any():
            raise UnusableScanError("not a grey-matter map: it has one value, like a mask")
        return grey
    # Each back end is imported only when used: numba is slow to load.
    if segmenter == "fsl":
        from eigenage.imaging.fsl import segment
    else:
        from eigenage.imaging.builtin.segment import segment
    return segment(standardised_t1(volume))


def standardised_t1(volume: Volume) -> Volume:
    """What both segmenters get: a zero background, and a brain whose median is 1,000."""
    volume = _without_negatives(volume)
    brain = np.sort(volume.values.T[volume.values.T > 0])  # quicker than np.median selects
    _check_stripped_t1(brain, volume)
    median = brain[[(brain.size - 1) // 2, brain.size // 2]].mean()
    return volume.with_values(volume.values / median * np.float32(MEDIAN_INTENSITY))


def _without_negatives(volume: Volume) -> Volume:
    """FAST's rule: a few negative voxels are noise, and many mean a shifted background."""
    negatives = np.count_nonzero(volume.values < 0)
    if negatives > 0.02 * prod(volume.full_shape):
        return cropped(volume.full() - volume.values.min(), volume.voxel_mm)
    return volume.with_values(np.maximum(volume.values, 0)) if negatives else volume


def _check_stripped_t1(brain: np.ndarray, volume: Volume) -> None:
    """Refuse what would be segmented into a wrong map without any error."""
    brain_ml = brain.size * volume.voxel_ml
    if brain_ml > MAX_BRAIN_ML or brain.size > MAX_SHARE_OF_VIEW * prod(volume.full_shape):
        raise UnusableScanError(
            f"not skull-stripped: {brain_ml:,.0f} ml stand out from the background. "
            "Voxels must be 0 outside the brain, and positive inside it"
        )
    brightest = brain.max()
    if brightest == brain.min():
        raise UnusableScanError("not a T1: it has one value, like a mask")
    if np.mean(brain > 0.999 * brightest) > MAX_SHARE_AT_CEILING:
        raise UnusableScanError("not a T1: it looks like a tissue map, which goes under gm")


def ready_map(volume: Volume) -> Volume:
    """A map made elsewhere, checked and clamped to 0..1."""
    values = volume.values
    if np.count_nonzero(values > 1.5) > np.count_nonzero(values > 0) / 2:
        raise UnusableScanError(
            f"not a grey-matter map: its values reach {values.max():.4g}, where fractions from "
            "0 to 1 are needed. A T1 must be segmented first"
        )
    return volume.with_values(np.clip(values, 0, 1))
