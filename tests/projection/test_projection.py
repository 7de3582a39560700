import definitions
import nibabel as nib
import numpy as np
import pytest
from helpers import AXIS_ORDERS, all_channels, nifti
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats

from eigenage.config.channels import ALL_CHANNELS
from eigenage.config.preprocessing import PAPER_GRID, Grid
from eigenage.demo.phantoms import phantom
from eigenage.projection.view import View, read_view, write_view

GRID = Grid((22, 25, 24), 1)


@st.composite
def maps(draw):
    """Dense or sparse; continuous, in hundredths, binary, barely varying or of low rank."""
    shape = [draw(st.integers(2, side)) for side in GRID.shape]
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    noise = random.random(shape)
    layers = np.einsum("ia,ja,ka->ijk", *(random.random((side, 3)) for side in shape)) / 3
    values = draw(st.sampled_from(range(6)))
    values = [noise, noise.round(2), noise * 0 + 0.7, 1 - noise / 1e5, layers, noise * 2 - 0.5][
        values
    ]
    values *= random.random(shape) < draw(st.sampled_from([0.02, 0.3, 0.9, 1]))
    values.flat[random.integers(values.size)] = 0.7
    return nifti(values)


def assert_matches_definition(image, grid):
    volume = definitions.on_grid(image, grid.shape, grid.voxel_mm)
    for axis, channels in enumerate(all_channels(image, grid)):
        as_stored = channels.astype(np.float16).astype(float)
        assert definitions.channel_errors(as_stored, volume, axis).max() < 1e-3


@given(maps())
def test_channels_match_the_definition(image):
    assert_matches_definition(image, GRID)


@pytest.mark.parametrize(
    ("name", "grid"),
    [
        ("ixi-2mm/fast/IXI012-HH-1211", Grid((104, 128, 128), 2)),
        ("ixi-2mm/fast/IXI204-HH-1651", Grid((104, 128, 128), 2)),
        ("ixi-1mm/fast/IXI237-Guys-1049", PAPER_GRID),
    ],
)
def test_real_maps_match_the_definition(real_data, name, grid):
    image = nib.load(real_data / f"{name}_pve_1.nii.gz")
    image.set_data_dtype(np.float64)  # or nibabel would round it anew on the way to our reader
    assert_matches_definition(image, grid)


@pytest.mark.parametrize("smoothing", [1, 2, 4])
def test_smoothed_maps_whose_later_eigenvalues_are_tiny_match_the_definition(smoothing):
    grey = ndimage.gaussian_filter(phantom(50, seed=1, voxel_mm=4).grey, smoothing)
    # As a small object, which the checks of a brain's anatomy leave alone.
    assert_matches_definition(nifti(grey), Grid((52, 64, 64), 1))


def test_a_sum_beside_the_threshold_gives_the_sign_of_the_definition():
    # The second eigenvector starts positive, and its sum is a hair's breadth from -1e-4.
    random = np.random.default_rng(0)
    for _ in range(40):
        tilt = -1e-4 * random.uniform(0.9995, 1.0005) / 2**0.5
        vectors = np.array([[1 - tilt, 1 + tilt], [1 + tilt, tilt - 1]]) / 2**0.5
        images = np.array([np.ones(600), random.permutation([0.2, -0.2] * 300)]) / 2
        assert_matches_definition(
            nifti((vectors.T @ images).reshape(2, 25, 24)), Grid((2, 25, 24), 1)
        )


def line_moments(line):
    values = np.zeros((len(line), 2, 2))
    values[:, 0, 0] = line
    return all_channels(nifti(values), Grid((20, 2, 2), 1))[0][:4, 0, 0]


def test_moments_of_a_two_valued_line_have_their_closed_form():
    # Three ones in a span of ten, on a grid line of twenty.
    p, q = 0.3, 0.7
    expected = [3 / 20, (3 * 17 / 20 / 19) ** 0.5, (q - p) / (p * q) ** 0.5, 1 / (p * q) - 6]
    assert line_moments([0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0]) == pytest.approx(expected)


def test_skewness_and_kurtosis_need_a_span_of_eight_that_varies():
    span = [0.2, 0.9, 0, 0.4, 0.4, 1, 0.1, 0.3]
    assert line_moments(span)[2:] == pytest.approx([stats.skew(span), stats.kurtosis(span)], 1e-5)
    assert not line_moments([*span[:7], 0.0009])[2:].any()
    assert not line_moments([0.1] * 12)[2:].any()


def test_a_map_of_rank_one_has_one_eigenslice():
    random = np.random.default_rng(0)
    profile, picture = random.uniform(0.1, 1, 22), random.uniform(0.1, 1, (25, 24))
    sagittal = all_channels(nifti(profile[:, None, None] * picture), GRID)[0]
    np.testing.assert_allclose(sagittal[4], np.linalg.norm(profile) * picture, rtol=1e-5)
    assert not sagittal[5:].any()


def test_an_eigenvector_that_sums_to_zero_starts_positive():
    # The Gram matrix [[a, b], [b, a]] has the eigenvectors (1, 1) and (1, -1).
    values = np.array([[[1, 0.5], [0, 0]], [[0.5, 1], [0, 0]]])
    second = all_channels(nifti(values), Grid((2, 2, 2), 1))[0][5]
    np.testing.assert_allclose(second, (values[0] - values[1]) / 2**0.5, atol=1e-6)


@pytest.mark.parametrize("kind", ["t1", "gm"])
def test_all_48_axis_orders_give_the_same_channels(kind):
    scan = phantom(50, seed=1, voxel_mm=5)
    image = nifti(scan.t1 if kind == "t1" else scan.grey, (4.5, 5, 5.5))
    grid = Grid((42, 52, 52), 4)
    expected = all_channels(image, grid, kind)
    assert len(AXIS_ORDERS) == 48
    for order in AXIS_ORDERS:
        channels = all_channels(image.as_reoriented(order), grid, kind)
        assert all(map(np.array_equal, channels, expected, strict=True))


def test_a_stored_view_comes_back_in_its_place(tmp_path):
    images = {name: np.full((2, 3), n + 1.0) for n, name in enumerate(ALL_CHANNELS)}
    write_view(tmp_path / "view", View(images, corner=(1, 2), full_shape=(4, 6)))
    view = read_view(tmp_path / "view", ("eigen2",))
    assert list(view.images) == ["eigen2"]
    assert np.array_equal(view.full("eigen2"), np.pad(images["eigen2"], [(1, 1), (2, 1)]))
