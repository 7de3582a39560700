"""The paper's network: a convolutional stack for each view, and a small dense head."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from eigenage.config.preprocessing import PAPER_GRID, Shape, without_axis
from eigenage.config.recipes import RECIPES, Recipe
from eigenage.learning.network.cuda import side_by_side
from eigenage.learning.network.layers import LANES, Dropout, PackedConvolution, PackedNorm, Unpack

WIDTHS = (4, 8, 16, 32, 64, 128)
CAP_FEATURES = 256
HEAD_FEATURES = 10
LEAK = 0.1
CHANNELS_LAST = torch.channels_last

Pair = tuple[int, int]  # for rows, and for columns


class AgeNetwork(nn.Module):
    def __init__(
        self, grid_shape: Shape, channel_counts: Sequence[int], recipe: Recipe = RECIPES["paper"]
    ) -> None:
        super().__init__()
        unit = partial(_unit, recipe=recipe)
        self.stacks = nn.ModuleList(
            _stack(count, without_axis(grid_shape, axis), _paddings(grid_shape, axis), unit)
            for axis, count in enumerate(channel_counts)
        )
        self.head = nn.Sequential(
            nn.Linear(len(self.stacks) * CAP_FEATURES, HEAD_FEATURES),
            _activation(),
            nn.Linear(HEAD_FEATURES, 1),
        )
        self.to(memory_format=CHANNELS_LAST)

    def forward(self, views: Sequence[Tensor], bfloat16: bool = False) -> Tensor:
        """Ages, from one (packs, scans, channels, rows, columns) tensor an axis."""
        full = next(self.head.parameters()).dtype
        precision = torch.bfloat16 if bfloat16 else full
        packs = [view.flatten(1, 2).to(precision, memory_format=CHANNELS_LAST) for view in views]
        # A CUDA graph can't hold autocast's cache.
        with torch.autocast(views[0].device.type, torch.bfloat16, bfloat16, cache_enabled=False):
            features = side_by_side(self.stacks, packs)
        # Above 64 years bfloat16 counts in half years, so the head stays in float32.
        ages: Tensor = self.head(torch.cat(features, dim=1).to(full))
        return ages.squeeze(1)


def _paddings(grid_shape: Shape, axis: int) -> list[Pair]:
    """The padding of each unit's first convolution."""
    if grid_shape == PAPER_GRID.shape and axis > 0:
        return [(1, 0)] * 5 + [(0, 0)]  # takes 208 x 256 to 3 x 3
    return [(1, 1)] * len(WIDTHS)


def _stack(
    channels: int, image: Shape, paddings: Sequence[Pair], unit: Callable[..., nn.Module]
) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width, padding in zip(WIDTHS, paddings, strict=True):
        # One column comes out the same at any stride, and at 2 oneDNN's bfloat16 gradient is wrong.
        stride = (2, 1 if image[1] == 1 else 2)
        layers.append(unit(channels, width, padding, stride))
        channels = width
        image = tuple((size + 2 * pad - 1) // 2 for size, pad in zip(image, padding, strict=True))
    cap = nn.Conv2d(channels, CAP_FEATURES, kernel_size=(image[0], image[1]))
    return nn.Sequential(*layers, cap, _activation(), nn.Flatten())


def _unit(channels: int, width: int, padding: Pair, stride: Pair, recipe: Recipe) -> nn.Sequential:
    is_narrow = width < LANES
    convolution = PackedConvolution if is_narrow else nn.Conv2d
    norm = PackedNorm if is_narrow else nn.BatchNorm2d
    unit = nn.Sequential(
        convolution(channels, width, 3, padding=padding),
        _activation(),
        convolution(width, width, 3, stride, padding=1, bias=False),
        norm(width, momentum=recipe.norm_momentum),
        _activation(),
        Dropout() if recipe.has_dropout else nn.Identity(),
    )
    return unit.append(Unpack(width)) if 2 * width == LANES else unit  # the last narrow one


def _activation() -> nn.Module:
    return nn.LeakyReLU(LEAK, inplace=True)
