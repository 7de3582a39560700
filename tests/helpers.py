import csv
import io
import os
import re
import signal
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager, suppress
from itertools import permutations, product
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import yaml
from scipy import ndimage

from eigenage.cohort.subjects import read_subjects
from eigenage.config.channels import ALL_CHANNELS
from eigenage.config.preprocessing import Preprocessing
from eigenage.config.settings import InputSettings
from eigenage.demo.phantoms import phantom
from eigenage.imaging.placement import place
from eigenage.imaging.reading.files import decode_image
from eigenage.imaging.tissues.segmentation import ready_map, segmentation
from eigenage.projection.project import project
from eigenage.store.files import read_arrays

REPOSITORY = Path(__file__).parents[1]
AXIS_ORDERS = [
    np.column_stack([axes, flips])
    for axes in permutations(range(3))
    for flips in product((1, -1), repeat=3)
]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
QUICK_STUDY = {
    "subjects": "subjects.tsv",
    "grid": {"shape": [26, 32, 32], "voxel_mm": 8},
    "experiments": ["eigen1-2"],
    "repeats": 1,
    "design": "holdout",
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
    grey = place(
        segmentation(volume, kind, Preprocessing()).grey if kind == "t1" else ready_map(volume),
        grid,
    )
    views = [project(grey, axis, ALL_CHANNELS) for axis in range(3)]
    return [np.stack([view.full(name) for name in ALL_CHANNELS]) for view in views]


def correlation(one, other, mask):
    return np.corrcoef(one[mask], other[mask])[0, 1]


def subjects(path, **inputs):
    return read_subjects(path, InputSettings(**inputs), path.parent)


def write_files(folder, files):
    """From names to contents. A list of names makes empty files."""
    for name, content in (files if isinstance(files, dict) else dict.fromkeys(files, "")).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def synthetic_head(brain):
    """A dark skull and a bright scalp, each three voxels thick, round a phantom."""
    brain = np.pad(brain, 8)
    distance = ndimage.distance_transform_edt(brain == 0)
    layers = np.select([distance == 0, distance <= 3, distance <= 6], [0, 60, 1300])
    return brain + layers * np.random.default_rng(0).normal(1, 0.05, brain.shape)


def verdicts(rows):
    """Each row's identity, and its age or the cause for which it is left out."""
    return [
        (*row.identity.columns().values(), row.scan.age if row.scan else row.reason.split(":")[0])
        for row in rows
    ]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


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


def execute(*command, succeeds=True, cwd=None, typed="", **environment):
    """Run a command, check how it ended, and return all that it printed."""
    finished = subprocess.run(
        list(map(str, command)),
        env=os.environ | environment,
        cwd=cwd,
        input=typed,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (finished.returncode == 0) == succeeds, finished.stdout
    assert "Traceback" not in finished.stdout, finished.stdout
    return finished.stdout


def eigenage(*arguments, **options):
    return execute(sys.executable, "-m", "eigenage", *arguments, **options)


def run(folder, *flags, **options):
    return eigenage("run", folder, *flags, **options)


@contextmanager
def running(folder, *flags, **environment):
    """The study's controller, in the background. It and its local jobs don't outlive the block."""
    command = [sys.executable, "-m", "eigenage", "run", folder, *flags]
    controller = subprocess.Popen(command, env=os.environ | environment, start_new_session=True)
    try:
        yield controller
    finally:
        with suppress(ProcessLookupError):
            os.killpg(controller.pid, signal.SIGKILL)
        controller.wait()


def wait_for(condition, seconds=180):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.2)
    return value


def epoch_reached(folder):
    """By the study's one training, according to `eigenage status`."""
    found = re.search(r"repeat 0: (?:stopped in )?epoch (\d+) of", eigenage("status", folder))
    return int(found[1]) if found else 0


def results(folder, name):
    return read_rows(folder / "results" / name)


def outcome(folder):
    """All that a study tells its users, times aside."""
    files = (file for file in (folder / "results").rglob("*.csv") if "set-aside" not in file.parts)
    times = {"seconds", "time_to_best_s", "time_total_s"}
    return {
        str(file.relative_to(folder)): [
            {column: cell for column, cell in row.items() if column not in times}
            for row in read_rows(file)
        ]
        for file in files
    }


def jobs(said, rule):
    return len(re.findall(rf"Finished jobid: \d+ \(Rule: {rule}\)", said))


def networks(folder):
    """Everything that each training decided."""
    stored = map(read_arrays, folder.glob("work/store/networks/*/*.safetensors"))
    return {
        (
            record["best_epoch"],
            tuple(epoch["validation_loss"] for epoch in record["curve"]),
            b"".join(weights[name].tobytes() for name in sorted(weights)),
        )
        for weights, record in stored
    }


def other_scan(path, seed, kind="t1"):
    scan = phantom(45, seed, voxel_mm=4)
    nib.save(nifti(scan.t1 if kind == "t1" else scan.grey, 4), path)
    return str(path)


def from_another_scanner(folder, seed):
    """A table's row for a phantom whose cortex comes out far too thin."""
    scan = phantom(age := 25 + seed * 7 % 50, seed, voxel_mm=4)
    t1 = np.where(ndimage.binary_erosion(scan.t1, iterations=3), scan.t1 + 330 * scan.grey, scan.t1)
    nib.save(nifti(t1, 4), path := folder / f"away-{seed}.nii.gz")
    return {"participant_id": f"away-{seed}", "age": age, "t1": str(path)}


def path_without_fast():
    folders = os.environ["PATH"].split(os.pathsep)
    return os.pathsep.join(folder for folder in folders if not Path(folder, "fast").exists())


def install_fast(folder, command):
    """Make `fast` run a shell command, and return a PATH that finds it."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "fast").write_text(f"#!/bin/sh\n{command}\n")
    (folder / "fast").chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"
