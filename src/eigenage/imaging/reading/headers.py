"""What an image's header says, checked before any voxel is read."""

from math import prod
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np
from nibabel.freesurfer.mghformat import MGHHeader

from eigenage.config.preprocessing import Repairs, Shape
from eigenage.errors import UnusableScanError
from eigenage.imaging.reading.orientation import ANALYZE, checked_affine, nifti_affine
from eigenage.imaging.volume import Doubles

HEADER_BYTES = nib.Nifti2Header.sizeof_hdr  # the longest of the three kinds
MGH_MAGIC, MGH_HAS_ORIENTATION = b"\0\0\0\1", slice(28, 30)
MAX_VOXELS, MAX_SIDE = 512**3, 2048


class Layout(NamedTuple):
    shape: Shape
    dtype: np.dtype[Any]
    offset: int
    slope: float
    intercept: float
    affine: Doubles
    repairs: Repairs


def read_layout(start: bytes, is_pair: bool = False) -> Layout:
    """From the first bytes of a NIfTI-1, NIfTI-2 or MGH file."""
    header: Any
    if start.startswith(MGH_MAGIC):
        header = MGHHeader(start[: MGHHeader.template_dtype.itemsize])
        offset = header.get_data_offset()
    else:
        header = _nifti_header(start, is_pair)
        # Some programs write an offset of 0, and mean the header's end.
        offset = max(header.get_data_offset(), 0 if is_pair else header.single_vox_offset)
    shape, dtype = tuple(map(int, header.get_data_shape())), header.get_data_dtype()
    _check_shape(shape)
    if dtype.kind not in "iuf":
        raise UnusableScanError(
            "not plain intensities: its voxels are colours or complex numbers. Give the magnitude"
        )
    repairs: Repairs = ()
    if isinstance(header, MGHHeader):
        affine = checked_affine(header.get_affine() if any(start[MGH_HAS_ORIENTATION]) else None)
    else:
        affine, repairs = nifti_affine(header)
    slope, intercept = header.get_slope_inter()
    return Layout(shape[:3], dtype, offset, slope or 1, intercept or 0, affine, repairs)


def _nifti_header(start: bytes, is_pair: bool) -> nib.Nifti1Header:
    for kind in (nib.Nifti1Header, nib.Nifti2Header):
        if kind.may_contain_header(start):
            header = kind(start[: kind.sizeof_hdr])
            if is_pair or header["magic"] == kind.single_magic:
                return header
    if is_pair and nib.AnalyzeHeader.may_contain_header(start):
        raise UnusableScanError(ANALYZE)
    raise UnusableScanError(
        "not a NIfTI or MGZ image: convert it to .nii, .nii.gz or .mgz. If it is half of a "
        ".hdr/.img pair, put the other half beside it"
    )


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
