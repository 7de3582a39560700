"""The four moment channels."""

import numpy as np
from numba import njit

from eigenage.imaging.volume import Doubles

MIN_SPAN = 8


@njit(cache=True, error_model="numpy")
def moments(slices: Doubles, line_length: int) -> Doubles:
    """Mean, standard deviation, skewness and excess kurtosis of each column of `slices`.

    The grid's lines have `line_length` voxels: those that `slices` lacks are zero.
    """
    totals, firsts, lasts = _spans(slices)
    spans = np.maximum(lasts - firsts + 1, 1)
    centres = totals / spans
    squares, cubes, fourths = _central_sums(slices, centres, firsts, lasts)

    channels = np.zeros((4, totals.size))
    for pixel in range(totals.size):
        span, mean = spans[pixel], totals[pixel] / line_length
        # The span's own spread, its distance from the line's mean, and that of the zeros around it.
        spread = squares[pixel] + span * (centres[pixel] - mean) ** 2
        spread += (line_length - span) * mean**2
        channels[0, pixel] = mean
        channels[1, pixel] = np.sqrt(spread / (line_length - 1))
        if span >= MIN_SPAN and squares[pixel] > 0:
            variance = squares[pixel] / span
            channels[2, pixel] = cubes[pixel] / span / (variance * np.sqrt(variance))
            channels[3, pixel] = fourths[pixel] / span / variance**2 - 3
    return channels


@njit(cache=True)
def _spans(slices: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """Each line's sum, and its first and last non-zero position."""
    depth, pixels = slices.shape
    totals, firsts, lasts = np.zeros(pixels), np.full(pixels, float(depth)), np.full(pixels, -1.0)
    for position in range(depth):
        for pixel in range(pixels):
            value = slices[position, pixel]
            totals[pixel] += value
            firsts[pixel] = min(firsts[pixel], position if value != 0 else depth)
            lasts[pixel] = max(lasts[pixel], position if value != 0 else -1)
    return totals, firsts, lasts


@njit(cache=True)
def _central_sums(
    slices: Doubles, centres: Doubles, firsts: Doubles, lasts: Doubles
) -> tuple[Doubles, Doubles, Doubles]:
    """The sums in the paper's equation 1: powers 2 to 4 about the span's mean, over the span."""
    depth, pixels = slices.shape
    squares, cubes, fourths = np.zeros(pixels), np.zeros(pixels), np.zeros(pixels)
    for position in range(depth):
        for pixel in range(pixels):
            is_inside = (firsts[pixel] <= position) & (position <= lasts[pixel])
            deviation = (slices[position, pixel] - centres[pixel]) * is_inside
            square = deviation * deviation
            squares[pixel] += square
            cubes[pixel] += square * deviation
            fourths[pixel] += square * square
    return squares, cubes, fourths
