import definitions
import numpy as np
import pytest
from helpers import nifti, volume_of
from hypothesis import given
from hypothesis import strategies as st

from eigenage.config.preprocessing import Grid
from eigenage.errors import UnusableScanError
from eigenage.imaging.placement import place


def placed(values, shape, voxel_mm=1.0):
    return place(volume_of(nifti(values, voxel_mm)), Grid(shape, 1)).full()


def test_the_odd_voxel_of_padding_goes_to_the_high_end():
    expected = np.pad(np.ones((3, 4, 5)), [(2, 3), (2, 2), (1, 2)])
    assert np.array_equal(placed(np.ones((3, 4, 5)), (8, 8, 8)), expected)


@pytest.mark.parametrize(("start", "expected"), [(0, 0), (8, 2), (16, 4)])
def test_margins_are_cut_but_never_brain(start, expected):
    values = np.zeros((20, 8, 8))
    values[start : start + 4] = 1
    profile = placed(values, (8, 8, 8))[:, 0, 0]
    assert np.flatnonzero(profile).tolist() == list(range(expected, expected + 4))


@pytest.mark.parametrize("voxel_mm", [1, 1.2, 19])
def test_a_brain_larger_than_the_grid_is_refused(voxel_mm):
    with pytest.raises(UnusableScanError, match="doesn't fit the grid: from back to front"):
        placed(np.ones((4, 9, 4)), (8, 8, 8), (1, voxel_mm, 1))


@given(
    st.lists(st.sampled_from([0.4375, 0.9375, 1, 1.2, 2]), min_size=3, max_size=3), st.integers(0)
)
def test_resampling_is_linear_about_the_centre(voxel_mm, seed):
    random = np.random.default_rng(seed)
    values = np.pad(random.uniform(0.5, 1, (5, 6, 7)), random.integers(0, 4, (3, 2)))
    expected = definitions.on_grid(nifti(values, voxel_mm), (30, 30, 30), 1)
    np.testing.assert_allclose(placed(values, (30, 30, 30), voxel_mm), expected, atol=1e-6)
