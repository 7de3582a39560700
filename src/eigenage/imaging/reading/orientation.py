"""Which way the head lies and how large a voxel is. A NIfTI header can say each of them twice."""

import nibabel as nib
import numpy as np
from nibabel.affines import voxel_sizes
from nibabel.spatialimages import HeaderDataError

from eigenage.config.preprocessing import Repairs
from eigenage.errors import UnusableScanError
from eigenage.imaging.volume import Doubles

MIN_VOXEL_MM, MAX_VOXEL_MM = 0.1, 20
MIN_COSINE = 0.5**0.5  # past 45 degrees, an axis is nearer to another direction
SAME_SIZE, MAX_REGISTRATION_SCALE = 1.005, 1.5
TEMPLATE_CODE = 3  # 1 is the scanner's space, 2 another scan's, and the rest are templates'
ANALYZE = (
    "no orientation: the Analyze format doesn't say which way the head lies. Convert the scan "
    "from DICOM to NIfTI"
)
MEND_A_FORM = "Set the code of the wrong one to 0, or convert the scan from DICOM again"


def nifti_affine(header: nib.Nifti1Header) -> tuple[Doubles, Repairs]:
    """The sform, unless it has none or a registration has scaled it."""
    sform, qform = header.get_sform(coded=True)[0], _qform(header)
    if not _is_sound(qform):
        return checked_affine(sform), ()
    if not _is_sound(sform):
        return checked_affine(qform), ()
    assert qform is not None
    sizes = voxel_sizes(qform), voxel_sizes(sform)
    if ((qform * sform)[:3, :3].sum(axis=0) < MIN_COSINE * sizes[0] * sizes[1]).any():
        axes = ("".join(nib.aff2axcodes(form)) for form in (qform, sform))
        raise _conflict("axes", *axes)
    scale = max((sizes[0] / sizes[1]).max(), (sizes[1] / sizes[0]).max())
    q_code, s_code = (min(header[code], TEMPLATE_CODE) for code in ("qform_code", "sform_code"))
    if scale < SAME_SIZE or s_code < q_code:
        return checked_affine(sform), ()
    if q_code < s_code and scale < MAX_REGISTRATION_SCALE:
        return checked_affine(qform), ("qform",)
    raise _conflict("voxel size", *map(_written, sizes))


def checked_affine(affine: Doubles | None) -> Doubles:
    if affine is None or not _is_sound(affine):
        raise UnusableScanError(
            "no orientation: the header doesn't say which way the head lies. Convert the scan "
            "from DICOM again"
        )
    affine = affine.astype(np.float64)
    sizes = voxel_sizes(affine)
    if sizes.min() < MIN_VOXEL_MM or sizes.max() > MAX_VOXEL_MM:
        raise UnusableScanError(
            f"wrong voxel size: the header says {_written(sizes)}, where {MIN_VOXEL_MM} to "
            f"{MAX_VOXEL_MM} mm are needed. Correct it"
        )
    return affine


def _qform(header: nib.Nifti1Header) -> Doubles | None:
    try:
        qform: Doubles | None = header.get_qform(coded=True)[0]
    except ValueError, HeaderDataError:  # its numbers are no rotation
        return None
    return qform


def _is_sound(affine: Doubles | None) -> bool:
    if affine is None:
        return False
    return bool(np.isfinite(affine).all() and abs(np.linalg.det(affine)) > 1e-12)


def _conflict(subject: str, by_qform: str, by_sform: str) -> UnusableScanError:
    return UnusableScanError(
        f"conflicting header: its qform gives the {subject} as {by_qform}, and its sform as "
        f"{by_sform}. {MEND_A_FORM}"
    )


def _written(sizes: Doubles) -> str:
    return " x ".join(f"{mm:.3g}" for mm in sizes)
