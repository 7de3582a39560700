"""Reading and writing NIfTI images."""

import io
from dataclasses import dataclass
from math import prod
from operator import itemgetter
from pathlib import Path
from typing import cast

import nibabel as nib
import numpy as np
from isal import igzip
from nibabel import orientations
from nibabel.arrayproxy import ArrayProxy

from eigenage.errors import UnusableScanError
from eigenage.imaging.volume import Doubles, Volume
from eigenage.imaging.voxels import read_box
from eigenage.storage import replacing

MAX_VOXELS = 512**3
RAS = orientations.axcodes2ornt("RAS")
GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class Image:
    """A volume, and the affine of the file that it came from."""

    volume: Volume
    affine: Doubles


def decode_image(content: bytes) -> Image:
    """Decode a NIfTI file's bytes. Voxels that aren't finite become 0."""
    try:
        stored, affine = _decode_nifti(content)
    except (UnusableScanError, MemoryError):
        raise
    except Exception as error:  # the bytes are in memory, so any fault is the file's own
        detail = " ".join(str(error).split())
        raise UnusableScanError(f"damaged image: {detail}") from error
    return Image(_in_ras_order(stored, affine), affine)


def write_image(path: Path, image: Image) -> None:
    """Write float32 voxels in the axis order of the image's affine, gzipped if the name says so."""
    to_file_order = orientations.ornt_transform(RAS, orientations.io_orientation(image.affine))
    values = orientations.apply_orientation(image.volume.full(), to_file_order)
    nifti = nib.Nifti1Image(values, image.affine)
    nifti.header.set_xyzt_units("mm")
    content = nifti.to_bytes()
    with replacing(path) as partial:
        partial.write_bytes(igzip.compress(content, mtime=0) if path.suffix == ".gz" else content)


def _decode_nifti(content: bytes) -> tuple[Volume, Doubles]:
    """The volume, with its axes still in the file's order, and its affine."""
    stream = io.BytesIO(content)
    with igzip.open(stream) if content.startswith(GZIP_MAGIC) else stream as file:
        start = file.read(nib.Nifti2Header.sizeof_hdr)
        kinds = (nib.Nifti1Image, nib.Nifti2Image)
        kind = next((kind for kind in kinds if kind.header_class.may_contain_header(start)), None)
        if kind is None:
            raise UnusableScanError("not a NIfTI image: it must be a .nii or .nii.gz file")
        nifti = kind.from_stream(file)
        _check_header(nifti)
        layout = cast(ArrayProxy, nifti.dataobj)
        # Some programs write an offset of 0, and mean the header's end.
        file.seek(max(layout.offset, kind.header_class.single_vox_offset))
        values, corner = read_box(file, layout)
        file.read(2**20)  # gzip verifies its checksum only on reaching the end
    voxel_mm = tuple(nib.affines.voxel_sizes(nifti.affine).tolist())
    return Volume(values, corner, nifti.shape[:3], voxel_mm), nifti.affine


def _in_ras_order(stored: Volume, affine: Doubles) -> Volume:
    orientation = orientations.io_orientation(affine)
    far_corner = np.subtract(stored.full_shape, stored.corner) - stored.values.shape
    corner = np.where(orientation[:, 1] > 0, stored.corner, far_corner).tolist()
    in_order = itemgetter(*np.argsort(orientation[:, 0]))
    values = orientations.apply_orientation(stored.values, orientation)
    turned = Volume(values, *map(in_order, (corner, stored.full_shape, stored.voxel_mm)))
    return turned.with_values(values)


def _check_header(nifti: nib.Nifti1Image) -> None:
    shape = nifti.shape
    size = " x ".join(map(str, shape))
    if len(shape) < 3 or min(shape[:3]) < 2 or prod(shape[3:]) != 1:
        raise UnusableScanError(f"not one 3D volume: its shape is {size}")
    if prod(shape) > MAX_VOXELS:
        raise UnusableScanError(f"too large: {size} voxels, where the limit is 512 x 512 x 512")
    if nifti.get_data_dtype().kind not in "iuf":
        raise UnusableScanError("not plain intensities: its voxels are colours or complex numbers")
    is_coded = nifti.header["sform_code"] or nifti.header["qform_code"]
    if not (
        is_coded and abs(np.linalg.det(nifti.affine)) > 1e-12 and np.isfinite(nifti.affine).all()
    ):
        raise UnusableScanError("no orientation: the header has no usable sform or qform")
