"""Images with cubic voxels, centred on the origin, and how to blur and sample them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from eigenage.config.preprocessing import Grid
from eigenage.imaging.checks.samples import Mask
from eigenage.imaging.kernels import inlined, kernel
from eigenage.imaging.volume import Doubles, Floats, Volume

MARGIN_MM = 12  # for a blur to spread into
MAX_SIDE_MM = 400  # a header with absurd voxels must not cost memory


class Field(NamedTuple):
    values: Floats  # in C order, with the axes R, A and S
    voxel_mm: float

    def at(self, places: Floats) -> Floats:
        """Linearly interpolated, and zero outside. The first axis of `places` is R, A, S in mm."""
        found = np.empty(places.shape[1:], np.float32)
        listed = np.ascontiguousarray(places).reshape(3, -1)
        _at_places(self.values, np.float32(1 / self.voxel_mm), listed, found.ravel())
        return found

    def through(self, affine: Doubles, grid: Grid) -> Floats:
        """The same at each voxel of a grid, once the affine has moved it."""
        first_voxel = affine[:3] @ [*(line(size, grid.voxel_mm)[0] for size in grid.shape), 1]
        steps = np.column_stack([affine[:3, :3] * grid.voxel_mm, first_voxel]) / self.voxel_mm
        found = np.empty(grid.shape, np.float32)
        _on_grid(self.values, steps.astype(np.float32), found)
        return found

    def halved(self, sd_mm: float) -> Field:
        """Blurred, and with voxels twice as wide."""
        return Field(blurred(self.values, sd_mm / self.voxel_mm, step=2), 2 * self.voxel_mm)

    @property
    def grid(self) -> Grid:
        return Grid(self.values.shape, self.voxel_mm)

    @property
    def centre_of_mass(self) -> Doubles:
        masses = [np.einsum(f"ras->{axis}", self.values) for axis in "ras"]
        return np.array([each @ line(len(each), self.voxel_mm) / each.sum() for each in masses])


def line(size: int, voxel_mm: float) -> Doubles:
    """The place of each voxel along an axis."""
    return (np.arange(size) - (size - 1) / 2) * voxel_mm


def places_of(grid: Grid) -> Floats:
    lines = (line(size, grid.voxel_mm).astype(np.float32) for size in grid.shape)
    return np.array(np.meshgrid(*lines, indexing="ij"))


def places_in(mask: Mask, voxel_mm: float) -> Floats:
    indices = np.array(mask.nonzero(), np.float32)
    return np.asarray((indices - (np.c_[list(mask.shape)] - 1) / 2) * voxel_mm, np.float32)


def moved(places: Floats, affine: Doubles) -> Floats:
    matrix = affine.astype(np.float32)
    result: Floats = matrix[:3, :3] @ places.reshape(3, -1) + matrix[:3, 3:]
    return result.reshape(places.shape)


def coarsened(volume: Volume, voxel_mm: float) -> Field:
    """The mean over each new voxel, which aliases little. The centre of the box is the origin."""
    sides = zip(volume.values.shape, volume.voxel_mm, strict=True)
    matrices = [_overlaps(size, mm, voxel_mm) for size, mm in sides]
    return Field(np.ascontiguousarray(_filtered(volume.values.T, matrices[::-1]).T), voxel_mm)


def blurred(values: Floats, sd: float, step: int = 1) -> Floats:
    """By a Gaussian of so many voxels, over the last three axes. `step` voxels become one."""
    return _filtered(values, [_gaussian(size, sd, step) for size in values.shape[-3:]])


def doubled(values: Floats) -> Floats:
    """With voxels half as wide, by linear interpolation."""
    return _filtered(values, [_doubling(size) for size in values.shape[-3:]])


def mirrored_mean(values: Floats) -> Floats:
    """Left and right made equal, in the last three axes."""
    return (values + values[..., ::-1, :, :]) / 2


def _filtered(values: Floats, matrices: Sequence[Floats]) -> Floats:
    """A matrix for each of the last three axes. On images this small, BLAS beats any loop."""
    first, second, third = matrices
    *others, planes, rows, columns = values.shape
    values = (first @ values.reshape(*others, planes, -1)).reshape(-1, rows, columns)
    values = (second @ values).reshape(-1, columns) @ third.T
    return values.reshape(*others, len(first), len(second), len(third))


def _overlaps(size: int, old_mm: float, new_mm: float) -> Floats:
    """The share of each new voxel that each old one fills."""
    new_size = round(min(size * old_mm, MAX_SIDE_MM) / new_mm) + 2 * round(MARGIN_MM / new_mm)
    distances = np.subtract.outer(line(new_size, new_mm), line(size, old_mm))
    overlaps = ((old_mm + new_mm) / 2 - np.abs(distances)).clip(0, min(old_mm, new_mm))
    return np.asarray(overlaps / new_mm, np.float32)


@lru_cache(256)
def _gaussian(size: int, sd: float, step: int) -> Floats:
    distances = np.subtract.outer(line(size // step, step), line(size, 1)) / sd
    weights = np.exp(-0.5 * distances**2) * (np.abs(distances) < 4)  # tiny numbers are slow
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


@lru_cache(16)
def _doubling(size: int) -> Floats:
    weights = (1 - np.abs(np.subtract.outer(line(2 * size, 0.5), line(size, 1)))).clip(min=0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


@kernel
def _at_places(values: Floats, per_mm: np.float32, places: Floats, found: Floats) -> None:
    for n in range(found.size):
        r, a, s = places[0, n] * per_mm, places[1, n] * per_mm, places[2, n] * per_mm
        found[n] = _interpolated(values, r, a, s)


@kernel
def _on_grid(values: Floats, steps: Floats, found: Floats) -> None:
    for i, j in np.ndindex(found.shape[:2]):
        r = steps[0, 0] * np.float32(i) + steps[0, 1] * np.float32(j) + steps[0, 3]
        a = steps[1, 0] * np.float32(i) + steps[1, 1] * np.float32(j) + steps[1, 3]
        s = steps[2, 0] * np.float32(i) + steps[2, 1] * np.float32(j) + steps[2, 3]
        for k in range(found.shape[2]):
            along = np.float32(k)
            found[i, j, k] = _interpolated(
                values, r + steps[0, 2] * along, a + steps[1, 2] * along, s + steps[2, 2] * along
            )


@inlined
def _interpolated(values: Floats, r: Any, a: Any, s: Any) -> Any:
    """At so many voxels from the centre."""
    planes, rows, columns = values.shape
    r += np.float32((planes - 1) / 2)
    a += np.float32((rows - 1) / 2)
    s += np.float32((columns - 1) / 2)
    if not (0 <= r < planes - 1 and 0 <= a < rows - 1 and 0 <= s < columns - 1):
        return np.float32(0)
    i, j, k = np.uint32(r), np.uint32(a), np.uint32(s)
    a, s = a - np.float32(j), s - np.float32(k)
    near, far = _in_plane(values, i, j, k, a, s), _in_plane(values, i + 1, j, k, a, s)
    return near + (r - np.float32(i)) * (far - near)


@inlined
def _in_plane(values: Floats, i: Any, j: Any, k: Any, a: Any, s: Any) -> Any:
    near = values[i, j, k] + s * (values[i, j, k + 1] - values[i, j, k])
    far = values[i, j + 1, k] + s * (values[i, j + 1, k + 1] - values[i, j + 1, k])
    return near + a * (far - near)
