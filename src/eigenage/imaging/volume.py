"""An image in RAS order, held as its non-zero box and that box's place in the field of view."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenage.config.preprocessing import Shape
from eigenage.errors import UnusableScanError

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

TISSUES = ("csf", "gm", "wm")  # from dark to bright in a T1
EMPTY_IMAGE = "empty image: every voxel is zero. Make it again"


@dataclass(frozen=True)
class Volume:
    values: Floats  # R varies fastest, as in a NIfTI file, so kernels take `values.T`
    corner: Shape
    full_shape: Shape
    voxel_mm: tuple[float, ...]

    @property
    def voxel_ml(self) -> float:
        return prod(self.voxel_mm) / 1000

    @property
    def total_ml(self) -> float:
        """For a map of tissue fractions, the tissue's volume."""
        return float(self.values.sum(dtype=np.float64)) * self.voxel_ml

    @property
    def spans_mm(self) -> list[float]:
        return [size * mm for size, mm in zip(self.values.shape, self.voxel_mm, strict=True)]

    @property
    def box(self) -> tuple[slice, ...]:
        return box_at(self.corner, self.values.shape)

    def with_values(self, values: Floats) -> Volume:
        """Other values in the same box, which then shrinks to fit them."""
        box = nonzero_box(values)
        corner = tuple(old + side.start for old, side in zip(self.corner, box, strict=True))
        return replace(self, values=np.asfortranarray(values[box]), corner=corner)

    def full(self) -> Floats:
        """The whole field of view."""
        full = np.zeros(self.full_shape, np.float32, order="F")
        full[self.box] = self.values
        return full


class TissueMaps(NamedTuple):
    """What a segmenter finds. A map is made only when it is asked for."""

    make: Callable[[str], Volume]  # fractions in hundredths, for one of TISSUES
    ml: Mapping[str, float]


def cropped(values: Floats, voxel_mm: tuple[float, ...]) -> Volume:
    """The volume whose whole field of view is `values`."""
    return Volume(values, (0, 0, 0), values.shape, voxel_mm).with_values(values)


def box_at(corner: Shape, shape: Shape) -> tuple[slice, ...]:
    return tuple(slice(start, start + size) for start, size in zip(corner, shape, strict=True))


def nonzero_box(values: NDArray[Any]) -> tuple[slice, ...]:
    """The smallest box that holds all that isn't zero. It is quickest if axis 0 varies fastest."""
    occupied = values != 0
    if not occupied.any():
        raise UnusableScanError(EMPTY_IMAGE)
    box: list[slice] = []
    while occupied.ndim:
        (filled,) = occupied.any(axis=tuple(range(occupied.ndim - 1))).nonzero()
        box.insert(0, slice(int(filled[0]), int(filled[-1]) + 1))
        occupied = occupied.any(axis=-1)
    return tuple(box)
