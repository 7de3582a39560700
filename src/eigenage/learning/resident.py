"""A set's images on the device, in 16 bits and cropped to the brain."""

from collections.abc import Sequence

import torch
from torch import Tensor

from eigenage.gathering.cohort import Images

LOADING_CHUNK = 256


class ResidentImages:
    def __init__(self, images: Images, scans: Sequence[int], device: torch.device) -> None:
        rows, columns, channels = images.shape
        self._rows, self._columns = (torch.arange(n, device=device) for n in (rows, columns))
        boxes = torch.tensor([images.boxes[scan] for scan in scans])
        areas = boxes[:, 2] * boxes[:, 3]
        starts = 1 + areas.cumsum(0) - areas  # pixel 0 is the background
        self._places = torch.column_stack([starts, boxes]).to(device)
        size = (channels, 1 + int(areas.sum()))
        self._pixels = torch.zeros(size, dtype=torch.float16, device=device)
        for first in range(0, len(scans), LOADING_CHUNK):
            part = torch.from_numpy(images.cropped(scans[first : first + LOADING_CHUNK]))
            self._pixels.narrow(1, int(starts[first]), part.shape[1]).copy_(part.to(device))

    def read(self, packs: Tensor) -> Tensor:
        """As `Images.read`, but for positions in the set, and with no help from the host."""
        start, top, left, height, width = self._places[packs][:, None, None].unbind(-1)
        row, column = self._rows[:, None, None] - top, self._columns[:, None] - left
        is_inside = ((row >= 0) & (row < height)) & ((column >= 0) & (column < width))
        return self._pixels.T[(start + row * width + column) * is_inside]
