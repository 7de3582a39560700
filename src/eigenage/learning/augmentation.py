"""Random flips and warps of a batch, on its own device."""

from collections.abc import Sequence
from math import radians

import torch
from torch import Tensor
from torch.nn import functional

MAX_TURN = radians(10)
MAX_STRETCH = 0.1
MAX_SHIFT_MM = 8


def augmented(views: Sequence[Tensor], voxel_mm: float) -> list[Tensor]:
    """Half the scans are mirrored. Each view gets a warp of its own, shared by its channels."""
    packs, scans = views[0].shape[:2]
    side = 1 - 2 * (torch.rand(packs * scans, 1, 1, device=views[0].device) < 0.5).float()
    # Left to right runs down the rows of the coronal and axial views, and is lost in the sagittal.
    flips = (torch.ones_like(side), side, side)
    return [
        _warped(view.flatten(0, 1), flip, voxel_mm).unflatten(0, (packs, scans))
        for view, flip in zip(views, flips, strict=True)
    ]


def _warped(images: Tensor, flip: Tensor, voxel_mm: float) -> Tensor:
    height, width = images.shape[2:]
    draws = 2 * torch.rand(5, len(images), 1, 1, device=images.device) - 1
    turn, stretch, shift = draws[0] * MAX_TURN, draws[1:3] * MAX_STRETCH, draws[3:] * MAX_SHIFT_MM
    # In pixels from the centre: where each new pixel comes from.
    row = (torch.arange(height, device=images.device)[:, None] - (height - 1) / 2) * (
        1 + stretch[0]
    )
    column = (torch.arange(width, device=images.device) - (width - 1) / 2) * (1 + stretch[1])
    down = (turn.cos() * row + shift[0] / voxel_mm) * flip + turn.sin() * column * flip
    across = (turn.cos() * column + shift[1] / voxel_mm) - turn.sin() * row
    grid = torch.stack([across * (2 / width), down * (2 / height)], dim=-1)
    return functional.grid_sample(images, grid, align_corners=False)
