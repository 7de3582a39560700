"""The four moment channels."""

import numpy as np

from eigenage.imaging.kernels import inlined, kernel
from eigenage.imaging.volume import Doubles, Floats

MIN_SPAN = 8
BLOCK = 256  # lines whose running sums stay in the CPU's fastest cache
ORIGIN, FIRST, LAST, COUNT, SUM, SQUARES, CUBES, FOURTHS = range(8)


@kernel
def moments(slices: Floats, line_length: int) -> Floats:
    """Mean, standard deviation, skewness and excess kurtosis of each column of `slices`.

    The grid's lines have `line_length` voxels: those that `slices` lacks are zero.
    """
    channels = np.zeros((4, slices.shape[1]), np.float32)
    sums = np.empty((8, BLOCK))
    for start in range(0, slices.shape[1], BLOCK):
        sums[:] = 0
        for position in range(len(slices)):
            _add_slice(sums, slices[position, start : start + BLOCK], position)
        for line in range(min(BLOCK, slices.shape[1] - start)):
            if sums[COUNT, line]:
                _line_moments(sums[:, line], line_length, channels[:, start + line])
    return channels


@inlined
def _add_slice(sums: Doubles, values: Floats, position: int) -> None:
    """Sum powers of the non-zero voxels, about the line's first so that no digits cancel."""
    for line in range(values.size):
        value = np.float64(values[line])
        is_filled, is_started = value != 0, sums[COUNT, line] != 0
        origin = sums[ORIGIN, line] if is_started else value
        deviation = value - origin if is_filled else 0.0
        square = deviation * deviation
        sums[ORIGIN, line] = origin
        sums[FIRST, line] += not (is_started | is_filled)
        sums[LAST, line] = max(sums[LAST, line], position * is_filled)
        sums[COUNT, line] += is_filled
        sums[SUM, line] += deviation
        sums[SQUARES, line] += square
        sums[CUBES, line] += square * deviation
        sums[FOURTHS, line] += square * square


@inlined
def _line_moments(sums: Doubles, line_length: int, channels: Floats) -> None:
    mean, variance, _, _ = _central_moments(sums, line_length)
    channels[0] = mean
    channels[1] = np.sqrt(variance * line_length / (line_length - 1))
    span = sums[LAST] - sums[FIRST] + 1
    _, variance, third, fourth = _central_moments(sums, span)
    if span >= MIN_SPAN and variance > 0:  # the paper's equation 1
        channels[2] = third / (variance * np.sqrt(variance))
        channels[3] = fourth / (variance * variance) - 3


@inlined
def _central_moments(sums: Doubles, size: float) -> tuple[float, float, float, float]:
    """The mean and moments 2 to 4 of a line's non-zero voxels, filled up to `size` with zeros."""
    zeros, zero = size - sums[COUNT], -sums[ORIGIN]
    shift = (sums[SUM] + zeros * zero) / size
    second = (sums[SQUARES] + zeros * zero**2) / size
    third = (sums[CUBES] + zeros * zero**3) / size
    fourth = (sums[FOURTHS] + zeros * zero**4) / size
    return (
        sums[ORIGIN] + shift,
        second - shift**2,
        third - 3 * shift * second + 2 * shift**3,
        fourth - 4 * shift * third + 6 * shift**2 * second - 3 * shift**4,
    )
