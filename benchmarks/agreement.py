"""On real scans: our maps against FAST's, and our channels against their definition."""

import definitions
import nibabel as nib
import numpy as np
from helpers import all_channels, correlation
from measuring import print_table, reference_scans

from eigenage.config.preprocessing import PAPER_GRID, Grid, Preprocessing
from eigenage.imaging.reading.files import decode_image
from eigenage.imaging.tissues.segmentation import segmentation

GRIDS = {"ixi-1mm": PAPER_GRID, "ixi-2mm": Grid((104, 128, 128), 2)}


def worst_channel_errors(image, grid):
    volume = definitions.on_grid(image, grid.shape, grid.voxel_mm)
    views = all_channels(image, grid)
    return [
        max(
            definitions.channel_errors(channels.astype(precision).astype(float), volume, axis).max()
            for axis, channels in enumerate(views)
        )
        for precision in (np.float32, np.float16)
    ]


def measure(label, t1, reference):
    fast = nib.load(reference)
    fast.set_data_dtype(np.float64)
    ours = segmentation(decode_image(t1.read_bytes()).volume, "t1", Preprocessing()).grey.full()
    brain = nib.as_closest_canonical(nib.load(t1)).get_fdata() > 0
    return (
        label,
        f"{correlation(ours, fast.get_fdata(), brain):.5f}",
        f"{ours.sum(dtype=float) / fast.get_fdata().sum() - 1:+.3%}",
        *(f"{error:.1e}" for error in worst_channel_errors(fast, GRIDS[t1.parents[1].name])),
    )


if __name__ == "__main__":
    print_table(
        ("scan", "r", "total grey matter", "channel error, float32", "as stored, float16"),
        (measure(*scan) for scan in reference_scans()),
    )
