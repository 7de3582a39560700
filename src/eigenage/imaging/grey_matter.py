"""From a scan to its grey-matter map, at the scan's own resolution."""

from collections.abc import Mapping
from typing import NamedTuple

from eigenage.errors import UnusableScanError
from eigenage.imaging.anatomy import examine
from eigenage.imaging.ready_maps import check_is_a_brains_map, checked_tissue, clamped
from eigenage.imaging.t1 import OTHER_CONTRAST, standardised_brain
from eigenage.imaging.volume import Volume
from eigenage.preprocessing import Content, Repairs, ScanKind, Segmenter

MAX_RISE_OF_OUR_MAP = 1.15  # docs/images.md gives the values that real scans have


class Segmentation(NamedTuple):
    grey: Volume  # fractions from 0 to 1
    content: Content
    checked: Mapping[str, float]  # what the checks of this kind of image measured
    csf_ml: float | None = None  # a ready map tells nothing of the other tissues
    wm_ml: float | None = None
    repairs: Repairs = ()


def segmentation(volume: Volume, kind: ScanKind, segmenter: Segmenter) -> Segmentation:
    """Segment a T1, stripping it first if need be, or check a ready map."""
    if kind == "gm":
        grey = clamped(volume)
        check_is_a_brains_map(grey)
        return Segmentation(grey, "gm", checked_tissue(volume))
    # Each back end is imported only when used: numba is slow to load.
    if segmenter == "fsl":
        from eigenage.imaging.fsl import segment
    else:
        from eigenage.imaging.builtin.segment import segment
    brain = standardised_brain(volume)
    grey, csf_ml, wm_ml = segment(brain.t1)
    # A FLAIR can pass for a T1 with a bright rim, until its middle class proves to lie deep.
    if (seen := examine(grey)) and seen.rise > MAX_RISE_OF_OUR_MAP:
        raise UnusableScanError(OTHER_CONTRAST)
    checked = brain.contrasts | brain.checks.defects(grey)
    return Segmentation(grey, brain.content, checked, csf_ml, wm_ml, brain.repairs)


def ready_map(volume: Volume) -> Volume:
    """A map made elsewhere, checked and clamped to 0..1."""
    grey = clamped(volume)
    checked_tissue(volume)
    return grey
