"""A stand-in for FSL's `fast` that keeps its command-line contract, traps included.

It is stricter in one way: it fails on input that the real program would silently get wrong or
treat differently. Its segmentation is a crude k-means.
"""

import argparse
import os
import sys
from pathlib import Path

import nibabel as nib
import numpy as np

ABORT = 134


def fail(status, message):
    print(message, file=sys.stdout if status == 255 else sys.stderr)
    sys.exit(status)


def tissue_fractions(intensities):
    means = np.linspace(*np.percentile(intensities, [2, 98]), 3)
    for _ in range(10):
        nearest = abs(intensities - means[:, None]).argmin(0)
        means = np.array([intensities[nearest == tissue].mean() for tissue in range(3)])
    return [np.interp(intensities, means, pure).round(2) for pure in np.eye(3)]


def main():
    if "FSLDIR" not in os.environ:
        fail(ABORT, "terminate called after throwing an instance of 'std::logic_error'")
    parser = argparse.ArgumentParser()
    parser.error = lambda message: fail(1, f"Usage: fast [options] file(s). {message}")
    parser.add_argument("-o")
    parser.add_argument("-n", choices=["3"])
    parser.add_argument("-t", choices=["1"])
    parser.add_argument("image")
    options = parser.parse_args()
    if options.image != sys.argv[-1]:
        parser.error("the image comes last")
    try:
        image = nib.load(options.image)
        t1 = image.get_fdata().reshape(image.shape[:3])
    except Exception as error:
        fail(ABORT, f"Image Exception: {error}")

    if not np.isfinite(t1).all() or t1.min() < 0 or len(np.unique(t1)) < 3:
        fail(255, "Exception: not enough classes detected to init KMeans")
    brain = t1 > 0
    if nib.aff2axcodes(image.affine) != ("R", "A", "S") or abs(np.median(t1[brain]) - 1000) > 0.01:
        fail(2, "stand-in: the scan must be in RAS order, with a median of 1,000")
    fractions = tissue_fractions(t1[brain])

    suffix = {"NIFTI": ".nii", "NIFTI_GZ": ".nii.gz"}.get(os.environ.get("FSLOUTPUTTYPE"))
    if not suffix:
        fail(1, "ERROR:: Environment variable FSLOUTPUTTYPE is not set!")
    base = (options.o or options.image).replace(".nii.gz", "").replace(".nii", "")
    if not Path(base).parent.is_dir():
        fail(ABORT, "Image Exception: failed to open file for writing")
    for tissue, fraction in enumerate(fractions):
        values = np.zeros(t1.shape, np.float32)
        values[brain] = np.clip(fraction, 6.6e-7, 0.99999934)
        nib.save(nib.Nifti1Image(values, image.affine), f"{base}_pve_{tissue}{suffix}")


if __name__ == "__main__":
    main()
