"""One real scan on one core: segmentation against FAST, projection against NumPy, and start-up."""

import tempfile
from pathlib import Path

import definitions
import nibabel as nib
import numpy as np
from measuring import RUNS, print_table, python_cost, reference_scans, typical_cost, typical_seconds

from eigenage.config.channels import PAPER_CHANNELS
from eigenage.config.preprocessing import PAPER_GRID, Preprocessing
from eigenage.imaging.placement import place
from eigenage.imaging.reading.files import decode_image
from eigenage.imaging.tissues.segmentation import segmentation
from eigenage.projection.project import project

FAST_SECONDS = {"IXI057, 1 mm": 93, "IXI237, 1 mm": 80, "IXI429, 1 mm": 88}  # as recorded
# All that a job imports and loads, with a scan too small to count.
WORKER = """import snakemake.script, sys, pathlib
from eigenage.{package}.job import *
from eigenage.store.job_logs import job_log
scratch = pathlib.Path(sys.argv[1])
with job_log(scratch / "log"):
    {work}"""
WORK = {
    "imaging": "from eigenage.config.preprocessing import Preprocessing; "
    't1 = decode_image((scratch / "t1.nii").read_bytes()).volume; '
    'write_map(scratch / "map", segmentation(t1, "t1", Preprocessing()).grey, "")',
    "projection": "from eigenage.config.preprocessing import Grid, Preprocessing; "
    "steps = Preprocessing(grid=Grid((26, 32, 32), 8)); "
    'view_of(placed_maps({"gm": read_map(scratch / "map")}, steps), 0, ("moment1",), steps)',
    "learning": "from eigenage.learning.three_views import *; "
    "from eigenage.learning.network.predictors import *; "
    "from eigenage.config.settings import TrainingSettings as S; "
    "TrainingState(AgeNetwork((208, 256, 256), (2, 2, 2)), S(), schedule(S(), 100))",
}


def plain_channels(path):
    """nibabel, and NumPy in float64 on the whole grid."""
    volume = nib.load(path).get_fdata().clip(0, 1)
    volume[volume < 0.001] = 0
    for axis in range(3):
        lines = np.moveaxis(volume, axis, -1)
        filled = lines != 0
        since_first = np.logical_or.accumulate(filled, axis=-1)
        in_span = since_first & np.logical_or.accumulate(filled[..., ::-1], axis=-1)[..., ::-1]
        span = np.maximum(in_span.sum(-1), 1)
        deviations = (lines - (lines.sum(-1) / span)[..., None]) * in_span
        squares = deviations * deviations
        variance = squares.sum(-1) / span
        variance[(span < 8) | (variance == 0)] = np.nan
        skewness = (squares * deviations).sum(-1) / span / variance**1.5
        kurtosis = (squares * squares).sum(-1) / span / variance**2 - 3
        matrix = lines.reshape(-1, lines.shape[-1])
        vectors = np.linalg.eigh(matrix.T @ matrix)[1][:, :-9:-1]
        eigenslices = (matrix @ (vectors * np.sign(vectors.sum(0)))).T.reshape(8, *span.shape)
        moments = lines.mean(-1), lines.std(-1, ddof=1), *np.nan_to_num([skewness, kurtosis])
        yield [*moments, *eigenslices]


def our_channels(path):
    grey = place(
        segmentation(decode_image(path.read_bytes()).volume, "gm", Preprocessing()).grey, PAPER_GRID
    )
    for axis in range(3):
        yield list(map(project(grey, axis, PAPER_CHANNELS).full, PAPER_CHANNELS))


def segmenting(label, t1, scratch):
    ours = typical_seconds(
        lambda: segmentation(decode_image(t1.read_bytes()).volume, "t1", Preprocessing()).grey
    )
    command = typical_cost("segment", t1, "-o", scratch / "gm.nii.gz")
    fast = FAST_SECONDS[label]
    return label, f"{fast} s", f"{ours:.2f} s", f"{fast / ours:.0f}x", command


def projection(label, reference, scratch):
    path = scratch / "on-grid.nii.gz"
    grey = definitions.on_grid(nib.load(reference), PAPER_GRID.shape, PAPER_GRID.voxel_mm)
    nib.save(nib.Nifti1Image(grey.astype(np.float32), np.eye(4)), path)
    for expected, channels in zip(plain_channels(path), our_channels(path), strict=True):
        errors = np.abs(np.subtract(channels, expected)).max((1, 2))
        assert (errors < 1e-3 * np.ptp(expected, (1, 2))).all()
    plain = typical_seconds(lambda: list(plain_channels(path)))
    ours = typical_seconds(lambda: list(our_channels(path)))
    command = typical_cost("project", path, "-o", scratch / "channels.npz")
    return label, f"{plain:.2f} s", f"{ours:.3f} s", f"{plain / ours:.1f}x", command


def starts(t1, scratch):
    yield "`eigenage --help`", typical_cost("--help")
    nib.save(nib.load(t1).slicer[::6, ::6, ::6], scratch / "t1.nii")
    for rule, (package, work) in zip(("segment", "project", "train"), WORK.items(), strict=True):
        script = WORKER.format(package=package, work=work)
        costs = sorted(python_cost("-c", script, scratch) for _ in range(RUNS))
        yield f"a `{rule}` job", costs[RUNS // 2]


if __name__ == "__main__":
    scans = list(reference_scans("ixi-1mm"))
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ("scan", "FAST, as recorded", "ours", "ratio", "`eigenage segment`"),
            (segmenting(label, t1, Path(folder)) for label, t1, _ in scans),
        )
        print_table(
            ("scan", "NumPy", "ours", "ratio", "`eigenage project`"),
            (projection(label, reference, Path(folder)) for label, _, reference in scans),
        )
        print_table(("start of", "cost"), starts(scans[0][1], Path(folder)))
