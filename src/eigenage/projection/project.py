"""Collapsing a placed grey-matter map along one axis."""

import numpy as np

from eigenage.channels import FAMILY_SIZES, Channels, family_channels
from eigenage.imaging.volume import Floats, Volume
from eigenage.preprocessing import without_axis
from eigenage.projection.eigenslices import eigenslices
from eigenage.projection.moments import moments
from eigenage.projection.view import View


def project(grey: Volume, axis: int, channels: Channels) -> View:
    """The channels of a map whose field of view is the grid. Only the brain's box is touched."""
    stack = _stacked(grey.values, axis)
    slices = stack.reshape(len(stack), -1)
    families = {
        "moment": lambda: moments(slices, grey.full_shape[axis]),
        "eigen": lambda: eigenslices(slices, FAMILY_SIZES["eigen"]),
    }
    images: dict[str, Floats] = {}
    for family, compute in families.items():
        if any(channel.startswith(family) for channel in channels):
            rows = compute().reshape(-1, *stack.shape[1:]).swapaxes(1, 2)
            images |= dict(zip(family_channels(family), rows, strict=True))
    return View(
        {channel: images[channel] for channel in channels},
        without_axis(grey.corner, axis),
        without_axis(grey.full_shape, axis),
    )


def _stacked(values: Floats, axis: int) -> Floats:
    """The slices along the axis, each in one piece of memory, and transposed."""
    view = np.moveaxis(values.T, 2 - axis, 0)
    if view.flags.c_contiguous:
        return view
    stack = np.empty(view.shape, np.float32)
    for plane in range(view.shape[1]):  # one at a time, each is turned within the CPU's cache
        stack[:, plane] = view[:, plane]
    return stack
