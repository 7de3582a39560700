"""How brain age holds on another scanner, and under a tilt or another image quality.

Each study stays in the folder given, so a second call goes on from where the first stopped.
"""

import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

import nibabel as nib
import numpy as np
from helpers import nifti, results
from measuring import REAL_COHORTS, print_table, real_cohort, run_study
from scipy import ndimage

import eigenage
from eigenage.imaging.reading.files import decode_image
from eigenage.model.scanners import distance

SEEDS = (31, 32, 33)
HOME, *OTHERS = REAL_COHORTS
EXPERIMENTS = ["morphometry", "eigen1-2", "moment1-2", "morphometry+eigen1-2"]
SPLITS = ["test"] * 3 + ["validation"] + ["train"] * 6


def tilted(t1, voxel_mm, degrees=20, order=5):
    """About the left-right axis, by a spline of this order. Order 0 keeps each voxel's value."""
    t1 = np.pad(t1, 16)
    brain = ndimage.rotate(1.0 * (t1 > 0), degrees, (1, 2), reshape=False, order=1) > 0.5
    filled = t1[tuple(ndimage.distance_transform_edt(t1 == 0, None, False, True))]
    turned = ndimage.rotate(filled, degrees, (1, 2), reshape=False, order=order)
    return turned.clip(min=filled.min()) * brain


def blurred(t1, voxel_mm):
    sums, shares = (ndimage.gaussian_filter(x, 1.2 / voxel_mm) for x in (t1, 1.0 * (t1 > 0)))
    return np.divide(sums, shares, out=np.zeros(t1.shape), where=t1 > 0)


def tighter(t1, voxel_mm):
    return t1 * (ndimage.distance_transform_edt(t1 > 0, voxel_mm) > 2.01)


CHANGES = {
    "a tilt of 20 degrees, by nearest voxel": partial(tilted, order=0),
    "a tilt of 20 degrees, by splines": tilted,
    "a tilt of 2 degrees, by splines": partial(tilted, degrees=2),
    "a blur of 1.2 mm": blurred,
    "a mask 2 mm tighter": tighter,
    "a gamma of 1.4": lambda t1, voxel_mm: t1**1.4,
}


def at_home(folder, scans):
    for seed in SEEDS:
        run_study(folder, {HOME: scans[HOME]}, experiments="morphometry", design="kfold", seed=seed)
        row = results(folder, "results.csv")[0]
        yield seed, *(f"{float(row[name]):.2f}" for name in ("mae", "mae_low", "mae_high", "r"))


def sites_left_out(folder, scans):
    run_study(folder, scans, experiments="morphometry", design="leave-one-site-out")
    for row in results(folder, "tables/subgroups.csv"):
        if row["by"] == "site":
            yield row["name"], f"{float(row['mae']):.1f}", f"{float(row['mean_gap']):+.1f}"


def answers(model, readings, scans):
    """The MAE, the mean gap, the share inside the intervals, and the share found unfamiliar."""
    ages = [scan.age for scan in scans]
    rows = [model.answer(*pair, allow_unfamiliar=True) for pair in zip(readings, ages, strict=True)]
    gaps = np.array([row["gap"] for row in rows])
    held = [
        abs(row["gap"]) <= row["upper"] - row["predicted_age"] for row in rows if "lower" in row
    ]
    distances = [distance(each.traits, model.card.scanners[0]) for each in readings]
    unfamiliar = sum("unlike the scanners" in row["flags"] for row in rows)
    return (
        *(f"{np.abs(gaps).mean():.1f}", f"{gaps.mean():+.1f}", f"{sum(held)} of {len(held)}"),
        *(f"{unfamiliar} of {len(rows)}", f"{min(distances):.1f} to {max(distances):.1f}"),
    )


def changed(scans, change, folder):
    for number, scan in enumerate(scans):
        volume = decode_image(scan.source.read()).volume
        values = change(np.pad(volume.values, 2), np.array(volume.voxel_mm))
        nib.save(nifti(values, volume.voxel_mm), path := Path(folder, f"{number}.nii"))
        yield replace(scan.source, path=path)


def shifts(models, readings, scans):
    """The mean shift, and the mean of its size."""
    for name, change in CHANGES.items():
        with tempfile.TemporaryDirectory() as folder:
            sources, cells = list(changed(scans, change, folder)), []
            for experiment, model in models.items():
                pairs = zip(sources, readings[experiment], strict=True)
                moves = [model.read(source).predicted - old.predicted for source, old in pairs]
                cells.append(f"{fmean(moves):+.1f} ({fmean(map(abs, moves)):.1f})")
        yield name, *cells


def main(folder):
    scans = {name: real_cohort(name) for name in REAL_COHORTS}
    print_table(("seed", "MAE", "from", "to", "r"), at_home(folder / "home", scans))
    columns = ("MAE", "mean gap", "in the interval", "unfamiliar", "distance")

    def read(model, scans):
        return [model.read(scan.source) for scan in scans]

    model = eigenage.load_model(folder / "home/results/models/morphometry")
    rows = ((name, *answers(model, read(model, scans[name]), scans[name])) for name in OTHERS)
    print_table((f"morphometry of {HOME}, on", *columns), rows)
    print_table(("site left out", "MAE", "mean gap"), sites_left_out(folder / "sites", scans))

    def split_of(site, number):
        return SPLITS[number % len(SPLITS)]

    study = folder / "holdout"
    run_study(study, {HOME: scans[HOME]}, split_of, experiments=EXPERIMENTS, seed=SEEDS[0])
    models = {name: eigenage.load_model(study / "results/models" / name) for name in EXPERIMENTS}
    scans[HOME] = [scan for n, scan in enumerate(scans[HOME]) if split_of(HOME, n) == "test"]
    readings = {name: read(model, scans[HOME]) for name, model in models.items()}
    rows = [(name, HOME, *answers(models[name], readings[name], scans[HOME])) for name in models]
    network = models["eigen1-2"]
    rows += [("eigen1-2", n, *answers(network, read(network, scans[n]), scans[n])) for n in OTHERS]
    print_table(("model", "scans", *columns), rows)
    print_table(("shift from", *models), shifts(models, readings, scans[HOME]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
