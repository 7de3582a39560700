"""Reading an image's voxels. Most are background, so the whole image is never held at once."""

from collections.abc import Iterator
from io import BufferedIOBase
from math import ceil, log2
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenage.config.preprocessing import Shape
from eigenage.errors import UnusableScanError
from eigenage.imaging.reading.headers import Layout
from eigenage.imaging.volume import EMPTY_IMAGE, Floats, box_at, nonzero_box

SLAB_BYTES = 2**20  # stays in the CPU's cache
EVERY_NTH_LINE = 4
MIN_STEPS = 8
WRAPPING_STEP = 0.75  # of the range of the values


def read_box(file: BufferedIOBase, layout: Layout) -> tuple[Floats, Shape]:
    """From a file at its first voxel: a box outside which all are zero, and its corner."""
    pieces = {}
    for first_plane, slab in _slabs(file, layout):
        if layout.intercept:  # a stored zero is then no background
            pieces[0, 0, first_plane] = slab.copy("F")
        elif (slab != 0).any():
            rows, columns, planes = box = nonzero_box(slab)
            pieces[rows.start, columns.start, first_plane + planes.start] = slab[box].copy("F")
    if not pieces:
        raise UnusableScanError(EMPTY_IMAGE)

    corner = np.min(list(pieces), axis=0)
    end = np.max([np.add(start, piece.shape) for start, piece in pieces.items()], axis=0)
    values = np.zeros(end - corner, np.float32, order="F")
    for start, piece in pieces.items():
        values[box_at(tuple(start - corner), piece.shape)] = _scaled(piece, layout)
    values[~np.isfinite(values)] = 0
    return values, tuple(corner.tolist())


def _slabs(file: BufferedIOBase, layout: Layout) -> Iterator[tuple[int, NDArray[Any]]]:
    """A few planes at a time, with the number of the first. Each slab overwrites the last."""
    rows, columns, planes = layout.shape
    depth = max(1, SLAB_BYTES // (rows * columns * layout.dtype.itemsize))
    buffer = np.empty((depth, columns, rows), layout.dtype)
    for first_plane in range(0, planes, depth):
        slab = buffer[: planes - first_plane]
        if file.readinto(slab.view(np.uint8).data) < slab.nbytes:
            raise EOFError("the file ends before its last voxel")
        yield first_plane, slab.T


def _scaled(stored: NDArray[Any], layout: Layout) -> NDArray[Any]:
    if (layout.slope, layout.intercept) == (1, 0):
        return stored
    return np.asarray(stored * np.float64(layout.slope) + layout.intercept)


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
