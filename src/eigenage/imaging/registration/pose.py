"""How a brain lies, going by the affine fit of its grey matter to the template."""

from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from eigenage.config.preprocessing import Grid
from eigenage.errors import UnusableScanError
from eigenage.imaging.registration.affine import Fit, at_centre_of_mass
from eigenage.imaging.registration.fields import Field, blurred, coarsened, places_in
from eigenage.imaging.registration.template import AFFINE_BLUR_MM, COARSE, Template
from eigenage.imaging.volume import Doubles, Volume

# Correlations with the template. docs/accuracy.md gives the values that real scans have.
SURELY_RIGHT, TRUSTED, CLEARLY_BETTER = 0.8, 0.6, 0.1
STEPS_TO_TRY = 8
MAX_VOXEL_MM_TO_TRY = 8  # coarser voxels can't show which way is up
SIDES = (("right", "left"), ("front", "back"), ("top", "bottom"))
# The 24 ways to turn a cube, with no turn first. The template's halves are equal, so these also
# stand for their mirror images.
QUARTER_TURNS = [
    turn
    for axes, signs in product(permutations(range(3)), product((1, -1), repeat=3))
    if np.linalg.det(turn := np.eye(3)[list(axes)] * signs) > 0
]


class Pose(NamedTuple):
    grey: Field  # at the template's coarse voxel size
    fit: Fit

    @property
    def is_trusted(self) -> bool:
        return self.fit.correlation >= TRUSTED

    @property
    def tilt_degrees(self) -> float:
        cosine = (np.trace(self.fit.rotation) - 1) / 2
        return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))


def find_pose(grey: Volume, template: Template) -> Pose:
    """Raises if the brain clearly lies another way than its header says."""
    field = coarsened(grey, COARSE.voxel_mm)
    image = field._replace(values=blurred(field.values, AFFINE_BLUR_MM / COARSE.voxel_mm))
    if not image.values.any():  # it lies beyond any brain's reach
        return Pose(field, Fit(0, np.eye(4)))
    fit = template.grey_target.fit(image, at_centre_of_mass(image))
    is_doubtful = fit.correlation < SURELY_RIGHT or _nearest_quarter_turn(fit)
    if is_doubtful and max(grey.voxel_mm) <= MAX_VOXEL_MM_TO_TRY:
        fit = _in_the_best_orientation(image, fit, template)
    return Pose(field, fit)


def turned_upright(volume: Volume, frame: Volume, pose: Pose, voxel_mm: float) -> Volume:
    """With new voxels, and its size kept. `frame` is the map that the pose was found from.

    The new field of view holds just that map, and is the same for all of a scan's maps.
    """
    rotation, (coarse, coarse_mm) = pose.fit.rotation, pose.grey
    reached = rotation.T @ places_in(coarse > 0, coarse_mm)
    spans = np.ptp(reached, axis=1) + 2 * (coarse_mm + max(volume.voxel_mm))
    shape = tuple(int(span / voxel_mm) + 1 for span in spans)
    middle = rotation @ (reached.min(axis=1) + reached.max(axis=1)) / 2
    middle += _centre_mm(frame) - _centre_mm(volume)
    to_voxels = np.column_stack([rotation[:, ::-1], middle]) / np.c_[list(volume.voxel_mm)]
    # With the axes backwards, since R varies fastest in a volume.
    field = Field(np.pad(volume.values.T, 1), voxel_mm=1)
    turned = field.through(to_voxels[::-1], Grid(shape[::-1], voxel_mm)).T
    return Volume(turned, (0, 0, 0), shape, (voxel_mm,) * 3)


def _centre_mm(volume: Volume) -> Doubles:
    return np.asarray((np.divide(volume.values.shape, 2) + volume.corner) * volume.voxel_mm)


def _in_the_best_orientation(image: Field, as_given: Fit, template: Template) -> Fit:
    tried = (
        template.quick_grey_target.fit(image, at_centre_of_mass(image, turn), STEPS_TO_TRY)
        for turn in QUARTER_TURNS
    )
    best = template.grey_target.fit(image, max(tried, key=lambda fit: fit.correlation).affine)
    best = max(as_given, best, key=lambda fit: fit.correlation)
    if not (turn := _nearest_quarter_turn(best)):
        return best
    upright = 0 if _nearest_quarter_turn(as_given) else as_given.correlation
    if best.correlation > max(upright, TRUSTED) + CLEARLY_BETTER:
        raise _wrong_orientation(QUARTER_TURNS[turn])
    return as_given


def _nearest_quarter_turn(fit: Fit) -> int:
    return int(np.tensordot(QUARTER_TURNS, fit.rotation).argmax())


def _wrong_orientation(turn: Doubles) -> UnusableScanError:
    def side(direction: Doubles) -> str:
        axis = int(np.abs(direction).argmax())
        return SIDES[axis][int(direction[axis] < 0)]

    return UnusableScanError(
        f"wrong orientation: the front of the brain lies towards the header's {side(turn[:, 1])}, "
        f"and its top towards the header's {side(turn[:, 2])}. Convert the scan from DICOM again, "
        "or correct its header"
    )
