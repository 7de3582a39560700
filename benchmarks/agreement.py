"""On the real scans in EIGENAGE_TEST_DATA: our maps against FAST's, our channels against their
definition, and the CPU time of each command. `make agreement` runs this."""

import os
import resource
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import definitions
import nibabel as nib
import numpy as np
from helpers import all_channels, correlation, eigenage

from eigenage.imaging.files import decode_image
from eigenage.imaging.grey_matter import grey_matter
from eigenage.preprocessing import PAPER_GRID, Grid

RUNS = 5
GRIDS = {"ixi-1mm": PAPER_GRID, "ixi-2mm": Grid((104, 128, 128), 2)}
COLUMNS = (
    *("scan", "r", "total grey matter", "channel error, float32", "as stored"),
    *("read and segment", "`eigenage segment`", "`eigenage project`"),
)


def cpu_seconds(work):
    """The median over several runs, child processes included."""

    def clock():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    def once():
        started = clock()
        work()
        return clock() - started

    return median(once() for _ in range(RUNS))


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


def measure(reference, scratch):
    cohort, name = reference.parents[1], reference.name.removesuffix("_pve_1.nii.gz")
    t1 = cohort / "t1" / f"{name}.nii.gz"
    fast = nib.load(reference)
    fast.set_data_dtype(np.float64)

    def segment():
        return grey_matter(decode_image(t1.read_bytes()).volume, "t1", "builtin")

    ours, brain = segment().full(), nib.as_closest_canonical(nib.load(t1)).get_fdata() > 0
    times = (
        cpu_seconds(segment),
        cpu_seconds(lambda: eigenage("segment", t1, "-o", scratch / "gm.nii.gz")),
        cpu_seconds(lambda: eigenage("project", scratch / "gm.nii.gz", "-o", scratch / "out.npz")),
    )
    return (
        f"{name.split('-')[0]}, {cohort.name[-3]} mm",
        f"{correlation(ours, fast.get_fdata(), brain):.5f}",
        f"{ours.sum(dtype=float) / fast.get_fdata().sum() - 1:+.3%}",
        *(f"{error:.1e}" for error in worst_channel_errors(fast, GRIDS[cohort.name])),
        *(f"{seconds:.2f} s" for seconds in times),
    )


def main():
    data = os.environ.get("EIGENAGE_TEST_DATA") or sys.exit("Set EIGENAGE_TEST_DATA first.")
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    with tempfile.TemporaryDirectory() as scratch:
        for reference in sorted(Path(data).glob("ixi-*/fast/*_pve_1.nii.gz")):
            print(f"| {' | '.join(measure(reference, Path(scratch)))} |", flush=True)


if __name__ == "__main__":
    main()
