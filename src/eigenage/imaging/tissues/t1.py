"""From a T1 as it comes to the standardised brain that both segmenters get."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigenage.config.preprocessing import Content, Repairs
from eigenage.errors import UnusableScanError
from eigenage.imaging.checks.anatomy import check_is_whole, evenness, examine, shows_a_skull
from eigenage.imaging.checks.brain_checks import BrainChecks, WhiteOverGrey
from eigenage.imaging.tissues.background import is_more_than_a_brain, with_zero_background
from eigenage.imaging.tissues.stripping import STRIPPERS
from eigenage.imaging.volume import Floats, Volume

MEDIAN_INTENSITY = 1000
MAX_SHARE_AT_CEILING = 0.15  # a tissue map's pure voxels all have its highest value
# docs/images.md gives the values that real scans have.
MAX_EVENNESS = 0.25
MIN_RISE, MIN_WHITE_OVER_GREY = 0.92, 1.015
MAX_RISE_OF_A_FLAIR, MIN_SHALLOW_RATIO = 1.1, 0.98  # for a FLAIR with wide, bright lesions
# A smoothed map fades towards its dark side, but grows no brighter towards the centre.
MAX_RISE_OF_A_MAP, MIN_FADE_OF_A_MAP = 1.05, 1.7
OTHER_CONTRAST = (
    "not a T1: its white matter is no brighter than its cortex, as in a T2, a FLAIR or a "
    "grey-matter map. Give the T1 instead, or put a map under gm"
)


class StandardBrain(NamedTuple):
    t1: Volume  # with a zero background, and a median of 1,000
    content: Content
    repairs: Repairs
    checks: BrainChecks
    contrasts: dict[str, float]


def standardised_brain(volume: Volume, strip_method: int) -> StandardBrain:
    content: Content = "t1"
    volume, repairs = with_zero_background(volume)
    intensities, anatomy = _sorted_intensities(volume), examine(volume)
    _check_has_intensities(intensities, volume)
    check_is_whole(volume)
    if shows_a_skull(anatomy) or is_more_than_a_brain(intensities.size, volume):
        volume, content = STRIPPERS[strip_method](volume), "head"
        intensities, anatomy = _sorted_intensities(volume), examine(volume)
    median = intensities[[(intensities.size - 1) // 2, intensities.size // 2]].mean()
    t1 = replace(volume, values=volume.values / median * np.float32(MEDIAN_INTENSITY))
    checks = BrainChecks(t1)
    contrasts = _checked_contrasts(anatomy.rise, checks.white_over_grey()) if anatomy else {}
    return StandardBrain(t1, content, repairs, checks, contrasts)


def _checked_contrasts(rise: float, ratios: WhiteOverGrey | None) -> dict[str, float]:
    """The first tells a T2, whose CSF is bright. The second tells a FLAIR, whose CSF is dark."""
    if rise < MIN_RISE:
        raise UnusableScanError(OTHER_CONTRAST)
    if ratios is None:
        return {"contrast": rise}
    white_over_grey = max(ratios)
    is_a_flair = rise < MAX_RISE_OF_A_FLAIR and ratios.shallow < MIN_SHALLOW_RATIO
    is_a_map = rise < MAX_RISE_OF_A_MAP and white_over_grey > MIN_FADE_OF_A_MAP
    if is_a_flair or is_a_map or white_over_grey < MIN_WHITE_OVER_GREY:
        raise UnusableScanError(OTHER_CONTRAST)
    return {"contrast": rise, "white_over_grey": white_over_grey}


def _sorted_intensities(volume: Volume) -> Floats:
    return np.sort(volume.values.T[volume.values.T > 0])  # quicker than np.median selects


def _check_has_intensities(ordered: Floats, volume: Volume) -> None:
    if ordered[0] == ordered[-1]:
        raise UnusableScanError("not a T1: it has one value, like a mask. Give the scan itself")
    if np.mean(ordered > 0.999 * ordered[-1]) > MAX_SHARE_AT_CEILING:
        raise UnusableScanError(
            "not a T1: it looks like a tissue map or labels. Give the scan itself. A grey-matter "
            "map goes under gm"
        )
    if evenness(volume) > MAX_EVENNESS:
        raise UnusableScanError(
            "not a T1: whole regions have one value, as in an image of labels. Give the scan itself"
        )
