"""One set of scans, served in minibatches."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from eigenage.gathering.features import AxisImages, Features
from eigenage.learning.network.cuda import read_ahead, uploaded
from eigenage.learning.network.hardware import PREDICTION_BATCH, room_for_images
from eigenage.learning.network.layers import pack_size
from eigenage.progress import amount, log

LOADING_CHUNK = 256


class Minibatch(NamedTuple):
    ages: Tensor
    views: list[Tensor]  # as the network takes them


class ScanSet:
    """A GPU holds the images if it has room. Otherwise, and on a CPU, each batch comes from the
    mapped files, which all trainings on a machine share.
    """

    def __init__(self, features: Features, device: torch.device, batch_size: int = 32) -> None:
        self.device, self._axes = device, features.images
        self.ages = torch.tensor(features.ages, dtype=torch.float32, device=device)
        self._resident = None
        size = sum(axis.cropped_bytes for axis in self._axes)
        room = room_for_images(device, self._axes, batch_size)
        if size <= room:
            self._resident = [ResidentImages(axis, device) for axis in self._axes]
        elif device.type == "cuda":
            log.info(
                "the GPU has room for %s and these images take %s: streaming them, which is slower",
                *(amount(room), amount(size)),
            )

    def __len__(self) -> int:
        return len(self.ages)

    @cached_property
    def channel_scales(self) -> Tensor:
        """What gives each channel of each axis a mean square of 1."""
        squares = torch.zeros(sum(len(axis.arrays) for axis in self._axes), device=self.device)
        for batch in self.in_order():
            squares += torch.cat([v.float().square().mean((3, 4)).sum((0, 1)) for v in batch.views])
        return (squares / len(self)).rsqrt().nan_to_num(posinf=1)

    def serve(self, batches: Sequence[Tensor]) -> Iterator[Minibatch]:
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
            yield Minibatch(self.ages[each], [view.permute(0, 3, 4, 1, 2) for view in views])

    def in_order(self) -> Iterator[Minibatch]:
        return self.serve(torch.arange(len(self)).split(PREDICTION_BATCH[self.device.type]))

    def _read(self, positions: Tensor) -> list[Tensor]:
        packs = _packs(positions).numpy()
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


class ResidentImages:
    """A set's images on the device, in 16 bits and cropped to the brain."""

    def __init__(self, images: AxisImages, device: torch.device) -> None:
        (rows, columns), scans = images.image_shape, range(len(images.boxes))
        self._rows, self._columns = (torch.arange(n, device=device) for n in (rows, columns))
        boxes = torch.tensor(images.boxes)
        areas = boxes[:, 2] * boxes[:, 3]
        starts = 1 + areas.cumsum(0) - areas  # pixel 0 is the background
        self._places = torch.column_stack([starts, boxes]).to(device)
        size = (len(images.arrays), 1 + int(areas.sum()))
        self._pixels = torch.zeros(size, dtype=torch.float16, device=device)
        for first in range(0, len(scans), LOADING_CHUNK):
            part = torch.from_numpy(images.cropped(scans[first : first + LOADING_CHUNK]))
            self._pixels.narrow(1, int(starts[first]), part.shape[1]).copy_(part.to(device))

    def read(self, packs: Tensor) -> Tensor:
        """As `AxisImages.read`, but with no help from the host."""
        start, top, left, height, width = self._places[packs][:, None, None].unbind(-1)
        row, column = self._rows[:, None, None] - top, self._columns[:, None] - left
        is_inside = ((row >= 0) & (row < height)) & ((column >= 0) & (column < width))
        return self._pixels.T[(start + row * width + column) * is_inside]
