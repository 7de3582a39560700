"""One set of scans, served to the network in batches."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from eigenage.channels import AXES, Channels
from eigenage.gathering.cohort import Cohort, Images
from eigenage.learning.cuda import read_ahead, uploaded
from eigenage.learning.hardware import room_for_images
from eigenage.learning.layers import pack_size
from eigenage.learning.resident import ResidentImages
from eigenage.progress import amount, log

PREDICTION_BATCH = {"cpu": 32, "cuda": 128}


class Batch(NamedTuple):
    ages: Tensor
    views: list[Tensor]  # as the network takes them


class ScanSet:
    """The given rows and channels of a cohort; no others are read.

    A GPU holds the images if it has room. Otherwise, and on a CPU, each batch comes from the mapped
    files, which all trainings on a machine share.
    """

    def __init__(
        self,
        cohort: Cohort,
        rows: Sequence[int],
        channels: Sequence[Channels],
        device: torch.device,
        batch_size: int = 32,
    ) -> None:
        self.device = device
        self.ages = torch.tensor([cohort.entries[row].age for row in rows], device=device)
        self._rows = np.array(rows)
        self._axes = [Images(cohort, *view) for view in zip(AXES, channels, strict=True)]
        self._resident = None
        size = sum(axis.cropped_bytes(rows) for axis in self._axes)
        room = room_for_images(device, batch_size * sum(prod(x.shape[:2]) for x in self._axes))
        if size <= room:
            self._resident = [ResidentImages(axis, rows, device) for axis in self._axes]
        elif device.type == "cuda":
            log.info(
                "the GPU has room for %s and these images take %s: streaming them, which is slower",
                *(amount(room), amount(size)),
            )

    def __len__(self) -> int:
        return len(self._rows)

    def serve(self, batches: Sequence[Tensor]) -> Iterator[Batch]:
        """The batches at these positions, which are on the host and go to the device at once."""
        if not batches:
            return
        positions = torch.cat(list(batches)).to(self.device).split(list(map(len, batches)))
        images: Iterator[list[Tensor]]
        if self._resident:
            images = ([axis.read(_packs(each)) for axis in self._resident] for each in positions)
        elif self.device.type == "cuda":
            images = uploaded(read_ahead(self._read, batches), self.device)
        else:
            images = map(self._read, batches)
        for each, views in zip(positions, images, strict=True):
            yield Batch(self.ages[each], [view.permute(0, 3, 4, 1, 2) for view in views])

    def in_order(self) -> Iterator[Batch]:
        return self.serve(torch.arange(len(self)).split(PREDICTION_BATCH[self.device.type]))

    def _read(self, positions: Tensor) -> list[Tensor]:
        packs = self._rows[_packs(positions).numpy()]
        views = [torch.from_numpy(axis.read(packs)) for axis in self._axes]
        if self.device.type != "cuda":
            return views
        with torch.cuda.device(self.device):  # a new thread would pin through GPU 0
            return [view.pin_memory() for view in views]


def shuffled_batches(scans: ScanSet, size: int) -> list[Tensor]:
    """One epoch's positions. A lone last scan joins the batch before: batch norm needs two."""
    return list(torch.randperm(len(scans)).tensor_split(list(batch_starts(len(scans), size))[1:]))


def batch_starts(scans: int, size: int) -> range:
    return range(0, scans - 1, size)


def _packs(positions: Tensor) -> Tensor:
    return positions.view(-1, pack_size(len(positions)))
