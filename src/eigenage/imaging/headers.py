"""What an image's header says, checked before any voxel is read."""

from math import prod
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np
from nibabel.freesurfer.mghformat import MGHHeader

from eigenage.errors import UnusableScanError
from eigenage.imaging.volume import Doubles
from eigenage.preprocessing import Shape

HEADER_BYTES = nib.Nifti2Header.sizeof_hdr  # the longest of the three kinds
MGH_MAGIC, MGH_HAS_ORIENTATION = b"\0\0\0\1", slice(28, 30)
MAX_VOXELS, MAX_SIDE = 512**3, 2048
MIN_VOXEL_MM, MAX_VOXEL_MM = 0.1, 20


class Layout(NamedTuple):
    shape: Shape
    dtype: np.dtype[Any]
    offset: int
    slope: float
    intercept: float
    affine: Doubles


def read_layout(start: bytes) -> Layout:
    """From the first bytes of a NIfTI-1, NIfTI-2 or MGH file."""
    header: Any
    if start.startswith(MGH_MAGIC):
        header = MGHHeader(start[: MGHHeader.template_dtype.itemsize])
        is_oriented, offset = any(start[MGH_HAS_ORIENTATION]), header.get_data_offset()
    else:
        header = _nifti_header(start)
        is_oriented = header["sform_code"] or header["qform_code"]
        # Some programs write an offset of 0, and mean the header's end.
        offset = max(header.get_data_offset(), header.single_vox_offset)
    shape, dtype = tuple(map(int, header.get_data_shape())), header.get_data_dtype()
    _check_shape(shape)
    if dtype.kind not in "iuf":
        raise UnusableScanError(
            "not plain intensities: its voxels are colours or complex numbers. Give the magnitude"
        )
    affine = header.get_best_affine().astype(np.float64)
    _check_affine(affine if is_oriented else np.zeros((4, 4)))
    slope, intercept = header.get_slope_inter()
    return Layout(shape[:3], dtype, offset, slope or 1, intercept or 0, affine)


def _nifti_header(start: bytes) -> nib.Nifti1Header:
    for kind in (nib.Nifti1Header, nib.Nifti2Header):
        if kind.may_contain_header(start):
            header = kind(start[: kind.sizeof_hdr])
            if header["magic"] == kind.single_magic:
                return header
    raise UnusableScanError("not a NIfTI or MGZ image: convert it to .nii, .nii.gz or .mgz")


def _check_shape(shape: Shape) -> None:
    size = " x ".join(map(str, shape))
    if len(shape) < 3 or min(shape[:3]) < 2 or prod(shape[3:]) != 1:
        raise UnusableScanError(
            f"not one 3D volume: its shape is {size}. Give one T1, not a time series or a slice"
        )
    if prod(shape) > MAX_VOXELS or max(shape) > MAX_SIDE:
        raise UnusableScanError(
            f"too large: {size} voxels, where the limit is as many as 512 x 512 x 512, and "
            f"{MAX_SIDE:,} a side. Resample it"
        )


def _check_affine(affine: Doubles) -> None:
    if not (np.isfinite(affine).all() and abs(np.linalg.det(affine)) > 1e-12):
        raise UnusableScanError(
            "no orientation: the header doesn't say which way the head lies. Convert the scan "
            "from DICOM again"
        )
    sizes = nib.affines.voxel_sizes(affine)
    if sizes.min() < MIN_VOXEL_MM or sizes.max() > MAX_VOXEL_MM:
        raise UnusableScanError(
            f"wrong voxel size: the header says {' x '.join(f'{mm:.3g}' for mm in sizes)}, where "
            f"{MIN_VOXEL_MM} to {MAX_VOXEL_MM} mm are needed. Correct it"
        )
