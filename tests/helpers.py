import csv
import os
import subprocess
import sys
from itertools import permutations, product
from pathlib import Path

import nibabel as nib
import numpy as np
import yaml

from eigenage.channels import ALL_CHANNELS
from eigenage.imaging.files import decode_image
from eigenage.imaging.grey_matter import grey_matter, ready_map
from eigenage.imaging.placement import place
from eigenage.projection.project import project

REPOSITORY = Path(__file__).parents[1]
AXIS_ORDERS = [
    np.column_stack([axes, flips])
    for axes in permutations(range(3))
    for flips in product((1, -1), repeat=3)
]
QUICK_STUDY = {
    "subjects": "subjects.tsv",
    "grid": {"shape": [26, 32, 32], "voxel_mm": 8},
    "experiments": ["eigen1-2"],
    "repeats": 1,
    "training": {"epochs": 6, "batch_size": 4, "device": "cpu"},
    "batches": 1,
}


def nifti(values, voxel_mm=1.0):
    affine = np.diag([*np.broadcast_to(voxel_mm, 3), 1.0])
    return nib.Nifti1Image(np.asarray(values, np.float32), affine)


def volume_of(image):
    return decode_image(image.to_bytes()).volume


def all_channels(image, grid, kind="gm"):
    """For each axis, the 20 channels as one array."""
    volume = volume_of(image)
    grey = place(grey_matter(volume, kind, "builtin") if kind == "t1" else ready_map(volume), grid)
    views = [project(grey, axis, ALL_CHANNELS) for axis in range(3)]
    return [np.stack([view.full(name) for name in ALL_CHANNELS]) for view in views]


def correlation(one, other, mask):
    return np.corrcoef(one[mask], other[mask])[0, 1]


def read_rows(path, separator=","):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=separator))


def write_study(folder, rows, **settings):
    """Write, or rewrite, a quick study's table and config."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "subjects.tsv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list({key: 0 for row in rows for key in row}), delimiter="\t")
        writer.writeheader()
        writer.writerows(rows)
    (folder / "config.yaml").write_text(yaml.safe_dump(QUICK_STUDY | settings))
    return folder


def execute(*command, succeeds=True, cwd=None, **environment):
    """Run a command, check how it ended, and return all that it printed."""
    finished = subprocess.run(
        list(map(str, command)),
        env=os.environ | environment,
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (finished.returncode == 0) == succeeds, finished.stdout
    assert "Traceback" not in finished.stdout, finished.stdout
    return finished.stdout


def eigenage(*arguments, **options):
    return execute(sys.executable, "-m", "eigenage", *arguments, **options)


def path_without_fast():
    folders = os.environ["PATH"].split(os.pathsep)
    return os.pathsep.join(folder for folder in folders if not Path(folder, "fast").exists())


def install_fast(folder, command):
    """Make `fast` run a shell command, and return a PATH that finds it."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "fast").write_text(f"#!/bin/sh\n{command}\n")
    (folder / "fast").chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"
