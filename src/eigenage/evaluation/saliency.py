"""Pictures of what the members go by: their saliency in each view, or their weights."""

from collections.abc import Mapping, Sequence
from math import ceil

import numpy as np

from eigenage.gathering.cohort import Cohort
from eigenage.imaging.volume import Doubles
from eigenage.learning.plan import MemberPlan
from eigenage.learning.predictor import Predictor
from eigenage.privacy import is_enough

PEOPLE = 60
MAX_SIDE = 128
SLICES = (0.37, 0.5, 0.55)  # of the template's box: each passes through the ventricles


class Saliency:
    def __init__(self, cohort: Cohort, folds: int) -> None:
        self._cohort, self._people_a_fold = cohort, ceil(PEOPLE / folds)
        shapes = [cohort.grid.image_shape(axis) for axis in range(3)]
        self._sums = [np.zeros(shape) for shape in shapes]
        self._people = [np.zeros(shape) for shape in shapes]

    def add(self, member: Predictor, plan: MemberPlan) -> None:
        tested = self._cohort.rows(plan.split, "test")
        rows = list({self._cohort.entries[row].person: row for row in tested}.values())
        scans = self._cohort.features(rows[: self._people_a_fold], plan.channels)
        for axis, image in enumerate(member.sensitivity(scans)):
            self._sums[axis] += image
            if not plan.repeat:  # the fold's other members have the same test people
                pixels = scans.images[axis].read(np.arange(len(scans))[:, None])
                self._people[axis] += pixels.any(axis=(3, 4)).sum(axis=0)

    def pictures(self) -> list[list[list[int]]]:
        """From 0 to 255, on one scale. Pixels that too few people's brains cover are blank."""
        images = [_shrunk(s * is_enough(n)) for s, n in zip(self._sums, self._people, strict=True)]
        top = max(np.quantile(np.concatenate(images, axis=None), 0.995), 1e-30)
        return [(image / top * 255).clip(max=255).astype(int).tolist() for image in images]


def weight_pictures(members: Sequence[Mapping[str, Doubles]]) -> dict[str, list[list[list[int]]]]:
    """For each map, three slices of the members' mean weights, from -127 to 127 on one scale."""
    means = {name: np.mean([each[name] for each in members], axis=0) for name in members[0]}
    top = max((np.quantile(np.abs(mean), 0.999) for mean in means.values()), default=0) or 1

    def picture(volume: Doubles, axis: int) -> list[list[int]]:
        plane = volume.take(int(SLICES[axis] * volume.shape[axis]), axis)
        return list((127 * plane / top).clip(-127, 127).astype(int).tolist())

    return {name: [picture(mean, axis) for axis in range(3)] for name, mean in means.items()}


def _shrunk(image: Doubles) -> Doubles:
    """By an even factor, which also hides the chequering that strides of 2 give a gradient."""
    factor = 2 * ceil(max(image.shape) / MAX_SIDE / 2)
    rows, columns = (side // factor for side in image.shape)
    blocks = image[: rows * factor, : columns * factor].reshape(rows, factor, columns, factor)
    return np.asarray(blocks.mean(axis=(1, 3)))
