"""What a predictor sees of some scans: their channels, morphometry and tissue volumes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eigenage.config.preprocessing import Shape
from eigenage.imaging.volume import Doubles
from eigenage.projection.view import View
from eigenage.store.outcomes import Box, Measures

TISSUE_MEASURES = ("gm_ml", "wm_ml", "csf_ml")


@dataclass(frozen=True)
class AxisImages:
    """Some channels of one axis. Each channel's array holds the scans' boxes, end to end."""

    image_shape: Shape
    arrays: Sequence[NDArray[np.float16]]
    boxes: Sequence[Box]
    starts: Sequence[int]  # of each scan's box, in the arrays

    def read(self, packs: NDArray[np.int64]) -> NDArray[np.float16]:
        """A table of scans on the whole grid, as (packs, rows, columns, scans, channels)."""
        shape = (len(packs), *self.image_shape, packs.shape[1], len(self.arrays))
        images = np.zeros(shape, np.float16)
        for (pack, place), scan in np.ndenumerate(packs):
            top, left, rows, columns = self.boxes[int(scan)]
            box = images[pack, top : top + rows, left : left + columns, place]
            for channel, array in enumerate(self.arrays):
                box[:, :, channel] = array[self._pixels(int(scan))].reshape(rows, columns)
        return images

    def cropped(self, scans: Sequence[int]) -> NDArray[np.float16]:
        """For each channel, the pixels in these scans' boxes, end to end."""
        parts = list(map(self._pixels, scans))
        return np.block([[array[part] for part in parts] for array in self.arrays])

    @property
    def cropped_bytes(self) -> int:
        pixels = sum(rows * columns for *_, rows, columns in self.boxes)
        return pixels * sum(array.itemsize for array in self.arrays)

    def _pixels(self, scan: int) -> slice:
        *_, rows, columns = self.boxes[scan]
        return slice(self.starts[scan], self.starts[scan] + rows * columns)


@dataclass(frozen=True)
class Features:
    ages: Doubles  # NaN where unknown
    tissue_ml: Sequence[Measures]
    images: Sequence[AxisImages]  # by axis
    morphometry: NDArray[np.float16] | None = None  # a row for each scan

    def __len__(self) -> int:
        return len(self.ages)


def features_of_one(
    views: Sequence[View], measures: Measures, morphometry: NDArray[np.float16] | None = None
) -> Features:
    """Its pixels are rounded to 16 bits, as they are in a study."""
    images = []
    for view in views:
        pixels = np.array(list(view.images.values()), np.float16)
        box = (*view.corner, *pixels.shape[1:])
        images.append(AxisImages(view.full_shape, list(map(np.ravel, pixels)), [box], [0]))
    rows = None if morphometry is None else morphometry[None]
    return Features(np.array([np.nan]), [tissue_measures(measures)], images, rows)


def tissue_measures(measures: Measures) -> Measures:
    return {name: measures[name] for name in TISSUE_MEASURES if name in measures}
