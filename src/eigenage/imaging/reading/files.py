"""Reading NIfTI and MGZ images, and writing NIfTI."""

from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path

import nibabel as nib
import numpy as np
from isal import igzip
from nibabel import orientations

from eigenage.cohort.source import halves_of
from eigenage.config.preprocessing import Repairs
from eigenage.errors import UnusableScanError
from eigenage.imaging.reading.headers import HEADER_BYTES, read_layout
from eigenage.imaging.reading.inflating import inflating, skip
from eigenage.imaging.reading.voxels import read_box, unwrapped
from eigenage.imaging.volume import Doubles, Volume
from eigenage.store.files import replacing

RAS = orientations.axcodes2ornt("RAS")


@dataclass(frozen=True)
class Image:
    """A volume, and the affine of the file that it came from."""

    volume: Volume
    affine: Doubles
    repairs: Repairs = ()


def decode_image(content: bytes) -> Image:
    """Decode what `Source.read` gives. Voxels that aren't finite become 0."""
    try:
        stored = _decode(content)
    except UnusableScanError, MemoryError:
        raise
    except Exception as error:  # the bytes are in memory, so any fault is the file's own
        detail = " ".join(str(error).split())
        raise UnusableScanError(f"damaged image: {detail}. Copy it again") from error
    return replace(stored, volume=_in_ras_order(stored.volume, stored.affine))


def write_image(path: Path, image: Image) -> None:
    """Write float32 voxels in the axis order of the image's affine, gzipped if the name says so."""
    to_file_order = orientations.ornt_transform(RAS, orientations.io_orientation(image.affine))
    values = orientations.apply_orientation(image.volume.full(), to_file_order)
    nifti = nib.Nifti1Image(values, image.affine)
    nifti.header.set_xyzt_units("mm")
    content = nifti.to_bytes()
    with replacing(path) as partial:
        partial.write_bytes(igzip.compress(content, mtime=0) if path.suffix == ".gz" else content)


def _decode(content: bytes) -> Image:
    """With the volume's axes still in the file's order."""
    halves = halves_of(content)
    header, voxels = halves or (content, content)
    with inflating(header) as file:
        layout = read_layout(file.read(HEADER_BYTES), is_pair=bool(halves))
    with inflating(voxels) as file:
        skip(file, layout.offset)
        values, corner = read_box(file, layout)
        skip(file, 2**20)  # gzip verifies its checksum only on reaching the end
    repairs = layout.repairs
    if (mended := unwrapped(values, layout)) is not None:
        values, repairs = mended, (*repairs, "unwrapped")
    voxel_mm = tuple(nib.affines.voxel_sizes(layout.affine).tolist())
    return Image(Volume(values, corner, layout.shape, voxel_mm), layout.affine, repairs)


def _in_ras_order(stored: Volume, affine: Doubles) -> Volume:
    orientation = orientations.io_orientation(affine)
    far_corner = np.subtract(stored.full_shape, stored.corner) - stored.values.shape
    corner = np.where(orientation[:, 1] > 0, stored.corner, far_corner).tolist()
    in_order = itemgetter(*np.argsort(orientation[:, 0]))
    values = orientations.apply_orientation(stored.values, orientation)
    turned = Volume(values, *map(in_order, (corner, stored.full_shape, stored.voxel_mm)))
    return turned.with_values(values)
