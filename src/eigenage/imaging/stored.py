"""A scan's files in the study's store: its maps, its morphometry and its inspection."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eigenage.imaging.volume import Volume
from eigenage.store.compressed_arrays import read_compressed, write_compressed
from eigenage.store.files import read_arrays, write_arrays
from eigenage.store.outcomes import Outcome


def write_map(path: Path, volume: Volume, scan_key: str) -> None:
    """The key tells `prune` whose it is."""
    percent = np.rint(volume.values * 100)
    # Both segmenters count in hundredths, which take a byte each.
    is_percent = np.abs(percent / 100 - volume.values).max() < 2e-6
    values = percent.astype(np.uint8) if is_percent else volume.values
    record = {
        "scan": scan_key,
        "corner": volume.corner,
        "full_shape": volume.full_shape,
        "voxel_mm": volume.voxel_mm,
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


def write_morphometry(path: Path, features: NDArray[np.float16]) -> None:
    write_arrays(path, {"features": features}, {})


def read_morphometry(path: Path) -> NDArray[np.float16]:
    return read_arrays(path)[0]["features"]


def write_inspection(path: Path, outcome: Outcome, picture: bytes) -> None:
    write_arrays(path, {"picture": np.frombuffer(picture, np.uint8)}, outcome)


def read_picture(path: Path) -> bytes:
    return read_arrays(path, "picture")[0]["picture"].tobytes()
