"""A synthetic, head-sized, skull-stripped T1. With age its cortex thins and its ventricles grow."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eigenage.imaging.reading.files import Image, write_image
from eigenage.imaging.volume import Doubles, Floats, cropped

FIELD_OF_VIEW_MM = (164, 200, 160)
BRAIN_RADII_MM = np.array([66, 84, 60])
VENTRICLE_RADII_MM = np.array([5, 26, 9])
CSF, GREY, WHITE = 250, 650, 1000
NOISE_SD = 25
FOLD_WAVES = 6

Coordinates = tuple[Doubles, ...]


class Phantom(NamedTuple):
    t1: Floats
    grey: Floats  # the true fractions


def phantom(age: float, seed: int, voxel_mm: float) -> Phantom:
    """The seed decides the person: size, position, folds, bias field and noise."""
    random = np.random.default_rng(seed)
    ageing = (age - 20) / 60 + random.normal(0, 0.03)
    sides = (np.arange(0, mm, voxel_mm) - mm / 2 + random.uniform(-2, 2) for mm in FIELD_OF_VIEW_MM)
    at = np.ix_(*sides)

    def share_beyond(distance: Doubles, edge: float) -> Doubles:
        return np.clip((distance - edge) / voxel_mm + 0.5, 0, 1)

    depth = _depth(at, BRAIN_RADII_MM * random.uniform(0.97, 1.03, 3))
    folded_depth = depth - 3 * _folds(at, random)
    tissue = share_beyond(folded_depth, 3 + 2 * ageing)
    white = share_beyond(folded_depth, 17 - 3 * ageing)
    for side in (-12, 12):
        radii = VENTRICLE_RADII_MM * (1 + ageing * np.array([1, 0.4, 0.8]))
        outside = 1 - share_beyond(_depth((at[0] - side, *at[1:]), radii), 0)
        tissue, white = tissue * outside, white * outside

    clean = CSF + (GREY - CSF) * tissue + (WHITE - GREY) * white
    bias = np.exp(sum(axis * random.normal(0, 0.0005) for axis in at))
    noisy = np.maximum(clean * bias + random.normal(0, NOISE_SD, clean.shape), 1).round()
    brain = depth > 0
    return Phantom(*(np.asarray(image * brain, np.float32) for image in (noisy, tissue - white)))


def _depth(at: Coordinates, radii: ArrayLike) -> Doubles:
    """Roughly how many mm each point lies inside an ellipsoid."""
    radii = np.asarray(radii)
    reach = np.sqrt(sum((axis / radius) ** 2 for axis, radius in zip(at, radii, strict=True)))
    return np.asarray((1 - reach) * radii.min())


def _folds(at: Coordinates, random: np.random.Generator) -> Doubles:
    """Plane waves about 25 mm long, in random directions, summed to a variance of 1."""
    directions = random.normal(size=(FOLD_WAVES, 3))
    waves = directions / np.linalg.norm(directions, axis=1, keepdims=True) * 2 * np.pi / 25
    phases = (x * at[0] + y * at[1] + z * at[2] + random.uniform(0, 2 * np.pi) for x, y, z in waves)
    return np.asarray(
        sum(np.sin(phase.astype(np.float32)) for phase in phases) / np.sqrt(FOLD_WAVES / 2)
    )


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
