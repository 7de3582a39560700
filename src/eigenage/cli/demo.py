"""`eigenage demo`: a small study of synthetic scans."""

from pathlib import Path

from eigenage.cli.study import run
from eigenage.config.file import commented_config
from eigenage.demo.phantoms import write_cohort
from eigenage.errors import EigenageError

PEOPLE = 60
TABLE = "synthetic-subjects.tsv"
SETTINGS = {
    "subjects": TABLE,
    "grid": {"shape": [52, 64, 64], "voxel_mm": 4},
    "repeats": 2,
    "design": "kfold",
    "folds": 3,
    "training": {"epochs": 120, "device": "cpu"},
    "batches": 2,
}


def demo(folder: Path) -> None:
    config = folder / "config.yaml"
    if not (folder / TABLE).exists() and any(folder.glob("*")):
        raise EigenageError(f"{folder} holds other files. Give the demo a new or empty folder.")
    print(
        f"This demo uses {PEOPLE} synthetic scans: phantoms whose frontal cortex thins and whose "
        "ventricles grow with age.\nIts errors say nothing about accuracy on real brains."
    )
    if not config.exists():
        write_cohort(folder / TABLE, PEOPLE)
        config.write_text(commented_config(SETTINGS), encoding="utf-8")
    run(folder, flags=["--forcerun", "results"])  # so that a second demo prints the table too
