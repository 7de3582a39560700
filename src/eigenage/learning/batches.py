"""One set of scans, served to the network in batches."""

from collections.abc import Sequence
from math import prod

import numpy as np
import torch
from torch import Tensor

from eigenage.channels import AXES, Channels
from eigenage.gathering.cohort import Cohort, Images
from eigenage.learning.hardware import room_for_images
from eigenage.progress import log

LOADING_CHUNK = 256


class ScanSet:
    """The given rows and channels of a cohort; no others are read.

    The images stay on the device if they fit there, and come from disk for each batch if not.
    """

    def __init__(
        self,
        cohort: Cohort,
        rows: Sequence[int],
        channels: Sequence[Channels],
        device: torch.device,
    ) -> None:
        self.device = device
        self.ages = torch.tensor([cohort.entries[row].age for row in rows], device=device)
        self._rows = np.array(rows)
        self._axes = [Images(cohort, *view) for view in zip(AXES, channels, strict=True)]
        size = len(rows) * sum(prod(axis.shape) for axis in self._axes) * torch.float16.itemsize
        self._resident = self._load() if size <= room_for_images(device) else None
        if self._resident is None:
            log.info("%.1f GB of images are too many to hold: streaming them from disk", size / 1e9)

    def __len__(self) -> int:
        return len(self._rows)

    def views(self, positions: Tensor) -> list[Tensor]:
        """The network's input for some scans: float32 and channels-last."""
        if self._resident is None:
            halves = self._read(self._rows[positions.cpu().numpy()])
        else:
            halves = [images.index_select(0, positions) for images in self._resident]
        return [images.float().permute(0, 3, 1, 2) for images in halves]

    def _read(self, rows: np.ndarray) -> list[Tensor]:
        return [torch.from_numpy(axis.read(rows.tolist())).to(self.device) for axis in self._axes]

    def _load(self) -> list[Tensor]:
        shapes = [(len(self), *axis.shape) for axis in self._axes]
        resident = [torch.empty(shape, dtype=torch.float16, device=self.device) for shape in shapes]
        for start in range(0, len(self), LOADING_CHUNK):
            chunk = slice(start, start + LOADING_CHUNK)
            for images, part in zip(resident, self._read(self._rows[chunk]), strict=True):
                images[chunk] = part
        return resident


def shuffled_batches(scans: ScanSet, size: int) -> list[Tensor]:
    """One epoch's positions. A lone last scan joins the batch before: batch norm needs two."""
    order = torch.randperm(len(scans)).to(scans.device)
    return list(order.tensor_split(list(range(size, len(scans) - 1, size))))
