"""A few numbers by which an odd scan, or another scanner's, can be told."""

import numpy as np

from eigenage.imaging.grey_matter import Segmentation


def measures(found: Segmentation) -> dict[str, float]:
    grey = found.grey
    sizes = {"gm_ml": grey.total_ml, "wm_ml": found.wm_ml, "csf_ml": found.csf_ml}
    sizes |= zip(("width_mm", "length_mm", "height_mm"), grey.spans_mm, strict=True)
    squares_ml = float(np.square(grey.values).sum(dtype=np.float64)) * grey.voxel_ml
    finer = {"voxel_mm": (1000 * grey.voxel_ml) ** (1 / 3), "slice_mm": max(grey.voxel_mm)}
    finer |= found.checked
    finer["sharpness"] = squares_ml / grey.total_ml  # 1 if no voxel were mixed
    return {
        name: round(value, 3 if name in finer else 1)
        for name, value in (sizes | finer).items()
        if value is not None
    }
