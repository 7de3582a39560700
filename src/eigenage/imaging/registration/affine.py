"""Twelve affine parameters, by inverse-compositional Gauss-Newton."""

from typing import NamedTuple

import numpy as np

from eigenage.imaging.checks.samples import Mask
from eigenage.imaging.registration.fields import Field, moved, places_in
from eigenage.imaging.volume import Doubles, Floats

MAX_STEPS = 30
SETTLED_MM = 0.1
REACH_MM = 70  # from the centre of a brain to its cortex
MAX_STEP_MM = 10


class Fit(NamedTuple):
    correlation: float
    affine: Doubles  # from places in the target to places in the image

    @property
    def rotation(self) -> Doubles:
        """The nearest one."""
        left, _, right = np.linalg.svd(self.affine[:3, :3])
        return np.asarray(left @ right)

    @property
    def size(self) -> float:
        """The image's volume over the target's."""
        return float(np.linalg.det(self.affine))


class AffineTarget:
    """The target never moves, so its derivatives are solved once, and a step is one sampling."""

    def __init__(self, target: Field, mask: Mask) -> None:
        self._places = places_in(mask, target.voxel_mm)
        self._values = _standardised(target.values[mask])
        slopes = np.array(np.gradient(target.values, target.voxel_mm))[:, mask]
        terms = np.vstack([self._places / REACH_MM, np.ones_like(self._values)])
        by_parameter = (slopes[:, None] * terms).reshape(12, -1) / target.values[mask].std()
        # The other terms take up any brightness and offset, and their slopes across the brain.
        design = np.vstack([by_parameter, self._values * terms, terms], dtype=np.float64)
        self._solution = np.linalg.solve(design @ design.T, design)[:12].astype(np.float32)

    def fit(self, image: Field, affine: Doubles, steps: int = MAX_STEPS) -> Fit:
        """Starting from this affine."""
        for _ in range(steps):
            step = (self._solution @ self._seen(image, affine)).reshape(3, 4)
            if (largest := np.abs(step).max()) < SETTLED_MM:
                break
            change = np.eye(4)
            change[:3] += step * min(1, MAX_STEP_MM / largest) / [*[REACH_MM] * 3, 1]
            affine = affine @ np.linalg.inv(change)
        return Fit(float(self._seen(image, affine) @ self._values) / len(self._values), affine)

    def _seen(self, image: Field, affine: Doubles) -> Floats:
        return _standardised(image.at(moved(self._places, affine)))


def at_centre_of_mass(image: Field, rotation: Doubles | None = None) -> Doubles:
    """An affine to start from."""
    affine = np.eye(4)
    affine[:3, :3] = np.eye(3) if rotation is None else rotation
    affine[:3, 3] = image.centre_of_mass
    return affine


def _standardised(values: Floats) -> Floats:
    centred = values - values.mean()
    return np.asarray(centred / (np.sqrt(centred @ centred / len(values)) + 1e-12))
