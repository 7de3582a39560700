"""One axis's channels of one scan, and their form in the study's store."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenage.config.channels import Channels
from eigenage.config.preprocessing import Shape
from eigenage.imaging.volume import box_at
from eigenage.store.compressed_arrays import read_compressed, write_compressed
from eigenage.store.files import Record


@dataclass(frozen=True)
class View:
    """Images of the brain's box, by channel name, and where that box lies on the grid."""

    images: dict[str, NDArray[np.floating[Any]]]
    corner: Shape
    full_shape: Shape

    def full(self, channel: str) -> NDArray[np.floating[Any]]:
        image = self.images[channel]
        full = np.zeros(self.full_shape, image.dtype)
        full[box_at(self.corner, image.shape)] = image
        return full


def write_view(path: Path, view: View) -> Record:
    """Store the view, and return its record."""
    halves = {channel: image.astype(np.float16) for channel, image in view.images.items()}
    record = {"channels": list(halves), "corner": view.corner, "full_shape": view.full_shape}
    return write_compressed(path, halves, record)


def read_view(path: Path, channels: Channels) -> View:
    images, record = read_compressed(path, *channels)
    return View(images, tuple(record["corner"]), tuple(record["full_shape"]))
