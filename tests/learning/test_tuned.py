"""The tuned recipe's parts."""

import definitions
import numpy as np
import pytest
import torch
from helpers import DEVICES, nifti, volume_of
from scipy import ndimage

from eigenage.config.experiments import Experiment
from eigenage.config.preprocessing import PAPER_GRID, Grid
from eigenage.config.recipes import RECIPES
from eigenage.demo.phantoms import phantom
from eigenage.imaging.placement import place
from eigenage.learning.kinds import Blueprint
from eigenage.learning.network.warps import aligned, augmented
from eigenage.learning.ridge.channels import ChannelRidge
from eigenage.learning.ridge.regression import fit_ridge, fit_stretched_ridge


@pytest.mark.parametrize("shape", [(30, 5), (10, 40), (10, 0)])
def test_the_ridge_is_penalised_least_squares(shape):
    random = np.random.default_rng(0)
    features, new = random.normal(3, 2, (2, *shape))
    features[:, 1:2] = 7
    ages = random.uniform(20, 80, shape[0])
    weights, intercept = fit_ridge(features, ages)
    np.testing.assert_allclose(new @ weights + intercept, definitions.ridge(features, ages, new))


def test_a_stretched_ridge_undoes_the_shrinking_of_new_scans():
    random = np.random.default_rng(0)
    ages = random.uniform(20, 80, 540)
    features = np.outer(ages, random.normal(0, 0.02, 200)) + random.normal(3, 1, (540, 200))
    fits = (fit(features[:40], ages[:40], 0.2) for fit in (fit_ridge, fit_stretched_ridge))
    plain, stretched = (features[40:] @ weights + intercept for weights, intercept in fits)
    expected = definitions.stretched_ridge(features[:40], ages[:40], features[40:])
    np.testing.assert_allclose(stretched, expected)
    assert abs(stretched - ages[40:]).mean() < 0.9 * abs(plain - ages[40:]).mean()
    assert fit_stretched_ridge(features[:3], np.full(3, 50.0), 0.2)[1] == 50


@pytest.mark.parametrize("shape", [(300, 80), (80, 300)])
def test_a_large_ridge_is_fitted_by_steps_to_the_same_result(monkeypatch, shape):
    monkeypatch.setattr("eigenage.learning.ridge.regression.MAX_GRAM_SIDE", 50)
    random = np.random.default_rng(0)
    features, new = random.normal(3, 2, (2, *shape)).astype(np.float16).astype(float)
    ages = random.uniform(20, 80, shape[0])
    weights, intercept = fit_ridge(features.astype(np.float16), ages)
    expected = definitions.ridge(features, ages, new)
    np.testing.assert_allclose(new @ weights + intercept, expected, atol=1e-2)


def test_the_ridge_stays_small_however_many_channels_there_are():
    experiments = map(Experiment.model_validate, ("eigen1-2", "moment1-4+eigen1-16"))
    ridges = (ChannelRidge(Blueprint(each, RECIPES["tuned"], PAPER_GRID)) for each in experiments)
    sizes = [len(ridge.ridge_weights) for ridge in ridges]
    assert sizes[0] == 2 * (32 * 32 + 2 * 26 * 32)
    assert 3000 < sizes[1] <= 6000


def test_centring_undoes_where_the_head_lay_in_the_scanner():
    grey, grid = phantom(50, 1, 4).grey, Grid((52, 64, 64), 4)
    here, there = (
        place(volume_of(nifti(np.pad(grey, padding), 4)), grid, "centred").full()
        for padding in (0, [(0, 9), (30, 2), (5, 0)])
    )
    assert np.array_equal(here, there)
    assert here.sum() == pytest.approx(grey.sum(), rel=1e-3)
    np.testing.assert_allclose(ndimage.center_of_mass(here), [25.5, 31.5, 31.5], atol=0.5)


@pytest.mark.parametrize(
    ("axis", "spreads", "turn"), [(0, (42, 31), 0.3), (1, (33, 32), 0), (2, (33, 42), -0.2)]
)
def test_alignment_takes_any_ellipse_to_the_standard_one(axis, spreads, turn):
    place = np.moveaxis(np.indices((120, 130)), 0, 2) * 2.0 - (119, 129)
    turning = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])

    def blob(offsets, sds):  # its standard deviations are 1 / sqrt(6) of its radii
        return np.maximum(1 - np.square(offsets / sds).sum(axis=2) / 6, 0)

    tilted = blob((place - (9, -14)) @ turning, np.multiply(spreads, (0.85, 0.95)))
    images = torch.tensor(np.array([[tilted, -2 * tilted], [0 * tilted] * 2]), dtype=torch.float32)
    brain, nothing = aligned(images, axis, voxel_mm=2)
    np.testing.assert_allclose(brain, blob(place, spreads) * [[[1]], [[-2]]], atol=0.03)
    assert not nothing.any()


@pytest.mark.parametrize("device", DEVICES)
def test_a_views_channels_share_a_warp_and_a_scans_views_share_a_flip(device):
    # Each pixel holds its own place, in mm from the centre, so a warp can be read off its result.
    rows, columns = torch.meshgrid(torch.arange(41.0) - 20, torch.arange(61.0) - 30, indexing="ij")
    images = 2 * torch.stack([rows, columns, 3 * rows]).expand(50, 4, 3, 41, 61)
    torch.manual_seed(0)
    views = torch.stack(augmented([images.to(device)] * 3, voxel_mm=2)).flatten(1, 2).cpu()
    torch.testing.assert_close(views[:, :, 2], 3 * views[:, :, 0], atol=1e-3, rtol=0)

    shifts = views[..., :2, 20, 30]
    down, across = ((views[..., :2, *at] - shifts) / 2 for at in ((21, 30), (20, 31)))
    is_flipped = down[..., 0] < 0
    assert not is_flipped[0].any()
    assert torch.equal(is_flipped[1], is_flipped[2])
    assert 0.4 < is_flipped[1].float().mean() < 0.6
    assert 7.8 < shifts.abs().max() <= 8
    for step in (down, across):
        assert 0.095 < (step.norm(dim=-1) - 1).abs().max() < 0.1001
    assert 9.5 < torch.rad2deg(torch.atan(across[..., 0] / across[..., 1])).abs().max() < 10.01
    assert (down * across).sum(-1).abs().max() < 1e-3  # no shear
