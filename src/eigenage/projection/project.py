"""Collapsing placed maps along one axis."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenage.config.channels import FAMILY_SIZES, Channels, family_channels, map_and_channel
from eigenage.config.preprocessing import Preprocessing, without_axis
from eigenage.imaging.volume import Floats, Volume
from eigenage.projection.eigenslices import eigenslices
from eigenage.projection.moments import moments
from eigenage.projection.view import View


def view_of(
    placed: Mapping[str, Volume], axis: int, channels: Channels, preprocessing: Preprocessing
) -> View:
    """One axis's channels of a scan, whichever of its maps they come from."""
    method = PROJECTORS[preprocessing.methods["project"]]
    images: dict[str, NDArray[np.floating[Any]]] = {}
    parts = {channel: map_and_channel(channel) for channel in channels}
    for name in {name for name, _ in parts.values()}:
        own = {channel: plain for channel, (of, plain) in parts.items() if of == name}
        view = method(placed[name], axis, tuple(own.values()))
        images |= {channel: view.images[plain] for channel, plain in own.items()}
    return replace(view, images={channel: images[channel] for channel in channels})


def project(volume: Volume, axis: int, channels: Channels) -> View:
    """The channels of a map whose field of view is the grid. Only the brain's box is touched."""
    stack = _stacked(volume.values, axis)
    slices = stack.reshape(len(stack), -1)
    families = {
        "moment": lambda: moments(slices, volume.full_shape[axis]),
        "eigen": lambda: eigenslices(slices, FAMILY_SIZES["eigen"]),
    }
    images: dict[str, Floats] = {}
    for family, compute in families.items():
        if any(channel.startswith(family) for channel in channels):
            rows = compute().reshape(-1, *stack.shape[1:]).swapaxes(1, 2)
            images |= dict(zip(family_channels(family), rows, strict=True))
    return View(
        {channel: images[channel] for channel in channels},
        without_axis(volume.corner, axis),
        without_axis(volume.full_shape, axis),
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


PROJECTORS = {2: project}  # by method
