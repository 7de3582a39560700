"""Taking the brain out of a whole head, with deepbet (Fisch et al. 2024)."""

import warnings
from functools import cache
from typing import Any

import nibabel as nib
import numpy as np
lazy from deepbet import BrainExtraction  # it brings torch

from eigenage.errors import UnusableScanError
from eigenage.imaging.volume import Volume

MIN_BRAIN_ML, MAX_BRAIN_ML = 300, 2500


def stripped(head: Volume) -> Volume:
    image = nib.Nifti1Image(head.full(), np.diag([*head.voxel_mm, 1]))
    try:
        mask = np.asarray(_deepbet().run(image)[1].dataobj)[head.box] > 0
    except AssertionError, ValueError:  # how it says that it found nothing
        mask = np.zeros(head.values.shape, bool)
    if not MIN_BRAIN_ML <= (brain_ml := mask.sum() * head.voxel_ml) <= MAX_BRAIN_ML:
        raise UnusableScanError(
            f"no brain found: stripping the skull left {brain_ml:,.0f} ml. Check that it is a T1 "
            "of a head, with the right orientation and voxel size"
        )
    return head.with_values(head.values * mask)


@cache
def _deepbet() -> Any:
    with warnings.catch_warnings(action="ignore"):  # of TorchScript's coming retirement
        return BrainExtraction(no_gpu=True)


STRIPPERS = {1: stripped}  # by method
