"""Unsigned voxels that were stored as signed, so that the brightest turned negative."""

from math import ceil, log2

import numpy as np

from eigenage.errors import UnusableScanError
from eigenage.imaging.headers import Layout
from eigenage.imaging.volume import Floats

EVERY_NTH_LINE = 4
MIN_STEPS = 8
WRAPPING_STEP = 0.75  # of the range of the values


def unwrapped(values: Floats, layout: Layout) -> Floats | None:
    """The true values, or None if none has wrapped.

    Between neighbours, true values change sign by a small step. Wrapped ones leap across the range.
    """
    lines = values[:, ::EVERY_NTH_LINE, ::EVERY_NTH_LINE]
    if layout.dtype.kind == "u" or lines.min() >= layout.intercept:
        return None
    lines = (lines - np.float32(layout.intercept)) / np.float32(layout.slope)
    lower, upper = np.minimum(lines[1:], lines[:-1]), np.maximum(lines[1:], lines[:-1])
    # The lowest value may be a background that the scanner filled in.
    steps = (upper - lower)[(lines.min() < lower) & (lower < 0) & (upper > 0)]
    span = np.ptp(lines)
    if steps.size < MIN_STEPS or np.median(steps) < WRAPPING_STEP * span:
        return None
    period = 2 ** ceil(log2(span))
    if period not in (2**8, 2**16) or np.abs(lines - lines.round()).max() > 0.05:
        raise UnusableScanError(
            "wrapped intensities: the brightest voxels have turned negative. Convert the scan "
            "from DICOM again, as unsigned or floating-point numbers"
        )
    return np.where(values < layout.intercept, values + np.float32(period * layout.slope), values)
