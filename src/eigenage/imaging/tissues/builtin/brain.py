"""The brain's voxels as one flat list, and where each lies among its neighbours."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from eigenage.imaging.volume import Floats, Volume


class Brain:
    """Lists the positive voxels as step 7 visits them: R fastest and backwards, S slowest.

    The kernels look neighbours up in a flat box that has an empty layer all round. A run is a
    stretch of brain along R: (its start in the box, its start in the list, its length).
    """

    def __init__(self, t1: Volume) -> None:
        box = np.ascontiguousarray(np.pad(t1.values[::-1].T, 1))
        self.mask = box > 0
        self.intensities: Floats = box[self.mask]
        self.voxel_mm = t1.voxel_mm[::-1]
        self.runs = _runs(self.mask)
        self.neighbours, self.couplings = _neighbourhood(box.shape, self.voxel_mm)

    def to_ras(self, listed: Floats) -> Floats:
        """Put one value a brain voxel back in the T1's box."""
        box = np.zeros(self.mask.shape, np.float32)
        box[self.mask] = listed
        return box[1:-1, 1:-1, 1:-1].T[::-1]


def _runs(mask: NDArray[np.bool_]) -> NDArray[np.int64]:
    edges = np.flatnonzero(np.diff(mask.ravel())) + 1
    starts, lengths = edges[::2], edges[1::2] - edges[::2]
    return np.column_stack([starts, np.cumsum(lengths) - lengths, lengths])


def _neighbourhood(
    shape: tuple[int, ...], voxel_mm: tuple[float, ...]
) -> tuple[NDArray[np.int64], Floats]:
    """The 18 voxels that share a face or an edge: offsets in the box, and 1 / distance in mm."""
    steps = np.array([s for s in product((-1, 0, 1), repeat=3) if 1 <= np.abs(s).sum() <= 2])
    offsets = steps @ np.array([shape[1] * shape[2], shape[2], 1])
    return offsets, (1 / np.linalg.norm(steps * voxel_mm, axis=1)).astype(np.float32)
