"""Each command and a whole study, on 140 scans of about 1 mm and on 1,400.

The scans are synthetic: each real 2 mm scan, interpolated to a scanner's voxels, moved a little and
given fresh noise, as ten sessions. They stay in the folder given, and take 4 GB.
"""

import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path

import nibabel as nib
import numpy as np
import yaml
from helpers import read_rows
from measuring import cost, print_table, real_scans, typical_cost

from eigenage.imaging.reading.files import Image, decode_image, write_image
from eigenage.imaging.resampling import resampled

SIZES = (140, 1400)
VOXEL_MM = (1.2, 0.9375, 0.9375)
AFFINE = nib.affines.from_matvec(np.diag(VOXEL_MM)[:, [1, 2, 0]] * (-1, 1, 1))  # PSR, as in IXI


def write_scan(number, source, path):
    if path.exists():
        return
    random, coarse = np.random.default_rng(number), decode_image(source.read_bytes()).volume
    t1 = resampled(
        replace(coarse, full_shape=tuple(n + number % 3 for n in coarse.full_shape)), VOXEL_MM
    )
    values = t1.values * (1000 / np.median(coarse.values[coarse.values > 0]))
    noisy = np.maximum(values + random.normal(0, 25, values.shape), 1).round() * (values > 150)
    write_image(path, Image(t1.with_values(noisy.astype(np.float32)), AFFINE))


def write_table(table, size):
    cohort = real_scans() / "ixi-2mm"
    people = [row for _, row in product(range(10), read_rows(cohort / "subjects.tsv", "\t"))][:size]
    paths = [table.parent / f"scans/{number}.nii.gz" for number in range(size)]
    with ProcessPoolExecutor() as pool:
        list(pool.map(write_scan, range(size), [cohort / row["t1"] for row in people], paths))
    rows = (
        f"{row['participant_id']}\t{n}\t{row['age']}\tscans/{n}.nii.gz\n"
        for n, row in enumerate(people)
    )
    table.write_text("".join(["participant_id\tsession\tage\tt1\n", *rows]))


def measure(folder, size):
    table, study = folder / f"{size}.tsv", folder / str(size)
    write_table(table, size)
    shutil.rmtree(study, ignore_errors=True)
    yield "`init`", cost("init", study, "--subjects", table)
    settings = yaml.safe_load((study / "config.yaml").read_text())
    settings |= {"design": "holdout", "training": {"epochs": 2, "device": "cpu"}}
    (study / "config.yaml").write_text(yaml.safe_dump(settings))
    yield "`check`", typical_cost("check", study, saying=f"{size:,} scans")
    yield "`run`, from T1 files to stored channels", (scans := cost("run", study, "--until", "qc"))
    yield "the same, a scan", f"{scans.cpu_seconds / size:.2f} s"
    yield "`run`, from there to the results", (networks := cost("run", study))
    yield "both, by the clock", f"{scans.seconds + networks.seconds:.0f} s"
    yield "`run`, with nothing to do", typical_cost("run", study, saying="Nothing to be done")
    yield "`status`", typical_cost("status", study, saying="up to date")
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:-1]))
    yield "`prune`, after one withdrawal", cost("prune", study, "--yes")


if __name__ == "__main__":
    columns = [dict(measure(Path(sys.argv[1]).resolve(), size)) for size in SIZES]
    print_table(
        ("command", *(f"{size:,} scans" for size in SIZES)),
        ([name, *(column[name] for column in columns)] for name in columns[0]),
    )
