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
    # In float32 the Gram matrix would blur the eigenvectors of small, close eigenvalues.
    stack = np.ascontiguousarray(np.moveaxis(grey.values, axis, 0), np.float64)
    slices = stack.reshape(len(stack), -1)
    families = {
        "moment": lambda: moments(slices, grey.full_shape[axis]),
        "eigen": lambda: eigenslices(slices, FAMILY_SIZES["eigen"]),
    }
    images: dict[str, Floats] = {}
    for family, compute in families.items():
        if any(channel.startswith(family) for channel in channels):
            rows = compute().astype(np.float32).reshape(-1, *stack.shape[1:])
            images |= dict(zip(family_channels(family), rows, strict=True))
    return View(
        {channel: images[channel] for channel in channels},
        without_axis(grey.corner, axis),
        without_axis(grey.full_shape, axis),
    )
