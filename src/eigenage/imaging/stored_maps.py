"""Grey-matter maps in the study's store: cropped and compressed."""

from pathlib import Path

import numpy as np

from eigenage.compressed_arrays import read_compressed, write_compressed
from eigenage.imaging.volume import Volume


def write_map(path: Path, grey: Volume, scan_key: str) -> None:
    """The key tells `prune` whose it is."""
    percent = np.rint(grey.values * 100)
    # Both segmenters count in hundredths, which take a byte each.
    is_percent = np.abs(percent / 100 - grey.values).max() < 2e-6
    values = percent.astype(np.uint8) if is_percent else grey.values
    record = {
        "scan": scan_key,
        "corner": grey.corner,
        "full_shape": grey.full_shape,
        "voxel_mm": grey.voxel_mm,
    }
    write_compressed(path, {"values": values.T}, record)


def read_map(path: Path) -> Volume:
    arrays, record = read_compressed(path)
    stored = arrays["values"].T
    values = stored / np.float32(100 if stored.dtype == np.uint8 else 1)
    return Volume(
        values,
        tuple(record["corner"]),
        tuple(record["full_shape"]),
        tuple(record["voxel_mm"]),
    )
