"""Registration beside ANTs, the cost of morphometry, and the checks that rest on the template.

ANTS_PYTHON names a Python that has antspyx, which has no build for Python 3.15.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from base64 import b64decode, b64encode
from itertools import combinations
from pathlib import Path

import numpy as np
from measuring import (
    REAL_COHORTS,
    in_fresh_process,
    print_table,
    real_cohort,
    reference_scans,
    typical_seconds,
)
from scanners import tilted
from scipy import ndimage

from eigenage.config.preprocessing import Preprocessing
from eigenage.errors import UnusableScanError
from eigenage.imaging.inspection import Inspection
from eigenage.imaging.reading.files import decode_image
from eigenage.imaging.registration import morphometry
from eigenage.imaging.registration.affine import at_centre_of_mass
from eigenage.imaging.registration.fields import coarsened
from eigenage.imaging.registration.pose import QUARTER_TURNS, find_pose
from eigenage.imaging.registration.template import FINE, shipped_template
from eigenage.imaging.registration.traits import SAME_FOLDS, same_brains
from eigenage.imaging.registration.warping import register
from eigenage.imaging.tissues.segmentation import segmentation
from eigenage.imaging.volume import cropped
from eigenage.learning.ridge.morphometry import PENALTY
from eigenage.learning.ridge.regression import fit_stretched_ridge

TEMPLATE, STEPS, LARGE_STUDY = shipped_template(1), Preprocessing(), 29_035
SYN = """
import sys, time, ants, numpy as np
fixed, moving = (ants.from_numpy(np.load(path), spacing=(2, 2, 2)) for path in sys.argv[1:3])
started = time.process_time()
warped = ants.registration(fixed, moving, "SyN", outprefix=sys.argv[3])["warpedmovout"]
print(time.process_time() - started)
np.save(sys.argv[3], warped.numpy())
"""


def by_ants(t1):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("fixed.npy", "moving.npy", "warped.npy")]
        np.save(files[0], TEMPLATE.t1), np.save(files[1], t1.values)
        environment = {"ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "1"}
        command = [os.environ["ANTS_PYTHON"], "-c", SYN, *files]
        return float(subprocess.check_output(command, env=environment)), np.load(files[2])


def beside_ants(name, scan):
    """Both start from the same array, with no hint of its pose."""
    t1 = coarsened(segmentation(volume_of(scan), "t1", STEPS).t1, FINE.voxel_mm)
    inner = TEMPLATE.inner

    def ours():
        return t1.at(register(t1, at_centre_of_mass(t1), TEMPLATE).places(inner))

    def fit(warped):
        return f"{np.corrcoef(warped, TEMPLATE.t1[inner])[0, 1]:.3f}"

    seconds, (theirs, warped) = typical_seconds(ours), by_ants(t1)
    times = f"{theirs:.1f} s", f"{seconds:.3f} s", f"{theirs / seconds:.0f}x"
    return name, *times, fit(warped[inner]), fit(ours())


def cost_of_morphometry(label, path):
    volume = decode_image(path.read_bytes()).volume
    found = segmentation(volume, "t1", STEPS)
    segmenting = typical_seconds(lambda: segmentation(volume, "t1", STEPS))
    ours = typical_seconds(
        lambda: morphometry.features(found.t1, find_pose(found.grey, TEMPLATE).fit.affine, TEMPLATE)
    )
    return label, f"{segmenting:.2f} s", f"{ours:.2f} s", f"{ours / segmenting:.2f}"


def volume_of(scan):
    return decode_image(scan.source.read()).volume


def under_a_wrong_header(volume, turn):
    axes, signs = np.abs(turn).argmax(axis=1), turn.sum(axis=1).astype(int)
    values = volume.full().transpose(axes)[:: signs[0], :: signs[1], :: signs[2]]
    return cropped(values, tuple(np.take(volume.voxel_mm, axes)))


def is_refused(check, *arguments):
    try:
        check(*arguments)
    except UnusableScanError:
        return True
    return False


def agreement(one, other):
    bits = (np.unpackbits(np.frombuffer(b64decode(each), np.uint8)) for each in (one, other))
    return np.equal(*bits).mean()


def copy_of(t1):
    """Resampled to 1.5 mm, and tilted by 10 degrees."""
    zooms, voxel_mm = np.divide(t1.voxel_mm, 1.5), np.full(3, 1.5)
    values = ndimage.zoom(t1.values, zooms, order=1) * ndimage.zoom(t1.values > 0, zooms, order=0)
    return cropped(tilted(values, voxel_mm, 10).astype(np.float32), (1.5,) * 3)


def checks(name):
    """Each map is tried under all 23 wrong headers, and each scan under one, from its file on."""
    fits, prints, copies, maps_caught, scans_caught = [], [], [], 0, 0
    for number, scan in enumerate(scans := real_cohort(name)):
        inspection = Inspection(volume := volume_of(scan), "t1", STEPS)
        fits.append(inspection.measures["template_fit"]), prints.append(inspection.folds())
        turned = (under_a_wrong_header(inspection.found.grey, each) for each in QUARTER_TURNS[1:])
        maps_caught += sum(is_refused(find_pose, each, TEMPLATE) for each in turned)
        wrong = under_a_wrong_header(volume, QUARTER_TURNS[1 + 5 * number % 23])
        scans_caught += is_refused(Inspection, wrong, "t1", STEPS)
        if number % 4 == 1:
            copy = Inspection(copy_of(inspection.found.t1), "t1", STEPS)
            copies.append(agreement(copy.folds(), prints[-1]))
    others = [agreement(*pair) for pair in combinations(prints, 2)]
    return (
        *(name, f"{min(fits):.2f} to {max(fits):.2f}", f"{maps_caught} of {23 * len(scans)}"),
        *(f"{scans_caught} of {len(scans)}", f"{min(others):.2f} to {max(others):.2f}"),
        f"{min(copies):.2f} to {max(copies):.2f}",
        f"{sum(each > SAME_FOLDS for each in copies)} of {len(copies)}",
    )


def fit_of_a_large_study():
    """Synthetic features, with 500 modes that fall off as real ones do, over noise."""
    random, size = np.random.default_rng(0), len(TEMPLATE.feature_means)
    modes = random.standard_normal((500, size), np.float32) / np.arange(1, 501)[:, None] ** 0.5 / 4
    modes, features = modes.astype(np.float32), np.empty((LARGE_STUDY, size), np.float16)
    scores = random.standard_normal((LARGE_STUDY, len(modes)), np.float32)
    for rows in np.array_split(np.arange(LARGE_STUDY), 100):
        noise = 0.7 * random.standard_normal((len(rows), size), np.float32)
        features[rows] = scores[rows] @ modes + noise
    ages = 60 + 3 * scores[:, :10].sum(axis=1) + random.normal(0, 3, LARGE_STUDY)
    started = time.process_time()
    fit_stretched_ridge(features, ages, PENALTY)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return f"{time.process_time() - started:.0f} CPU s, {peak:.1f} GB"


def search_of_a_large_study():
    random = np.random.default_rng(0)
    prints = [b64encode(random.bytes(128)).decode() for _ in range(LARGE_STUDY - 1)]
    prints, people = [*prints, prints[7]], list(map(str, range(LARGE_STUDY)))
    assert same_brains(prints, people) == {7: LARGE_STUDY - 1, LARGE_STUDY - 1: 7}
    return f"{typical_seconds(lambda: same_brains(prints, people), runs=1):.1f} CPU s"


if __name__ == "__main__":
    if "ANTS_PYTHON" not in os.environ:
        sys.exit(__doc__.splitlines()[-1])
    print_table(
        ("scan of", "`SyN`", "ours", "ratio", "fit of `SyN`", "our fit"),
        (beside_ants(name, real_cohort(name)[n]) for name in REAL_COHORTS for n in (1, 3)),
    )
    print_table(
        ("scan", "segmenting", "pose and morphometry", "ratio"),
        (cost_of_morphometry(label, t1) for label, t1, _ in reference_scans("ixi-1mm")),
    )
    print(f"\nFitting {LARGE_STUDY:,} synthetic people: {in_fresh_process(fit_of_a_large_study)}")
    print(f"Finding a copy among as many synthetic fingerprints: {search_of_a_large_study()}")
    columns = ("fit", "wrong maps caught", "wrong scans caught", "two people", "copies")
    print_table(("scans", *columns, "copies caught"), map(checks, REAL_COHORTS))
