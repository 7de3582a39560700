"""Affine warps of a batch, on its own device: random ones to train on, and one that aligns."""

from collections.abc import Sequence
from math import radians

import torch
from torch import Tensor
from torch.nn import functional

MAX_TURN = radians(10)
MAX_STRETCH = 0.1
MAX_SHIFT_MM = 8
# For each view: an adult's standard deviation of grey matter along its rows and its columns.
SPREADS_MM = ((42, 31), (33, 32), (33, 42))
CORONAL = 1  # too round to have a long axis

Pair = Sequence[Tensor] | Tensor  # for rows and for columns, each (images, 1, 1)


def augmented(views: Sequence[Tensor], voxel_mm: float) -> list[Tensor]:
    """Half the scans are mirrored. Each view gets a warp of its own, shared by its channels."""
    packs, scans = views[0].shape[:2]
    side = 1 - 2 * (torch.rand(packs * scans, 1, 1, device=views[0].device) < 0.5).float()
    warped = []
    for axis, view in enumerate(views):
        draws = 2 * torch.rand(5, *side.shape, device=side.device) - 1
        stretch, shift = 1 + draws[:2] * MAX_STRETCH, draws[2:4] * (MAX_SHIFT_MM / voxel_mm)
        if axis:  # left to right runs down the rows, but is lost in the sagittal view
            stretch[0] *= side
        images = _warped(view.flatten(0, 1), stretch, draws[4] * MAX_TURN, shift)
        warped.append(images.unflatten(0, (packs, scans)))
    return warped


def aligned(images: Tensor, axis: int, voxel_mm: float) -> Tensor:
    """Each brain upright and of one size, going by the moments of its first channel."""
    mass = images[:, 0].detach().abs() + 1e-9
    mass = mass / mass.sum((1, 2), keepdim=True)

    def mean(values: Tensor) -> Tensor:
        return (mass * values).sum((1, 2), keepdim=True)

    row, column = _places(images)
    centre = mean(row), mean(column)
    row, column = row - centre[0], column - centre[1]
    slant = 2 * mean(row * column) / (mean(row**2) - mean(column**2))
    turn = slant.nan_to_num().atan() / 2 * (axis != CORONAL)
    along = turn.cos() * row + turn.sin() * column, turn.cos() * column - turn.sin() * row
    targets = (spread / voxel_mm for spread in SPREADS_MM[axis])
    stretch = [mean(each**2).sqrt() / target for each, target in zip(along, targets, strict=True)]
    return _warped(images, stretch, turn, centre)


def _warped(images: Tensor, stretch: Pair, turn: Tensor, shift: Pair) -> Tensor:
    """Each new pixel comes from its own place, stretched, turned and shifted."""
    height, width = images.shape[2:]
    row, column = (place * factor for place, factor in zip(_places(images), stretch, strict=True))
    down = (turn.cos() * row + shift[0]) - turn.sin() * column
    across = (turn.cos() * column + shift[1]) + turn.sin() * row
    grid = torch.stack([across * (2 / width), down * (2 / height)], dim=-1)
    return functional.grid_sample(images, grid, align_corners=False)


def _places(images: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's and each column's distance from the centre, in pixels."""
    row, column = (torch.arange(n, device=images.device) - (n - 1) / 2 for n in images.shape[2:])
    return row[:, None], column
