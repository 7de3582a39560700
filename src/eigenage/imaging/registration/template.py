"""The template: an average brain with equal halves. shipped/README.md has its credits."""

from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eigenage.config.preprocessing import SHIPPED, Grid
from eigenage.imaging.checks.samples import Mask
from eigenage.imaging.registration.affine import AffineTarget
from eigenage.imaging.registration.fields import Field, blurred
from eigenage.imaging.volume import Floats

TEMPLATES = {1: SHIPPED / "template-1.npz"}  # by method
FINE, COARSE = Grid((84, 100, 84), 2), Grid((42, 50, 42), 4)
ANTIALIAS_MM = 1.4  # the blur on the way from the fine grid to the coarse one
AFFINE_BLUR_MM = 4
BACKGROUND = 0.04  # of the brain's median intensity
MIN_INNER_SHARE = 0.3  # of a coarse voxel, for it to give features


@dataclass(frozen=True)
class Template:
    # On the fine grid.
    t1: Floats  # the brain's median is about 1
    inner: Mask  # so deep that every skull stripper keeps it
    quantiles: Floats  # of a usual scan's intensities there
    # On the coarse grid, and of brains that had only an affine fit.
    grey: Floats
    regions: NDArray[np.uint8]  # from 1: the less and the more grey half of each of four depths
    signature_covariance: Floats  # of those regions' grey matter, among one scanner's people
    # For each feature of morphometry.
    feature_means: Floats
    feature_scales: Floats
    scanner_directions: Floats  # a row for each way in which a scanner changes the features

    @cached_property
    def coarse_t1(self) -> Field:
        return Field(self.t1, FINE.voxel_mm).halved(ANTIALIAS_MM)

    @cached_property
    def inner_share(self) -> Floats:
        """Of each coarse voxel."""
        return Field(self.inner.astype(np.float32), FINE.voxel_mm).halved(ANTIALIAS_MM).values

    @cached_property
    def feature_voxels(self) -> Mask:
        """Of the coarse grid's left half."""
        return self.inner_share[: COARSE.shape[0] // 2] > MIN_INNER_SHARE

    @cached_property
    def t1_target(self) -> AffineTarget:
        return AffineTarget(Field(self.t1, FINE.voxel_mm).halved(AFFINE_BLUR_MM), self._lattice(2))

    @cached_property
    def grey_target(self) -> AffineTarget:
        return AffineTarget(Field(self.grey, COARSE.voxel_mm), self._lattice(2))

    @cached_property
    def quick_grey_target(self) -> AffineTarget:
        return AffineTarget(Field(self.grey, COARSE.voxel_mm), self._lattice(9))

    def _lattice(self, nth: int) -> Mask:
        """Every nth coarse voxel in and just round the brain."""
        r, a, s = np.indices(COARSE.shape, sparse=True)
        is_near = blurred(self.coarse_t1.values, 1) > BACKGROUND
        return np.asarray(is_near & ((r + 3 * a + 5 * s) % nth == 0))


@cache
def shipped_template(method: int) -> Template:
    with np.load(TEMPLATES[method]) as stored:
        arrays = {name: stored[name] for name in stored}
    return Template(
        **{n: a.astype(np.float32) if a.dtype.kind == "f" else a for n, a in arrays.items()}
    )


def write_template(path: Path, template: Template) -> None:
    arrays = {field.name: getattr(template, field.name) for field in fields(template)}
    small = {n: a.astype(np.float16) if a.dtype.kind == "f" else a for n, a in arrays.items()}
    np.savez_compressed(path, allow_pickle=False, **small)
