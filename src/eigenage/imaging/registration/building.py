"""Building the template from stripped scans of several scanners. It uses nobody's age."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from eigenage.config.preprocessing import Grid
from eigenage.imaging.registration import morphometry
from eigenage.imaging.registration.affine import Fit, at_centre_of_mass
from eigenage.imaging.registration.fields import Field, blurred, coarsened, mirrored_mean
from eigenage.imaging.registration.pose import Pose
from eigenage.imaging.registration.template import AFFINE_BLUR_MM, COARSE, FINE, Template
from eigenage.imaging.registration.traits import signature
from eigenage.imaging.registration.warping import QUANTILES, register
from eigenage.imaging.volume import Doubles, Floats, Volume

ROUNDS = 4
INNER_SHARE_OF_BRAINS, INNER_DEPTH_MM = 0.9, 6
REGION_DEPTHS_MM = (0, 6, 12, 20, np.inf)
SD_FLOOR = 0.3  # of a map's median SD, so that a quiet voxel's noise stays quiet
SCANNERS_A_SCAN, SCANNER_DIRECTIONS = 4, 16


class Brain(NamedTuple):
    t1: Volume  # standardised
    grey: Volume
    site: str


def build_template(brains: Sequence[Brain], seed: int = 0) -> Template:
    template, affines = _by_affines(brains)
    for _ in range(ROUNDS):
        template = _sharpened(template, brains, affines)
    return _with_feature_statistics(template, brains, affines, np.random.default_rng(seed))


def as_from_another_scanner(t1: Volume, random: np.random.Generator) -> Volume:
    """With another sharpness, contrast, noise level and skull stripper, each in half the cases."""
    brain, voxel_mm = t1.values > 0, np.array(t1.voxel_mm)
    sharpness, contrast, noise, mask = random.random(4) < 0.5
    values = t1.values / np.median(t1.values[brain])
    if sharpness:
        sd = random.uniform(0.6, 1.5, 3) / voxel_mm
        smooth, share = (ndimage.gaussian_filter(each, sd) for each in (values, 1.0 * brain))
        values = values + random.choice([1, 1, -0.5]) * (smooth / share.clip(min=1e-3) - values)
    if contrast:
        values = values.clip(min=0) ** np.exp(random.uniform(-0.5, 0.5))
    if noise:
        sd = random.uniform(0.01, 0.05) * FINE.voxel_mm**1.5 / voxel_mm.prod() ** 0.5
        values = values + random.normal(0, sd, values.shape)
    if mask:
        depth = ndimage.distance_transform_edt(np.pad(brain, 1), voxel_mm)[1:-1, 1:-1, 1:-1]
        brain = depth > random.uniform(2, 3)
    return replace(t1, values=np.asfortranarray(values.clip(min=1e-3) * brain, np.float32))


def _by_affines(brains: Sequence[Brain]) -> tuple[Template, list[Doubles]]:
    """The mean of the brains in their mean shape and size, and each brain's affine to that."""
    greys = [coarsened(brain.grey, COARSE.voxel_mm) for brain in brains]
    smooth = [Field(blurred(grey, AFFINE_BLUR_MM / mm), mm) for grey, mm in greys]
    t1s = [coarsened(brain.t1, FINE.voxel_mm) for brain in brains]
    affines = list(map(at_centre_of_mass, smooth))

    def mean(images: Sequence[Field], grid: Grid) -> Floats:
        seen = (image.through(a, grid) for image, a in zip(images, affines, strict=True))
        return mirrored_mean(np.mean(list(seen), axis=0))

    def so_far() -> Template:
        t1, masks = mean(t1s, FINE), [_mask_of(brain) for brain in brains]
        inner = _inner(mean(masks, FINE))
        t1, grey = t1 / np.median(t1[inner]), mean(smooth, COARSE)
        quantiles = np.quantile(t1[inner], QUANTILES).astype(np.float32)
        regions = _regions(mean(masks, COARSE), grey)
        return Template(t1, inner, quantiles, grey, regions, *[np.zeros(0, np.float32)] * 4)

    for _ in range(ROUNDS):
        target = so_far().grey_target
        fitted = [target.fit(image, a).affine for image, a in zip(smooth, affines, strict=True)]
        usual, stretch = Fit(0, np.mean(fitted, axis=0)), np.eye(4)
        stretch[:3, :3] = usual.rotation.T @ usual.affine[:3, :3]
        affines = [affine @ np.linalg.inv(stretch) for affine in fitted]
    template = so_far()
    signatures = [
        signature(Pose(grey, Fit(1, a)), template) for grey, a in zip(greys, affines, strict=True)
    ]
    covariance = np.cov(_within_sites(np.array(signatures, np.float32), brains).T)
    return replace(template, signature_covariance=covariance.astype(np.float32)), affines


