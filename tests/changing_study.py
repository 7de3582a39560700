"""A finished synthetic study that a test can change and run again."""

import os
import shutil
from collections import Counter
from pathlib import Path

from helpers import jobs, other_scan, results, run, write_study

from eigenage.cohort.designs import Holdout
from eigenage.cohort.scan import Identity, Scan

SETTINGS = {"batches": 2, "training": {"epochs": 2, "batch_size": 4, "device": "cpu"}}


def fault(name):
    return {"FAULT": name, "PYTHONPATH": str(Path(__file__).with_name("faults"))}


def set_of(name):
    return Holdout(1, 1, seed=0).sets(Scan(Identity(name), 50, None))[0]


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


class ChangingStudy:
    def __init__(self, finished, rows, folder):
        self.folder = shutil.copytree(finished, folder / "study")
        self.rows = [dict(row) for row in rows]
        self.settings = dict(SETTINGS)
        self.said = ""
        self._seeds = iter(range(1000, 2000))

    def person(self, in_set):
        return next(row for row in self.rows if set_of(row["participant_id"]) == in_set)

    def own_copy(self, row, name):
        """Give the row a copy of its scan, which the test is free to change."""
        row["t1"] = str(shutil.copy(row["t1"], self.folder.parent / f"{name}.nii.gz"))
        return Path(row["t1"])

    def add(self, in_set):
        seed = next(seed for seed in self._seeds if set_of(f"new-{seed}") == in_set)
        t1 = other_scan(self.folder.parent / f"new-{seed}.nii.gz", seed)
        self.rows.append({"participant_id": f"new-{seed}", "age": "45", "t1": t1})
        return self.rows[-1]

    def write(self):
        return write_study(self.folder, self.rows, **self.settings)

    def results(self, name):
        return results(self.folder, name)

    def stored(self, pattern):
        return sorted((self.folder / "work/store").glob(pattern))

    def rerun(self, *flags, **options):
        """Count the maps, views and networks really computed, and the training jobs."""
        before = self._stored_files()
        self.said = run(self.write(), *flags, **options)
        counts = Counter(_kind(path) for path, *_ in self._stored_files() - before)
        return dict(counts + Counter(train_jobs=jobs(self.said, "train")))

    def _stored_files(self):
        files = set(self.stored("*/*/[!.]*.safetensors")) - set(self.stored("*/*/*.inspection.*"))
        return {(path, path.stat().st_ino, path.stat().st_mtime_ns) for path in files}


def _kind(path):
    return "networks" if "networks" in path.parts else "maps" if ".map." in path.name else "views"
