"""The paper's network as anyone would first write it: eager float32 PyTorch, and no shared code."""

import torch
from torch import nn


class PlainNetwork(nn.Module):
    def __init__(self, grid_shape, channel_counts, dropout=0.2):
        super().__init__()
        self.stacks = nn.ModuleList()
        for axis, channels in enumerate(channel_counts):
            image = [size for other, size in enumerate(grid_shape) if other != axis]
            is_narrow = tuple(grid_shape) == (208, 256, 256) and axis > 0
            paddings = [(1, 0)] * 5 + [0] if is_narrow else [1] * 6
            self.stacks.append(_stack(channels, image, paddings, dropout))
        self.head = nn.Sequential(nn.Linear(768, 10), nn.LeakyReLU(0.1), nn.Linear(10, 1))

    def forward(self, views):
        features = [stack(view) for stack, view in zip(self.stacks, views, strict=True)]
        return self.head(torch.cat(features, 1)).squeeze(1)


def _stack(channels, image, paddings, dropout):
    widths = [channels, 4, 8, 16, 32, 64, 128]
    units = [_unit(*each, dropout) for each in zip(widths, widths[1:], paddings, strict=False)]
    left = nn.Sequential(*units).eval()(torch.zeros(1, channels, *image)).shape[2:]
    return nn.Sequential(*units, nn.Conv2d(128, 256, left), nn.LeakyReLU(0.1), nn.Flatten()).train()


def _unit(channels, width, padding, dropout):
    return nn.Sequential(
        nn.Conv2d(channels, width, 3, padding=padding),
        nn.LeakyReLU(0.1),
        nn.Conv2d(width, width, 3, stride=2, padding=1, bias=False),
        nn.BatchNorm2d(width, momentum=0.01),
        nn.LeakyReLU(0.1),
        nn.Dropout(dropout),
    )
