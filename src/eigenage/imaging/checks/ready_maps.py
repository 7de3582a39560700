"""Checking that a map made elsewhere holds a brain's fractions of grey matter."""

import numpy as np

from eigenage.errors import UnusableScanError
from eigenage.imaging.checks.anatomy import MIN_SIDE_MM, check_is_whole, examine
from eigenage.imaging.checks.samples import Mask, Sample, eroded
from eigenage.imaging.tissues.stripping import MAX_BRAIN_ML
from eigenage.imaging.volume import Floats, Volume

SPACING_MM = 4
MAX_VOXEL_MM_FOR_LAYERS = 8  # coarser voxels mix the cortex with what lies beneath
TISSUE = 0.2  # a voxel with a higher fraction marks out the brain
WELL_OVER_ONE = 1.2
# docs/images.md gives the values that real scans have.
MAX_OVERSHOOT_PCT = 3
MAX_CORE_OF_A_MAP = 0.88
MAX_DEEP_FRACTION, MAX_DEEP_OVER_ALL = 0.5, 0.93
BASE, MIN_BASE_FRACTION = 0.3, 0.21  # the base is that share of the brain, from below
# A CSF map with a wide margin, or of a shrunken brain, has more at its base, and most at its rim.
MIN_BASE_UNDER_A_RIM, MIN_INNER_OVER_RIM = 0.3, 0.68
WHICH_MAP = "Grey matter is FAST's pve_1, SPM's c1 or p1, and label-GM in BIDS"


def clamped(volume: Volume) -> Volume:
    """From 0 to 1. Raises for what is plainly a T1."""
    values = volume.values
    if np.count_nonzero(values > 1.5) > np.count_nonzero(values > 0) / 2:
        raise UnusableScanError(
            f"not a grey-matter map: its values reach {values.max():.4g}, where fractions from "
            "0 to 1 are needed. A T1 goes under t1"
        )
    grey = volume.with_values(np.clip(values, 0, 1))
    anatomy = examine(grey)
    if (
        anatomy
        and anatomy.core > MAX_CORE_OF_A_MAP
        and anatomy.has_dark_centre
        and _is_graded(grey)
    ):
        raise _white_matter()
    return grey


def checked_tissue(volume: Volume) -> dict[str, float]:
    """For a map as it came. Raises if it is modulated, or shows another tissue."""
    if min(volume.spans_mm) < MIN_SIDE_MM:
        return {}
    sample = Sample(volume, SPACING_MM).values
    has_layers = max(volume.voxel_mm) <= MAX_VOXEL_MM_FOR_LAYERS
    layers = _checked_layers(sample.clip(0, 1)) if has_layers else {}
    return layers | {"overshoot_pct": _checked_overshoot(sample)}


def check_is_a_brains_map(grey: Volume) -> None:
    if not _is_graded(grey):
        raise UnusableScanError(
            "not a grey-matter map: it has one value, like a mask. Give tissue fractions"
        )
    if grey.total_ml > MAX_BRAIN_ML:
        raise UnusableScanError(
            f"not a grey-matter map: it adds up to {grey.total_ml:,.0f} ml. Check its background"
        )
    check_is_whole(grey)


def _is_graded(grey: Volume) -> bool:
    return bool(((grey.values > 0) & (grey.values < 1)).any())


def _checked_overshoot(values: Floats) -> float:
    """Resampling overshoots below 0 as much as above 1. Modulation leaves nothing negative."""
    if -values.clip(max=0).sum() >= (values - 1).clip(min=0).sum() / 2:
        return 0.0
    percent = 100 * float(np.mean(values[values > 0.5] > WELL_OVER_ONE))
    if percent > MAX_OVERSHOOT_PCT:
        raise UnusableScanError(
            f"not a grey-matter map: {percent:.0f}% of its grey voxels are over {WELL_OVER_ONE}, "
            "as in a modulated map such as mwp1. Give the fractions in the person's own space, "
            "such as p1 or c1"
        )
    return percent


def _checked_layers(values: Floats) -> dict[str, float]:
    """The base holds the cerebellum and the temporal lobes. They stay grey as the cortex thins."""
    brain = _enclosed(values > TISSUE)
    inner = eroded(brain)
    if not inner.any():
        return {}
    heights = np.cumsum(inner.sum(axis=(1, 2)))
    top = np.searchsorted(heights, BASE * heights[-1]) + 1
    base = float(values[:top][inner[:top]].mean())
    rim, under_rim = values[brain & ~inner].mean(), values[inner & ~eroded(inner)].mean()
    if base < (MIN_BASE_UNDER_A_RIM if under_rim < MIN_INNER_OVER_RIM * rim else MIN_BASE_FRACTION):
        raise UnusableScanError(
            "not a grey-matter map: it is nearly empty where the cerebellum and the temporal "
            f"lobes lie, as a CSF map is. {WHICH_MAP}"
        )
    deep = values[eroded(inner, 2)]
    limit = max(MAX_DEEP_FRACTION, MAX_DEEP_OVER_ALL * float(values[inner].mean()))
    if deep.size and deep.mean() > limit:
        raise _white_matter()
    return {"grey_at_base": base}


def _enclosed(tissue: Mask) -> Mask:
    """All that has tissue on both sides, along two axes or more."""
    votes = np.zeros(tissue.shape, np.uint8)
    for axis in range(3):
        before = np.logical_or.accumulate(tissue, axis)
        votes += before & np.flip(np.logical_or.accumulate(np.flip(tissue, axis), axis), axis)
    return votes >= 2


def _white_matter() -> UnusableScanError:
    return UnusableScanError(
        "not a grey-matter map: it is bright where white matter lies. A T1 goes under t1. "
        + WHICH_MAP
    )
