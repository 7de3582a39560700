"""Segmentation by FSL's `fast`."""

import os
import subprocess
import tempfile
from dataclasses import replace
from math import prod
from pathlib import Path

import numpy as np

from eigenage.errors import EigenageError, UnusableScanError
from eigenage.imaging.reading.files import Image, decode_image, write_image
from eigenage.imaging.tissues.fsl_path import find_fast
from eigenage.imaging.volume import TISSUES, TissueMaps, Volume

REJECTED_THE_IMAGE = 255


def segment(t1: Volume) -> TissueMaps:
    """For a standardised T1."""
    fast = find_fast()
    # Without FSLDIR `fast` aborts; without FSLOUTPUTTYPE it computes and then writes nothing.
    environment = os.environ | {
        "FSLDIR": os.environ.get("FSLDIR") or str(fast.parents[1]),
        "FSLOUTPUTTYPE": "NIFTI",
    }
    with tempfile.TemporaryDirectory(prefix="eigenage-") as folder:
        write_image(Path(folder, "t1.nii"), Image(t1, np.diag([*t1.voxel_mm, 1])))
        # Relative names, because `fast` cuts ".nii" out of any part of its output path.
        finished = subprocess.run(
            [fast, "-t", "1", "-n", "3", "-o", "tissue", "t1.nii"],
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        said = " ".join(finished.stdout.split())[-300:]
        if finished.returncode not in (0, REJECTED_THE_IMAGE):
            # The image that we wrote is sound, so the installation or the machine is at fault.
            raise EigenageError(f"{fast} failed with status {finished.returncode}: {said}")
        if finished.returncode:
            raise UnusableScanError(f"FAST could not segment it: {said}")
        outputs = [Path(folder, f"tissue_pve_{tissue}.nii") for tissue in range(3)]
        if not all(
            out.exists() and out.stat().st_size >= 4 * prod(t1.full_shape) for out in outputs
        ):
            raise EigenageError(f"{fast} wrote no whole map. Is {Path(folder).parent} full? {said}")
        volumes = (decode_image(output.read_bytes()).volume for output in outputs)
        found = dict(zip(TISSUES, volumes, strict=True))

    def make(name: str) -> Volume:
        # FAST's hundredths are off by up to 1e-6: it writes 6.6e-7 for "none".
        return replace(found[name], voxel_mm=t1.voxel_mm).with_values(found[name].values.round(2))

    return TissueMaps(make, {name: volume.total_ml for name, volume in found.items()})
