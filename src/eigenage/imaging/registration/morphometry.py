"""Three maps in the template's space, and from them the features that `morphometry` learns from."""

import numpy as np
from numpy.typing import NDArray

from eigenage.imaging.registration.demons import log_volume_change
from eigenage.imaging.registration.fields import Field, blurred, coarsened, mirrored_mean
from eigenage.imaging.registration.template import ANTIALIAS_MM, COARSE, FINE, Template
from eigenage.imaging.registration.warping import Warp, register
from eigenage.imaging.volume import Doubles, Floats, Volume

MAP_NAMES = ("fine edges", "gradient", "local volume")
EDGE_BLUR_MM, GRADIENT_BLUR_MM, MAP_BLUR_MM, WIDE_BLUR_MM = 2, 1.2, 2, 16
MAX_SDS = 10  # so that no lesion or artefact outweighs the rest of the brain


def features(t1: Volume, start: Doubles, template: Template) -> NDArray[np.float16]:
    """Step 8: the maps, standardised, less all that a scanner can do to them."""
    found = maps(register(coarsened(t1, FINE.voxel_mm), start, template), template).ravel()
    standard = (found - template.feature_means) / template.feature_scales
    directions = template.scanner_directions
    shares = np.linalg.solve(directions @ directions.T, directions @ standard)
    # As a study stores them, so that a saved model sees the same.
    return np.asarray((standard - shares @ directions).clip(-MAX_SDS, MAX_SDS), np.float16)


def maps(warp: Warp, template: Template) -> Floats:
    """Steps 6 and 7: a row for each map, with the template's feature voxels."""
    image, mm = warp.matched
    # In the scan's own space: interpolating first would blur some places more than others.
    edges = np.abs(image - blurred(image, EDGE_BLUR_MM / mm))
    slopes = np.gradient(blurred(image, GRADIENT_BLUR_MM / mm))
    gradient = np.sqrt(sum(slope * slope for slope in slopes))

    places, warped = warp.places(template.inner), np.zeros((2, *FINE.shape), np.float32)
    for row, native in zip(warped, (edges, gradient), strict=True):
        values = Field(native, mm).at(places)
        row[template.inner] = values / (values.mean() or 1)
    volume = log_volume_change(warp.displacement, COARSE.voxel_mm) * template.inner_share
    sums = [*Field(warped, FINE.voxel_mm).halved(ANTIALIAS_MM).values, volume, template.inner_share]
    smooth = blurred(mirrored_mean(np.array(sums)), MAP_BLUR_MM / COARSE.voxel_mm)
    # A loose mask moves the affine, and so the volume of whole lobes.
    wide = blurred(smooth[-2:], WIDE_BLUR_MM / COARSE.voxel_mm)
    chosen = np.vstack([smooth, wide])[:, : len(template.feature_voxels)][
        :, template.feature_voxels
    ]
    found = chosen[:3] / chosen[3]
    found[2] -= chosen[4] / chosen[5]
    return np.asarray(found)


def as_volumes(by_feature: Floats, template: Template) -> Floats:
    """One value a feature, as each map on the coarse grid."""
    left = np.zeros((len(MAP_NAMES), *template.feature_voxels.shape), np.float32)
    left[:, template.feature_voxels] = by_feature.reshape(len(MAP_NAMES), -1)
    return np.concatenate([left, left[:, ::-1]], axis=1)
