"""Registering a T1 to the template. docs/method.md numbers these steps."""

from typing import NamedTuple

import numpy as np

from eigenage.imaging.checks.samples import Mask, some
from eigenage.imaging.registration.demons import displacement
from eigenage.imaging.registration.fields import Field, blurred, doubled, moved, places_in
from eigenage.imaging.registration.template import (
    AFFINE_BLUR_MM,
    ANTIALIAS_MM,
    COARSE,
    FINE,
    Template,
)
from eigenage.imaging.volume import Doubles, Floats

QUANTILES = np.linspace(0, 1, 33)[1:-1]
QUANTILE_SAMPLES = 30_000
BIAS_BLUR_MM = 20
DARKER_THAN_TISSUE = 0.8  # of what the template has there, as in a wide ventricle or a lesion
BIAS_MARGIN = 6  # coarse voxels
BACKDROP_BLUR_MM, BACKDROP_SHARE = 16, 0.6


class Warp(NamedTuple):
    even: Field  # the T1 in its own space, with no bias field
    matched: Field  # and with the template's histogram too
    affine: Doubles
    displacement: Floats  # on the coarse grid, before the affine

    def places(self, mask: Mask) -> Floats:
        """Where these voxels of the fine grid lie in the T1."""
        shifts = doubled(self.displacement).reshape(3, -1).compress(mask.ravel(), axis=1)
        return moved(places_in(mask, FINE.voxel_mm) + shifts, self.affine)


def register(t1: Field, start: Doubles, template: Template) -> Warp:
    """For a stripped T1 with the fine grid's voxels, and an affine that nearly fits it."""
    affine = template.t1_target.fit(t1.halved(AFFINE_BLUR_MM), start).affine
    brain = t1.values > 0
    places = moved(places_in(brain, t1.voxel_mm), np.linalg.inv(affine))
    intensities = t1.values[brain] / _bias(t1, affine, places, template)
    is_inner = Field(template.inner_share, COARSE.voxel_mm).at(places) > 0.5

    even, matched = (t1._replace(values=np.zeros_like(t1.values)) for _ in range(2))
    even.values[brain] = intensities
    matched.values[brain] = _matched(intensities, intensities[is_inner], template.quantiles)
    seen = Field(matched.through(affine, FINE), FINE.voxel_mm).halved(ANTIALIAS_MM)
    field = displacement(_without_backdrop(seen), _without_backdrop(template.coarse_t1))
    return Warp(even, matched, affine, field)


def _bias(t1: Field, affine: Doubles, places: Floats, template: Template) -> Floats:
    """Step 3: the smooth ratio of the T1 to the template, going mostly by white matter."""
    seen, usual = t1.halved(ANTIALIAS_MM).through(affine, COARSE), template.coarse_t1.values
    weights = all_tissue = template.inner_share * usual**4
    for _ in range(2):
        sums = blurred(np.array([seen, usual]) * weights, BIAS_BLUR_MM / COARSE.voxel_mm)
        ratio = (sums[0] + 1e-6 * sums[0].mean()) / (sums[1] + 1e-6 * sums[1].mean())
        weights = all_tissue * (seen >= DARKER_THAN_TISSUE * ratio * usual)
    bias = Field(np.pad(ratio, BIAS_MARGIN, "edge"), COARSE.voxel_mm).at(places)
    return np.where(bias > 0, bias, np.float32(ratio.mean() or 1))


def _matched(intensities: Floats, inner: Floats, usual: Floats) -> Doubles:
    """Step 4: intensities whose quantiles in the inner mask are the usual ones."""
    own = np.quantile(some(inner if inner.size else intensities, QUANTILE_SAMPLES), QUANTILES)
    return np.asarray(np.interp(intensities, [0, *own, 2 * own[-1]], [0, *usual, 1.5 * usual[-1]]))


def _without_backdrop(image: Field) -> Field:
    """Step 5 then follows edges more than any unevenness that is left."""
    backdrop = blurred(image.values, BACKDROP_BLUR_MM / image.voxel_mm)
    return image._replace(values=image.values - np.float32(BACKDROP_SHARE) * backdrop)
