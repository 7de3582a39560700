"""Marks that two files share when they hold one scan, however each was saved."""

from hashlib import sha256

import numpy as np

from eigenage.imaging.grey_matter import Segmentation
from eigenage.imaging.volume import Volume


def fingerprints(scan: Volume, found: Segmentation) -> list[str]:
    marks = [_values_in_any_order(scan), _map_in_hundredths(found.grey)]
    if found.content != "gm":
        marks.append(_brighter_half(scan))
    return [sha256(mark).hexdigest()[:16] for mark in marks]


def _values_in_any_order(scan: Volume) -> bytes:
    """The same under any header, even a wrong one."""
    return np.sort(scan.values.T[scan.values.T != 0]).tobytes()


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
