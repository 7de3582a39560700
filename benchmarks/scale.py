"""What large studies cost: `make scale` runs the paper's experiments on synthetic cohorts.

Every job really runs, but on coarse grey-matter maps and for one epoch. The studies stay in the
folder given, and a second call repeats only the quick measurements. Disk use is measured on the
real scans in EIGENAGE_TEST_DATA, if that is set.
"""

import os
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import yaml
from measuring import cost, typical_cost

from eigenage.cli.study import WORKFLOW_ROOT
from eigenage.cohort.designs import SETS
from eigenage.demo.phantoms import phantom
from eigenage.imaging.reading.files import Image, write_image
from eigenage.imaging.volume import cropped

SIZES = (2_900, 29_035)
VOXEL_MM = 16
SHORTCUTS = {
    "grid": {"shape": [13, 16, 16], "voxel_mm": VOXEL_MM},
    "training": {"recipe": "paper", "epochs": 1, "batch_size": 256, "device": "cpu"},
}


def write_subject(study, number):
    """Write a synthetic map, and return its row of the table."""
    age, path = 44 + number * 7919 % 380 / 10, f"gm/{number % 100}/{number}.nii.gz"
    grey = cropped(phantom(age, number, VOXEL_MM).grey, (VOXEL_MM,) * 3)
    write_image(study / path, Image(grey, np.diag([*grey.voxel_mm, 1.0])))
    return f"synthetic-{number}\t{age:.1f}\t{path}\n"


def write_study(study, size):
    study.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor() as pool:
        rows = pool.map(write_subject, [study] * size, range(size), chunksize=500)
        (study / "subjects.tsv").write_text("".join(["participant_id\tage\tgm\n", *rows]))
    write_config(study, SHORTCUTS)


def write_config(study, changes):
    paper = yaml.safe_load((WORKFLOW_ROOT / "config/paper.yaml").read_text())
    (study / "config.yaml").write_text(yaml.safe_dump(paper | changes))


def measure_first_run(study):
    planned = typical_cost("run", study, "--dry-run", saying="Job stats")
    yield "dry run, before the first run", planned
    yield "jobs", re.search(r"^total +(\d+)", planned.said, re.MULTILINE)[1]
    yield "`segment`, `project` and `qc`", cost("run", study, "--until", "qc")
    yield "`gather`", cost("run", study, "--until", "gather")
    yield "`train` and `evaluate`", cost("run", study, "--until", "evaluate")
    yield "`results`, with the models and the report", cost("run", study)
    yield "report.html", f"{(study / 'results/report.html').stat().st_size / 1e6:.2f} MB"


def measure_finished(study, size):
    yield "dry run, when finished", typical_cost("run", study, "-n", saying="Nothing to be done")
    yield "a run with nothing to do", typical_cost("run", study, saying="Nothing to be done")
    yield "`eigenage check`", typical_cost("check", study, saying=f"{size:,} scans")
    yield "`eigenage status`", typical_cost("status", study, saying="up to date")
    tops = [study / name for name in ("work", "results", ".snakemake")]
    listings = [(folders, files) for top in tops for _, folders, files in os.walk(top)]
    yield "files a scan, all counted", f"{sum(len(files) for _, files in listings) / size:.1f}"
    yield "entries in the fullest folder", max(sum(map(len, listing)) for listing in listings)


def measure_disk(data, study):
    """A study needs six people: three from each of two cohorts."""
    scans = [*sorted(data.glob("ixi-1mm/t1/*")), *sorted(data.glob("ds002748/sub-*/anat/*"))[:3]]
    rows = ["participant_id\tage\tt1\tsplit\n"]
    rows += [f"{n}\t50\t{path}\t{SETS[n % 3]}\n" for n, path in enumerate(scans)]
    (study / "subjects.tsv").write_text("".join(rows))
    write_config(study, {"segmenter": "builtin"})
    yield "up to `gather`", cost("run", study, "--until", "gather")
    for part in ("scans", "gathered"):
        sizes = [file.stat().st_size for file in study.glob(f"work/store/{part}/*/*")]
        yield (
            f"store/{part}",
            f"{len(sizes)} files, {sum(sizes) / len(rows[1:]) / 1e6:.2f} MB a scan",
        )


def show(figures):
    for name, figure in figures:
        print(f"  {name}: {figure}", flush=True)


def main(folder):
    if data := os.environ.get("EIGENAGE_TEST_DATA"):
        print("Real scans at 1 mm, with the paper's 12 channels")
        with tempfile.TemporaryDirectory() as study:
            show(measure_disk(Path(data).resolve(), Path(study)))
    for size in SIZES:
        study = folder / str(size)
        print(f"\n{size:,} synthetic subjects: CPU time and peak memory", flush=True)
        if not (study / "config.yaml").exists():
            write_study(study, size)
            show(measure_first_run(study))
        show(measure_finished(study, size))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