def _sharpened(template: Template, brains: Sequence[Brain], affines: Sequence[Doubles]) -> Template:
    """The mean of the brains once they are warped to it."""
    t1, share = np.zeros((2, *FINE.shape), np.float32)
    quantiles, everywhere = [], np.ones(FINE.shape, bool)
    for brain, affine in zip(brains, affines, strict=True):
        warp = register(coarsened(brain.t1, FINE.voxel_mm), affine, template)
        places = warp.places(everywhere).reshape(3, *FINE.shape)
        t1 += warp.even.at(places) / len(brains)
        share += _mask_of(brain).at(places) / len(brains)
        quantiles.append(np.quantile(warp.even.at(places[:, template.inner]), QUANTILES))
    return replace(
        template,
        t1=mirrored_mean(t1).round(2),  # which also makes its file small
        inner=_inner(mirrored_mean(share)),
        quantiles=np.mean(quantiles, axis=0, dtype=np.float32),
    )


def _with_feature_statistics(
    template: Template,
    brains: Sequence[Brain],
    affines: Sequence[Doubles],
    random: np.random.Generator,
) -> Template:
    def maps(t1: Volume, affine: Doubles) -> Floats:
        return morphometry.maps(register(coarsened(t1, FINE.voxel_mm), affine, template), template)

    plain = np.array([maps(brain.t1, a) for brain, a in zip(brains, affines, strict=True)])
    sds = _within_sites(plain, brains).std(axis=0)
    scales = sds + SD_FLOOR * np.median(sds, axis=1, keepdims=True)
    scales *= np.sqrt(np.square(sds / scales).mean(axis=1, keepdims=True))  # maps weigh the same
    changes = [
        ((maps(as_from_another_scanner(brain.t1, random), affine) - own) / scales).ravel()
        for brain, affine, own in zip(brains, affines, plain, strict=True)
        for _ in range(SCANNERS_A_SCAN)
    ]
    directions = np.linalg.svd(changes, full_matrices=False)[2][:SCANNER_DIRECTIONS]
    return replace(
        template,
        feature_means=plain.mean(axis=0).ravel(),
        feature_scales=scales.ravel(),
        scanner_directions=(directions / directions.std()).round(1),
    )


def _mask_of(brain: Brain) -> Field:
    mask = replace(brain.t1, values=(brain.t1.values > 0).astype(np.float32))
    return coarsened(mask, FINE.voxel_mm)


def _inner(share_of_brains: Floats) -> NDArray[np.bool_]:
    steps = round(INNER_DEPTH_MM / FINE.voxel_mm)
    return ndimage.binary_erosion(share_of_brains > INNER_SHARE_OF_BRAINS, iterations=steps)


def _regions(share_of_brains: Floats, grey: Floats) -> NDArray[np.uint8]:
    depths = ndimage.distance_transform_edt(share_of_brains > 0.5, COARSE.voxel_mm)
    layers = np.digitize(depths, REGION_DEPTHS_MM, right=True)
    medians = np.array([np.median(grey[layers == n]) for n in range(len(REGION_DEPTHS_MM))])
    return np.asarray((2 * layers - (grey < medians[layers])) * (layers > 0), np.uint8)


def _within_sites(values: Floats, brains: Sequence[Brain]) -> Floats:
    """Each brain's values, less the mean of its site."""
    sites = np.array([brain.site for brain in brains])
    means = {site: values[sites == site].mean(axis=0) for site in set(sites)}
    return np.asarray(values - [means[site] for site in sites])
