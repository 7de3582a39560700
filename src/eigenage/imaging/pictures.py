"""Three slices of a scan in one small JPEG, for a person to judge."""

import io

import numpy as np
from PIL import Image

from eigenage.imaging.volume import Floats, Volume

TILE_PIXELS = 160
SLICE_AT = (0.42, 0.5, 0.55)  # of the brain's box; the midline shows little grey matter
GREY_MATTER_TINT = (255, 120, 0)
TINT_STRENGTH = 0.45


def picture(scan: Volume, grey: Volume | None) -> bytes:
    """Sagittal, coronal and axial, with any grey matter tinted. The scan's box fills the tiles."""
    brain = grey or scan
    at = np.add(brain.corner, np.multiply(brain.values.shape, SLICE_AT)).astype(int).tolist()
    shades = _tiles(scan, scan, at)
    low, high = shades.min(), np.quantile(shades, 0.995)
    pixels = np.dstack([((shades - low) / ((high - low) or 1)).clip(max=1) * 255] * 3)
    if grey:
        pixels += TINT_STRENGTH * _tiles(grey, scan, at)[..., None] * (GREY_MATTER_TINT - pixels)
    content = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8)).save(content, "JPEG", quality=70)
    return content.getvalue()


def _tiles(volume: Volume, frame: Volume, at: list[int]) -> Floats:
    """The slices at these positions in the field of view, side by side, by nearest voxel."""
    width_mm = 1.04 * max(frame.spans_mm)
    offsets_mm = np.linspace(-width_mm / 2, width_mm / 2, TILE_PIXELS)
    centre = np.add(frame.corner, np.divide(frame.values.shape, 2)) - volume.corner
    lines = [np.floor(c + offsets_mm / mm) for c, mm in zip(centre, frame.voxel_mm, strict=True)]
    tiles = []
    for axis in range(3):
        plane = np.pad(np.moveaxis(volume.values, axis, 0)[at[axis] - volume.corner[axis]], 1)
        across, up = ((line + 1).astype(int) for line in lines[:axis] + lines[axis + 1 :])
        tiles.append(plane.take(across, 0, mode="clip").take(up, 1, mode="clip").T[::-1])
    return np.hstack(tiles)
