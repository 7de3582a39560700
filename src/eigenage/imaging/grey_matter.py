"""From a scan to its grey-matter map, at the scan's own resolution."""

from typing import NamedTuple

import numpy as np

from eigenage.errors import UnusableScanError
from eigenage.imaging.anatomy import check_is_whole, examine
from eigenage.imaging.stripping import MAX_BRAIN_ML
from eigenage.imaging.t1 import OTHER_CONTRAST, standardised_brain
from eigenage.imaging.volume import Volume
from eigenage.preprocessing import Content, Repairs, ScanKind, Segmenter

# docs/inputs.md gives the values that real scans have.
MAX_RISE_OF_OUR_MAP = 1.15
MAX_CORE_OF_A_MAP = 0.88


class Segmentation(NamedTuple):
    grey: Volume  # fractions from 0 to 1
    content: Content
    csf_ml: float | None = None  # a ready map tells nothing of the other tissues
    wm_ml: float | None = None
    contrast: float | None = None
    repairs: Repairs = ()


def segmentation(volume: Volume, kind: ScanKind, segmenter: Segmenter) -> Segmentation:
    """Segment a T1, stripping it first if need be, or check a ready map."""
    if kind == "gm":
        grey = ready_map(volume)
        _check_is_a_brains_map(grey)
        return Segmentation(grey, "gm")
    # Each back end is imported only when used: numba is slow to load.
    if segmenter == "fsl":
        from eigenage.imaging.fsl import segment
    else:
        from eigenage.imaging.builtin.segment import segment
    t1, content, contrast = standardised_brain(volume)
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


def _check_is_a_brains_map(grey: Volume) -> None:
    if not ((grey.values > 0) & (grey.values < 1)).any():
        raise UnusableScanError(
            "not a grey-matter map: it has one value, like a mask. Give tissue fractions"
        )
    if grey.total_ml > MAX_BRAIN_ML:
        raise UnusableScanError(
            f"not a grey-matter map: it adds up to {grey.total_ml:,.0f} ml. Check its background"
        )
    check_is_whole(grey)
