"""The paper's network: a convolutional stack for each view, and a small dense head."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from eigenage.preprocessing import PAPER_GRID, Shape, without_axis

WIDTHS = (4, 8, 16, 32, 64, 128)
CAP_FEATURES = 256
HEAD_FEATURES = 10
LEAK = 0.1
DROPOUT = 0.2
NORM_MOMENTUM = 0.01

Pair = tuple[int, int]  # for rows, and for columns


class AgeNetwork(nn.Module):
    def __init__(self, grid_shape: Shape, channel_counts: Sequence[int]) -> None:
        super().__init__()
        self.stacks = nn.ModuleList(
            _stack(count, without_axis(grid_shape, axis), _paddings(grid_shape, axis))
            for axis, count in enumerate(channel_counts)
        )
        self.head = nn.Sequential(
            nn.Linear(len(self.stacks) * CAP_FEATURES, HEAD_FEATURES),
            _activation(),
            nn.Linear(HEAD_FEATURES, 1),
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, views: Sequence[Tensor], bfloat16: bool = False) -> Tensor:
        """Ages, from one (scans, channels, rows, columns) tensor an axis."""
        with torch.autocast(views[0].device.type, torch.bfloat16, enabled=bfloat16):
            features = [stack(view) for stack, view in zip(self.stacks, views, strict=True)]
        # Above 64 years bfloat16 counts in half years, so the head stays in float32.
        ages: Tensor = self.head(torch.cat(features, dim=1).float())
        return ages.squeeze(1)


class Dropout(nn.Module):
    """Dropout that spends 16 random bits on a value: on a CPU, drawing them is most of its cost."""

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or values.is_cuda:
            return nn.functional.dropout(values, DROPOUT, self.training)
        scans, channels, rows, columns = values.shape
        words = torch.empty(scans, rows, columns, channels // 4, dtype=torch.int64)
        bits = words.random_(-(2**63), None).view(torch.int16).permute(0, 3, 1, 2)
        kept = bits >= round(DROPOUT * 2**16) - 2**15
        return values * kept.view(torch.uint8).to(values.dtype).mul_(1 / (1 - DROPOUT))


def _paddings(grid_shape: Shape, axis: int) -> list[Pair]:
    """The padding of each unit's first convolution."""
    if grid_shape == PAPER_GRID.shape and axis > 0:
        return [(1, 0)] * 5 + [(0, 0)]  # takes 208 x 256 to 3 x 3
    return [(1, 1)] * len(WIDTHS)


def _stack(channels: int, image: Shape, paddings: Sequence[Pair]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width, padding in zip(WIDTHS, paddings, strict=True):
        # One column comes out the same at any stride, and at 2 oneDNN's bfloat16 gradient is wrong.
        stride = (2, 1 if image[1] == 1 else 2)
        layers.append(_unit(channels, width, padding, stride))
        channels = width
        image = tuple((size + 2 * pad - 1) // 2 for size, pad in zip(image, padding, strict=True))
    cap = nn.Conv2d(channels, CAP_FEATURES, kernel_size=(image[0], image[1]))
    return nn.Sequential(*layers, cap, _activation(), nn.Flatten())


def _unit(channels: int, width: int, padding: Pair, stride: Pair) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(channels, width, 3, padding=padding),
        _activation(),
        nn.Conv2d(width, width, 3, stride, padding=1, bias=False),
        nn.BatchNorm2d(width, momentum=NORM_MOMENTUM),
        _activation(),
        Dropout(),
    )


def _activation() -> nn.Module:
    return nn.LeakyReLU(LEAK, inplace=True)
