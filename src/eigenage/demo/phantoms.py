"""A synthetic, skull-stripped T1: the template, warped, and given folds and tissues of its own.

With age its ventricles grow, and its cortex thins at the front more than at the back. People also
differ in how much of each tissue they have, so volumes alone tell age badly.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from eigenage.config.preprocessing import Grid
from eigenage.imaging.checks.samples import Mask
from eigenage.imaging.reading.files import Image, write_image
from eigenage.imaging.registration.fields import Field, blurred, doubled, moved, places_of
from eigenage.imaging.registration.template import COARSE, FINE, shipped_template
from eigenage.imaging.volume import Floats, cropped

FIELD_OF_VIEW_MM = (164, 200, 168)
CSF, GREY, WHITE = 250, 650, 1000
NOISE_SD = 25
SURFACE, VENTRICLES = 0.25, 0.7  # the template's intensity there
MAX_GREY_IN_WHITE = 0.42
FAR_MM = 100  # distances are kept above zero, which is what a field has outside its grid


class Phantom(NamedTuple):
    t1: Floats
    grey: Floats  # the true fractions


def phantom(age: float, seed: int, voxel_mm: float) -> Phantom:
    """The seed decides the person: size, pose, shape, folds, bias field and noise."""
    random = np.random.default_rng(seed)
    ageing = (age - 20) / 60 + random.normal(0, 0.03)
    grid = Grid(tuple(int(np.ceil(mm / voxel_mm)) for mm in FIELD_OF_VIEW_MM), voxel_mm)
    at = _in_the_template(places_of(grid), random)
    depth, into_ventricles, into_white = (each.at(at) - FAR_MM for each in _distances())
    folds, frontness = _noise(random, 3.2).at(at), np.tanh(at[1] / 40)
    more_csf, more_white, wider_ventricles = random.uniform(-0.8, 0.8, 3)

    def share(distance: Floats) -> Floats:
        return np.clip(distance / voxel_mm + 0.5, 0, 1)

    folded = depth - 3 * folds
    tissue = share(folded - (1.5 + more_csf + ageing * (1.5 + 2.5 * frontness)))
    tissue *= share(-into_ventricles - wider_ventricles - 3.5 * ageing)
    in_white = np.minimum(folded - 9, into_white - 2 * folds)
    white = np.minimum(tissue, share(in_white + more_white + ageing * frontness))

    clean = CSF + (GREY - CSF) * tissue + (WHITE - GREY) * white
    bias = np.exp(np.tensordot(random.normal(0, 0.0005, 3), at, axes=1))
    noisy = np.maximum(clean * bias + random.normal(0, NOISE_SD, clean.shape), 1).round()
    brain = depth > 0
    return Phantom(*(np.asarray(image * brain, np.float32) for image in (noisy, tissue - white)))


def _in_the_template(places: Floats, random: np.random.Generator) -> Floats:
    affine = np.eye(4)
    turn = Rotation.from_rotvec(random.normal(0, 2, 3), degrees=True).as_matrix()
    affine[:3] = np.column_stack([turn * random.uniform(0.97, 1.03, 3), random.uniform(-2, 2, 3)])
    warp = np.array([_noise(random, 16).at(places) for _ in range(3)], np.float32)
    return moved(places, affine) + warp


def _noise(random: np.random.Generator, blur_mm: float) -> Field:
    """Smooth, with a standard deviation of 1."""
    values = blurred(random.standard_normal(COARSE.shape, np.float32), blur_mm / COARSE.voxel_mm)
    return Field(values / values.std(), COARSE.voxel_mm)


@cache
def _distances() -> list[Field]:
    """How many mm each place lies inside the template's brain, ventricles and white matter."""

    def inside(mask: Mask) -> Field:
        mm = FINE.voxel_mm
        inward, outward = (ndimage.distance_transform_edt(each, mm) for each in (mask, ~mask))
        signed = np.where(mask, inward - mm / 2, mm / 2 - outward)
        return Field((signed + FAR_MM).astype(np.float32), mm)

    template = shipped_template(1)
    t1, grey = template.t1, doubled(template.grey)
    brain = inside(ndimage.binary_fill_holes(t1 > SURFACE))
    is_deep = brain.values > FAR_MM + 26
    is_white = (brain.values > FAR_MM + 10) & (grey < MAX_GREY_IN_WHITE)
    return [brain, inside(is_deep & (t1 < VENTRICLES)), inside(is_white)]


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
