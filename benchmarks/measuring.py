"""What the benchmarks share: clocks, fresh processes, the real scans, and tables."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple

from helpers import write_study

from eigenage.cohort.subjects import read_subjects
from eigenage.config.settings import InputSettings
from eigenage.progress import amount

RUNS = 5
REAL_COHORTS = ("ixi-2mm", "ds002748", "ds000011")


class Cost(NamedTuple):
    cpu_seconds: float  # of the command and all its jobs
    peak_bytes: int  # of the largest among them
    seconds: float
    said: str

    def __str__(self):
        return (
            f"{self.cpu_seconds:,.{2 if self.cpu_seconds < 2 else 1}f} s, {amount(self.peak_bytes)}"
        )


def python_cost(*arguments):
    # A child's peak memory starts from its parent's, so the parent must be small.
    launcher = (
        "import os, sys\n"
        "child = os.spawnv(os.P_NOWAIT, sys.executable, [sys.executable, *sys.argv[1:]])\n"
        "_, status, usage = os.wait4(child, 0)\n"
        "print('\\n.', status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)"
    )
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        command = [sys.executable, "-S", "-c", launcher, *map(str, arguments)]
        subprocess.run(command, stdout=output, stderr=output, check=True)
        seconds = time.perf_counter() - started
        output.seek(0)
        said, status, cpu_seconds, peak_bytes = output.read().rsplit(maxsplit=3)
    if int(status):
        sys.exit(said)
    return Cost(float(cpu_seconds), int(peak_bytes), seconds, said)


def cost(*command):
    return python_cost("-m", "eigenage", *command)


def typical_cost(*command, saying=""):
    costs = [cost(*command) for _ in range(RUNS)]
    assert all(saying in each.said for each in costs), costs[0].said
    return sorted(costs)[RUNS // 2]


def typical_seconds(work, clock=time.process_time, runs=RUNS):
    """The median, after a first call that loads compiled code."""

    def once():
        started = clock()
        work()
        return clock() - started

    work()
    return median(once() for _ in range(runs))


def in_fresh_process(function, *arguments):
    """So that a baseline gets none of our settings for torch and the allocator."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def real_scans():
    return Path(os.environ.get("EIGENAGE_TEST_DATA") or sys.exit("Set EIGENAGE_TEST_DATA first."))


def real_cohort(name):
    folder = real_scans().resolve() / name
    table = folder / "subjects.tsv"
    rows = read_subjects(table if table.exists() else folder, InputSettings(), folder)
    return [row.scan for row in rows if row.scan]


def run_study(folder, scans_by_site, split_of=lambda site, number: None, **settings):
    """On the 2 mm grid, with everyone as a control. Any study there is brought up to date."""
    rows = [
        {"participant_id": f"{site}-{scan.identity.participant_id}", "age": scan.age}
        | {"t1": scan.source.path, "site": site}
        | ({"split": split} if (split := split_of(site, number)) else {})
        for site, scans in scans_by_site.items()
        for number, scan in enumerate(scans)
    ]
    usual = {"grid": {"shape": [104, 128, 128], "voxel_mm": 2}, "training": {}, "repeats": 4}
    return cost("run", write_study(folder, rows, **usual | {"batches": 2} | settings))


def reference_scans(pattern="ixi-*"):
    """A label, the T1 and FAST's map, for each scan that has one."""
    for reference in sorted(real_scans().glob(f"{pattern}/fast/*_pve_1.nii.gz")):
        cohort, name = reference.parents[1], reference.name.removesuffix("_pve_1.nii.gz")
        yield f"{name.split('-')[0]}, {cohort.name[-3]} mm", cohort / f"t1/{name}.nii.gz", reference


def print_table(columns, rows):
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
