"""What a posed grey-matter map tells of its scanner, of its space, and of whose brain it is."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import int64
from numba.extending import intrinsic
from numpy.typing import NDArray

from eigenage.imaging.kernels import kernel
from eigenage.imaging.registration.fields import blurred
from eigenage.imaging.registration.pose import Pose
from eigenage.imaging.registration.template import COARSE, Template
from eigenage.imaging.volume import Floats, Volume

FOLD_BITS = 1024
FOLD_BLURS = (0.6, 1.4)  # in coarse voxels; the folds lie between these two scales
FOLD_REGIONS = (4, 6, 8)  # the greyer halves, under the rim that a skull stripper decides
MAX_VOXEL_MM_FOR_FOLDS = 4
SAME_FOLDS = 0.7  # the share of bits that agree. docs/accuracy.md gives real scans' values
OVER_USUAL_FOLDS, MIN_SCANS_FOR_USUAL_FOLDS = 0.16, 6
# The fields of view of MNI space in FSL, SPM (two), CAT12, and ICBM 2009a and 2009c.
TEMPLATE_BOXES_MM = [
    *((182, 218, 182), (157, 189, 157), (170, 206, 170), (197, 233, 189), (193, 229, 193))
]
SAME_BOX_MM = 2.5


def signature(pose: Pose, template: Template) -> list[float]:
    """The mean grey fraction in each of the template's regions. A scanner's contrast moves it."""
    regions = template.regions.ravel()
    means = np.bincount(regions, _aligned(pose).ravel()) / np.bincount(regions)
    return list(map(float, means[1:].round(3)))


def has_a_templates_box(volume: Volume) -> bool:
    box = np.multiply(volume.full_shape, volume.voxel_mm)
    return bool((np.abs(TEMPLATE_BOXES_MM - box) < SAME_BOX_MM).all(axis=1).any())


def folds(grey: Volume, pose: Pose, template: Template) -> str | None:
    """A fingerprint that outlasts resampling: at each of some places, which side is greyer.

    Age and scanners change both sides alike, so only a person's own folds decide the bits.
    """
    if max(grey.voxel_mm) > MAX_VOXEL_MM_FOR_FOLDS or not pose.is_trusted:
        return None
    aligned = _aligned(pose)
    finer, wider = (blurred(aligned - aligned[::-1], sd) for sd in FOLD_BLURS)
    off_the_midline = COARSE.shape[0] // 2 - 2
    candidates = np.flatnonzero(np.isin(template.regions[:off_the_midline], FOLD_REGIONS))
    chosen = candidates[np.linspace(0, len(candidates) - 1, FOLD_BITS).astype(int)]
    return b64encode(np.packbits((finer > wider).ravel()[chosen]).tobytes()).decode()


def same_brains(prints: Sequence[str], people: Sequence[str]) -> dict[int, int]:
    """For each fingerprint that another person has too, the position of one such other."""
    words = np.frombuffer(b"".join(map(b64decode, prints)), np.uint64).reshape(-1, FOLD_BITS // 64)
    others = np.full(len(words), -1)
    _find_matches(words, np.unique(people, return_inverse=True)[1], _limit(words), others)
    return {n: other for n, other in enumerate(others.tolist()) if other >= 0}


def _limit(words: NDArray[np.uint64]) -> float:
    """Brains that were warped to one template all share its folds, so they must agree more."""
    if len(words) < MIN_SCANS_FOR_USUAL_FOLDS:
        return SAME_FOLDS
    usual = 1 - np.median(np.bitwise_count(words[1:] ^ words[:-1]).sum(axis=1)) / FOLD_BITS
    return max(SAME_FOLDS, float(usual) + OVER_USUAL_FOLDS)


def _aligned(pose: Pose) -> Floats:
    return pose.grey.through(pose.fit.affine, COARSE)


@kernel
def _find_matches(
    words: NDArray[np.uint64], people: NDArray[np.intp], limit: float, others: NDArray[np.intp]
) -> None:
    """All pairs: 30,000 scans take seconds. In a mirrored copy, each bit is the opposite."""
    for one in range(len(words)):
        for other in range(one):
            differing = 0
            for word in range(FOLD_BITS // 64):
                differing += _bits_set(words[one, word] ^ words[other, word])  # type: ignore[call-arg]
            is_alike = max(differing, FOLD_BITS - differing) > limit * FOLD_BITS
            if is_alike and people[one] != people[other]:
                others[one], others[other] = other, one


@intrinsic
def _bits_set(_: Any, word: Any) -> Any:
    """The CPU has one instruction for it, which numba doesn't offer."""
    return int64(word), lambda _, builder, __, arguments: builder.ctpop(arguments[0])
