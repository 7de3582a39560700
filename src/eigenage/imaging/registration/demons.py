"""A smooth displacement that takes a target's places to an image's, by Thirion's demons."""

import numpy as np

from eigenage.imaging.kernels import kernel
from eigenage.imaging.registration.fields import Field, blurred, places_of
from eigenage.imaging.volume import Floats

STEPS = 25
STEP_BLUR_MM, FIELD_BLUR_MM = 4, 3.2
MAX_STEP_MM = 4
NOISE = 0.02  # of the brain's median intensity. A smaller difference moves little


def displacement(image: Field, target: Field) -> Floats:
    """Along R, A and S in mm, for each of the target's voxels."""
    mm, places = target.voxel_mm, places_of(target.grid)
    field, forces = np.zeros_like(places), np.zeros_like(places)
    for _ in range(STEPS):
        _forces(image.at(places + field), target.values, np.float32(mm), forces)
        field = blurred(field + blurred(forces, STEP_BLUR_MM / mm), FIELD_BLUR_MM / mm)
    return field


def log_volume_change(field: Floats, voxel_mm: float) -> Floats:
    """The logarithm of the Jacobian determinant of a displacement."""
    jacobian = np.array(np.gradient(field, voxel_mm, axis=(1, 2, 3)))
    jacobian[range(3), range(3)] += 1
    determinant = (jacobian[0] * np.cross(jacobian[1], jacobian[2], axis=0)).sum(axis=0)
    return np.asarray(np.log(determinant.clip(min=0.1)))


@kernel
def _forces(seen: Floats, target: Floats, mm: np.float32, forces: Floats) -> None:
    """Each voxel's own Gauss-Newton step along the two images' mean slope, limited in length."""
    both, per_mm = seen + target, np.float32(0.25) / mm
    damping, noise = np.float32(1 / (2 * MAX_STEP_MM) ** 2), np.float32(NOISE)
    planes, rows, columns = seen.shape
    for i in range(1, planes - 1):
        for j in range(1, rows - 1):
            for k in range(1, columns - 1):
                r = (both[i + 1, j, k] - both[i - 1, j, k]) * per_mm
                a = (both[i, j + 1, k] - both[i, j - 1, k]) * per_mm
                s = (both[i, j, k + 1] - both[i, j, k - 1]) * per_mm
                error = target[i, j, k] - seen[i, j, k]
                doubt = damping * (error * error + noise * noise)
                gain = error / (r * r + a * a + s * s + doubt)
                forces[0, i, j, k] = gain * r
                forces[1, i, j, k] = gain * a
                forces[2, i, j, k] = gain * s
