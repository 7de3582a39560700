"""Numbers by which an odd scan can be told, and fingerprints by which a copy can be."""

from hashlib import sha256

import numpy as np

from eigenage.imaging.tissues.segmentation import Segmentation
from eigenage.imaging.volume import Floats, Volume
from eigenage.store.outcomes import Measures


def measures(found: Segmentation) -> Measures:
    grey = found.grey
    sizes = {f"{name}_ml": ml for name, ml in found.tissue_ml.items()} | {"gm_ml": grey.total_ml}
    sizes |= zip(("width_mm", "length_mm", "height_mm"), grey.spans_mm, strict=True)
    squares_ml = float(np.square(grey.values).sum(dtype=np.float64)) * grey.voxel_ml
    finer = {"voxel_mm": (1000 * grey.voxel_ml) ** (1 / 3), "slice_mm": max(grey.voxel_mm)}
    finer |= found.checked
    finer["sharpness"] = squares_ml / grey.total_ml  # 1 if no voxel were mixed
    return {
        name: round(value, 3 if name in finer else 1) for name, value in (sizes | finer).items()
    }


def fingerprints(scan: Volume, found: Segmentation) -> list[str]:
    """Two files share one when they hold the same scan, however each was saved."""
    marks = [_values_in_any_order(scan), _map_in_hundredths(found.grey)]
    if found.content != "gm":
        marks.append(_brighter_half(scan))
    return [sha256(mark).hexdigest()[:16] for mark in marks]


def _values_in_any_order(scan: Volume) -> bytes:
    """The same under any header, even a wrong one."""
    values: Floats = np.sort(scan.values.T[scan.values.T != 0])
    return values.tobytes()


def _map_in_hundredths(grey: Volume) -> bytes:
    """The same for a T1 and for the map that was made from it."""
    return np.rint(grey.values.T * 100).astype(np.uint8).tobytes()


def _brighter_half(scan: Volume) -> bytes:
    """The same in any units of intensity."""
    sample = np.sort(scan.values.ravel("F")[::31])
    middle = (
        np.searchsorted(sample, sample[0], "right") + len(sample) - 1
    ) // 2  # above background
    return np.packbits(sample[middle] < scan.values.T).tobytes()
