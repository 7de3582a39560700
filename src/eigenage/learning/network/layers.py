"""The paper's layers, in forms that compute the same thing faster.

Four or eight channels leave most of a vector register, or of a tensor core, idle. So the narrow
layers take *packs*: several scans whose channels lie side by side in one image.
"""

from math import gcd
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

LANES = 16
DROPOUT = 0.2


def pack_size(scans: int) -> int:
    return gcd(scans, 4)


class PackedConvolution(nn.Conv2d):
    """Its weights repeat along a diagonal, so no scan of a pack sees another."""

    def forward(self, packs: Tensor) -> Tensor:
        scans = packs.shape[1] // self.in_channels
        # Groups save a CPU arithmetic, but cuDNN is often slow with them.
        together = scans if packs.is_cuda else gcd(scans, LANES // self.out_channels)
        groups = scans // together
        diagonal = torch.eye(together, device=packs.device)[:, :, None, None]
        weight = torch.kron(diagonal, self.weight.contiguous()).repeat(groups, 1, 1, 1)
        weight = weight.to(memory_format=torch.channels_last)
        bias = None if self.bias is None else self.bias.repeat(scans)
        return functional.conv2d(packs, weight, bias, self.stride, self.padding, groups=groups)


class PackedNorm(nn.BatchNorm2d):
    """Batch norm whose statistics cover all the scans of every pack."""

    running_mean: Tensor
    running_var: Tensor
    num_batches_tracked: Tensor
    momentum: float

    def forward(self, packs: Tensor) -> Tensor:
        packs = packs.contiguous(memory_format=torch.channels_last)  # not all convolutions keep it
        scans = packs.shape[1] // self.num_features
        mean, variance = self.running_mean, self.running_var
        if self.training:
            mean, variance = self._observe(packs, scans)
        terms = [each.repeat(scans) for each in (mean, variance, self.weight, self.bias)]
        if not self.training:
            return functional.batch_norm(
                packs, terms[0], terms[1], terms[2], terms[3], eps=self.eps
            )
        normalised: Tensor = _NormaliseBatch.apply(packs, *terms, self.eps, scans)
        return normalised

    @torch.no_grad()
    def _observe(self, packs: Tensor, scans: int) -> tuple[Tensor, Tensor]:
        """The batch's mean and variance, which also move the running ones."""
        unused = self.running_mean.repeat(scans), self.running_var.repeat(scans)
        means, variances = (
            each.view(scans, -1) for each in torch.batch_norm_update_stats(packs, *unused, 0)
        )
        mean = means.mean(0)
        variance = (variances + (means - mean).square()).mean(0)
        count = packs.numel() / self.num_features
        self.running_mean.lerp_(mean, self.momentum)
        self.running_var.lerp_(variance * (count / (count - 1)), self.momentum)
        self.num_batches_tracked += 1
        return mean, variance


class _NormaliseBatch(torch.autograd.Function):
    """Normalises by the batch's own statistics, whose share of the gradient it supplies."""

    @staticmethod
    def forward(
        context: Any,
        packs: Tensor,
        mean: Tensor,
        variance: Tensor,
        weight: Tensor,
        bias: Tensor,
        eps: float,
        scans: int,
    ) -> Tensor:
        context.save_for_backward(packs, mean, variance, weight)
        context.settings = eps, scans
        return functional.batch_norm(packs, mean, variance, weight, bias, eps=eps)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (packs, mean, variance, weight), (eps, scans) = context.saved_tensors, context.settings
        gradient = gradient.contiguous(memory_format=torch.channels_last)
        inverse_sd = (variance + eps).rsqrt()
        _, by_weight, by_bias = torch.ops.aten.native_batch_norm_backward(
            gradient, packs, weight, None, None, mean, inverse_sd, True, eps, (False, True, True)
        )
        gain = (weight * inverse_sd).to(packs.dtype)
        count = packs.numel() / packs.shape[1] * scans
        slope, offset = (
            each.view(scans, -1).sum(0).repeat(scans) * gain / -count
            for each in (by_weight, by_bias)
        )
        by_packs = functional.batch_norm(packs, mean, variance, slope, offset, eps=eps)
        # In one rounding: added afterwards, the statistics' small share would vanish in bfloat16.
        _rows(by_packs).addcmul_(_rows(gradient), gain.repeat(packs.shape[3]))
        return by_packs, None, None, by_weight, by_bias, None, None


class Unpack(nn.Module):
    """From packs to one image a scan."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels

    def forward(self, packs: Tensor) -> Tensor:
        pixels = packs.permute(0, 2, 3, 1).unflatten(3, (-1, self.channels))
        images: Tensor = pixels.movedim(3, 1).contiguous().flatten(0, 1).permute(0, 3, 1, 2)
        return images


class Dropout(nn.Module):
    """Dropout that spends 16 random bits on a value: on a CPU, drawing them is most of its cost."""

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or values.is_cuda:
            return functional.dropout(values, DROPOUT, self.training)
        # NumPy's generator is quicker. Torch's seeds it, and so holds all the state.
        words = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(values.numel() // 4)
        kept = torch.from_numpy(words.view(np.uint16) >= round(DROPOUT * 2**16))
        kept = kept.view(len(values), *values.shape[2:], -1).permute(0, 3, 1, 2)
        return values * kept.view(torch.uint8).to(values.dtype).mul_(1 / (1 - DROPOUT))


def _rows(images: Tensor) -> Tensor:
    """A view of channels-last images, with each row as one long vector."""
    return images.permute(0, 2, 3, 1).view(len(images), images.shape[2], -1)
