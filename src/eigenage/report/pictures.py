"""Pictures of the whole cohort: its average channels, the networks' saliency, and ridge weights."""

import io
from base64 import b64encode
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from eigenage.cohort.scan import Scan
from eigenage.config.channels import AXES, PAPER_CHANNELS
from eigenage.gathering.screening import Screening
from eigenage.imaging.volume import box_at
from eigenage.model.calibration import first_scans
from eigenage.privacy import is_enough
from eigenage.projection.view import read_view
from eigenage.store.layout import Store

PEOPLE = 300
CHANNELS = PAPER_CHANNELS[:8]  # those of the paper's Figures 3 and 4
SIGNED = ((90, 170, 255), (0, 0, 0), (255, 235, 200))  # from -1 to 1
HEAT = ((0, 0, 0), (90, 20, 120), (230, 80, 40), (255, 240, 150))


def average_channels(
    scans: Sequence[Scan], screening: Screening, store: Store
) -> dict[str, list[str]]:
    """By channel, a PNG for each view. Pixels that too few people's brains cover are blank."""
    chosen = sorted((scans[n] for n in first_scans(scans)), key=lambda scan: scan.key)[:PEOPLE]
    if not is_enough(len(chosen)):
        return {}
    pictures: dict[str, list[str]] = {channel: [] for channel in CHANNELS}
    for number, axis in enumerate(AXES):
        sums, covered = np.zeros((2, len(CHANNELS), *store.preprocessing.grid.image_shape(number)))
        for scan in chosen:
            path = store.channels_path(screening.outcomes[scan.key]["map_key"], axis)
            view = read_view(path, CHANNELS)
            images = np.array(list(view.images.values()), np.float32)
            box = (slice(None), *box_at(view.corner, images.shape[1:]))
            sums[box] += images
            covered[box] += images != 0
        for channel, image in zip(CHANNELS, sums * is_enough(covered), strict=True):
            top = np.quantile(np.abs(image), 0.995) or 1
            pictures[channel].append(_png((image / top + 1) / 2, SIGNED))
    return pictures


def saliency_pictures(images: Sequence[Sequence[Sequence[int]]]) -> list[str]:
    has_any = any(np.any(image) for image in images)
    return [_png(np.divide(image, 255), HEAT) for image in images] if has_any else []


def weight_pictures(maps: Mapping[str, Sequence[Sequence[Sequence[int]]]]) -> dict[str, list[str]]:
    return {
        name: [_png((np.divide(image, 127) + 1) / 2, SIGNED) for image in images]
        for name, images in maps.items()
    }


def _png(shares: ArrayLike, colours: Sequence[tuple[int, int, int]]) -> str:
    """In base64, with the second axis pointing up."""
    upright, stops = np.rot90(np.asarray(shares)), np.linspace(0, 1, len(colours))
    pixels = np.dstack([np.interp(upright, stops, part) for part in zip(*colours, strict=True)])
    content = io.BytesIO()
    Image.fromarray(pixels.round().astype(np.uint8)).save(content, "PNG")
    return b64encode(content.getvalue()).decode()
