"""A synthetic cohort on disk."""

from pathlib import Path

import numpy as np

from eigenage.demo.phantom import phantom
from eigenage.imaging.files import Image, write_image
from eigenage.imaging.volume import cropped


def write_cohort(table: Path, people: int, voxel_mm: float = 2) -> None:
    """Write a subject table, and a synthetic T1 for each of its rows in `t1/` beside it."""
    ages = np.random.default_rng(0).permutation(np.linspace(20, 80, people)).round(1)
    names = [f"synthetic-{number + 1:02}" for number in range(people)]
    rows = [f"{name}\t{age}\tt1/{name}.nii.gz\n" for name, age in zip(names, ages, strict=True)]
    table.parent.mkdir(parents=True, exist_ok=True)
    table.write_text("".join(["participant_id\tage\tt1\n", *rows]))
    for seed, (name, age) in enumerate(zip(names, ages, strict=True)):
        t1 = cropped(phantom(age, seed, voxel_mm).t1, (voxel_mm,) * 3)
        affine = np.diag([*t1.voxel_mm, 1.0])
        write_image(table.parent / "t1" / f"{name}.nii.gz", Image(t1, affine))
