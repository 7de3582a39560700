"""Making an image's background zero, where it is only nearly so or has been shifted."""

from math import prod

import numpy as np

from eigenage.config.preprocessing import Repairs
from eigenage.imaging.checks.anatomy import examine, shows_a_skull
from eigenage.imaging.tissues.stripping import MAX_BRAIN_ML
from eigenage.imaging.volume import Floats, Volume, cropped

MAX_SHARE_OF_VIEW = 0.9
FAINT, RIPPLE = 1e-3, 0.05  # of the 99th percentile
LINES_A_SIDE = 16
MIN_SHARE_OF_RIPPLED_EDGES = 0.25
MANY_NEGATIVES = 0.02  # of all voxels
# The median negative voxel over the lowest. It is 1 for a shift, and about 0.13 for noise.
MIN_DEPTH_OF_A_SHIFT = 0.07


def with_zero_background(volume: Volume) -> tuple[Volume, Repairs]:
    """A head's background stays as it is, but for its negatives."""
    if brain := _without_ringing(volume):
        return brain, ("ringing",)
    volume, repairs = _without_negatives(volume)
    return _without_haze(volume), repairs


def is_more_than_a_brain(voxels: int | np.intp, volume: Volume) -> bool:
    most = min(MAX_BRAIN_ML / volume.voxel_ml, MAX_SHARE_OF_VIEW * prod(volume.full_shape))
    return bool(voxels > most)


def _without_ringing(volume: Volume) -> Volume | None:
    """Spline and sinc resampling leave ripples round a stripped brain, which would count as CSF."""
    values, nth = volume.values, max(1, min(volume.values.shape) // LINES_A_SIDE)
    top = float(np.quantile(values[::nth, ::nth, ::nth], 0.99))
    along_each_axis = (np.moveaxis(values, axis, 0)[:, ::nth, ::nth] for axis in range(3))
    if not any(_has_rippled_edges(lines, RIPPLE * top) for lines in along_each_axis):
        return None
    is_clear = values > RIPPLE * top
    clear = np.count_nonzero(is_clear)
    is_noise = np.count_nonzero(np.abs(values) > FAINT * top) > 2 * clear  # ripples soon die away
    if is_noise or is_more_than_a_brain(clear, volume):
        return None
    brain = volume.with_values(np.where(is_clear, values, 0))
    return None if shows_a_skull(examine(brain)) else brain


def _has_rippled_edges(lines: Floats, ripple: float) -> bool:
    """Whether an edge has a trough before it, and a faint crest before that."""
    crest, trough, inside = lines[:-2], lines[1:-1], lines[2:]
    crests = crest[(trough <= 0) & (inside > ripple)]
    rippled = np.count_nonzero((crests > 0) & (crests < ripple))
    return bool(rippled > MIN_SHARE_OF_RIPPLED_EDGES * crests.size)


def _without_negatives(volume: Volume) -> tuple[Volume, Repairs]:
    """FAST's rule is that many negatives mean a shifted background. Not if most are nearly zero."""
    is_negative = volume.values.T < 0
    if not (count := np.count_nonzero(is_negative)):
        return volume, ()
    are_many = count > MANY_NEGATIVES * prod(volume.full_shape)
    if are_many:
        negatives = volume.values.T[is_negative]
        if np.median(negatives[::7]) / negatives.min() > MIN_DEPTH_OF_A_SHIFT:
            return cropped(volume.full() - negatives.min(), volume.voxel_mm), ()
    return volume.with_values(np.maximum(volume.values, 0)), ("clipped",) if are_many else ()


def _without_haze(volume: Volume) -> Volume:
    """A stripped brain whose background is nearly zero needs no second stripping."""
    if not is_more_than_a_brain(np.count_nonzero(volume.values != 0), volume):
        return volume
    is_clear = volume.values > FAINT * np.quantile(volume.values[::3, ::3, ::3], 0.99)
    if is_more_than_a_brain(np.count_nonzero(is_clear), volume):
        return volume
    return volume.with_values(volume.values * is_clear)
