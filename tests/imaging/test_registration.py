"""The template, and fitting to it: against known warps, SciPy, and closed forms."""

from base64 import b64encode
from dataclasses import replace

import numpy as np
import pytest
from helpers import AXIS_ORDERS, correlation, nifti, volume_of
from scipy import ndimage
from scipy.spatial.transform import Rotation

from eigenage.config.preprocessing import Grid, Preprocessing
from eigenage.demo.phantoms import phantom
from eigenage.errors import UnusableScanError
from eigenage.imaging.inspection import Inspection
from eigenage.imaging.placement import placed_maps
from eigenage.imaging.reading.files import decode_image
from eigenage.imaging.registration import building, morphometry
from eigenage.imaging.registration.affine import at_centre_of_mass
from eigenage.imaging.registration.demons import log_volume_change
from eigenage.imaging.registration.fields import (
    Field,
    blurred,
    coarsened,
    doubled,
    moved,
    places_in,
    places_of,
)
from eigenage.imaging.registration.pose import find_pose
from eigenage.imaging.registration.template import COARSE, FINE, TEMPLATES, shipped_template
from eigenage.imaging.registration.traits import same_brains
from eigenage.imaging.registration.warping import register
from eigenage.imaging.volume import cropped
from eigenage.store.receipts import file_digest

TEMPLATE, ROOMY = shipped_template(1), Grid((110, 120, 110), 2)
SCAN = phantom(50, seed=3, voxel_mm=4)


def affine_of(degrees, scales=1, shift=0):
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_rotvec(degrees, degrees=True).as_matrix() * scales
    affine[:3, 3] = shift
    return affine


def tilted(values, degrees):
    return ndimage.rotate(np.pad(values, 8), degrees, (1, 2), reshape=False, order=1)


def inspected(values, kind="gm", voxel_mm=4):
    return Inspection(volume_of(nifti(values, voxel_mm)), kind, Preprocessing())


def test_the_template_is_small_has_equal_halves_and_never_changes():
    assert TEMPLATES[1].stat().st_size < 1e6
    assert file_digest(TEMPLATES[1]).startswith("6de342c663fd3619")  # saved models rely on it
    for image in (TEMPLATE.t1, TEMPLATE.inner, TEMPLATE.grey, TEMPLATE.regions):
        assert np.array_equal(image, image[::-1])


def test_sampling_and_blurring_are_scipys():
    random = np.random.default_rng(0)
    field, grid = Field(random.random((21, 24, 26), np.float32), 2), Grid((9, 10, 11), 5)
    places = moved(places_of(grid), affine := affine_of((20, -5, 10), (1, 0.9, 1.1), (2, 0, -3)))
    indices = places / 2 + np.reshape([10, 11.5, 12.5], (3, 1, 1, 1))
    expected = ndimage.map_coordinates(field.values, indices, order=1)
    assert 0.2 < (expected == 0).mean() < 0.8
    np.testing.assert_allclose(field.at(places), expected, atol=1e-4)
    np.testing.assert_allclose(field.through(affine, grid), expected, atol=1e-4)

    middle = (slice(6, -6),) * 3
    smooth = ndimage.gaussian_filter(field.values, 1.3)
    np.testing.assert_allclose(blurred(field.values, 1.3)[middle], smooth[middle], atol=1e-4)
    twice = ndimage.zoom(field.values, 2, order=1, mode="nearest", grid_mode=True)
    np.testing.assert_allclose(doubled(field.values), twice, atol=1e-5)


def test_coarser_voxels_keep_the_volume_and_its_place():
    volume = cropped(np.random.default_rng(0).random((31, 40, 17), np.float32), (0.9, 1, 2.7))
    field = coarsened(volume, 4)
    assert field.values.sum() * 0.064 == pytest.approx(volume.total_ml, rel=1e-5)
    centre = ndimage.center_of_mass(volume.values) - (np.array(volume.values.shape) - 1) / 2
    np.testing.assert_allclose(field.centre_of_mass, centre * volume.voxel_mm, atol=0.05)


def test_the_volume_change_of_a_linear_warp_is_its_determinant():
    places, affine = places_of(Grid((5, 6, 7), 4)), affine_of((10, 20, 5), (1.2, 0.9, 1.1))
    change = log_volume_change(moved(places, affine) - places, 4)
    np.testing.assert_allclose(change, np.log(1.2 * 0.9 * 1.1), atol=1e-5)


@pytest.mark.parametrize("degrees", [(0, 0, 0), (25, 0, 0), (-15, 10, 12)])
def test_a_known_affine_is_found_whatever_the_brightness(degrees):
    truth = affine_of(degrees, (0.9, 1.1, 0.95), (7, -9, 4))
    # Blurred before it is moved: a blur of the stretched brain would be another shape.
    smooth = Field(np.pad(blurred(TEMPLATE.t1, 2), 1), 2)
    image = Field(300 * smooth.through(np.linalg.inv(truth), ROOMY), 2)
    fit, places = (
        TEMPLATE.t1_target.fit(image, at_centre_of_mass(image)),
        places_in(TEMPLATE.inner, 2),
    )
    assert np.linalg.norm(moved(places, fit.affine) - moved(places, truth), axis=0).max() < 0.5
    assert fit.correlation > 0.999
    assert fit.size == pytest.approx(0.9 * 1.1 * 0.95, rel=0.01)


def test_a_known_warp_is_found_through_a_bias_field_and_another_contrast():
    def to_template(places):
        return moved(places, affine_of((12, 0, 5), 1.05)) + 3 * np.sin(places[[1, 2, 0]] / 14)

    places = places_of(ROOMY)
    t1 = Field(TEMPLATE.t1, 2).at(to_template(places).astype(np.float32))
    t1 = Field(500 * t1**1.2 * np.exp(places[1] / 300) * (t1 > 0.1), 2)
    warp, inner = register(t1, at_centre_of_mass(t1), TEMPLATE), places_in(TEMPLATE.inner, 2)

    def error(places):
        return np.linalg.norm(to_template(places) - inner, axis=0).mean()

    assert error(moved(inner, warp.affine)) > 3
    assert error(warp.places(TEMPLATE.inner)) < 2
    warped = warp.matched.at(warp.places(TEMPLATE.inner))
    assert np.corrcoef(warped, TEMPLATE.t1[TEMPLATE.inner])[0, 1] > 0.97


def test_every_wrong_orientation_is_refused_but_for_left_and_right():
    reasons = {}
    for order in AXIS_ORDERS:
        values = np.asarray(nifti(SCAN.grey).as_reoriented(order).dataobj)
        try:
            inspected(values)
        except UnusableScanError as error:
            reasons[tuple(order.ravel())] = str(error)
    assert len(reasons) == 46
    assert all(reason.startswith("wrong orientation") for reason in reasons.values())
    assert {(0, 1, 1, 1, 2, 1), (0, -1, 1, 1, 2, 1)}.isdisjoint(reasons)
    upside_down, on_its_back = reasons[0, 1, 1, 1, 2, -1], reasons[0, 1, 2, 1, 1, -1]
    assert "header's front, and its top towards the header's bottom" in upside_down
    assert "header's top, and its top towards the header's back" in on_its_back


def test_a_t1_that_is_upside_down_is_refused_and_one_with_a_huge_lesion_is_not():
    with pytest.raises(UnusableScanError, match="wrong orientation"):
        inspected(SCAN.t1[:, :, ::-1], "t1")
    lesioned = SCAN.grey.copy()
    lesioned[:20, 15:, 18:] = 0
    fits = [inspected(each).measures["template_fit"] for each in (lesioned, SCAN.grey)]
    assert fits[0] < 0.7 < fits[1]


@pytest.mark.parametrize("degrees", [-20, 30])
def test_upright_placement_undoes_a_tilt_and_keeps_the_size(degrees):
    grey = phantom(50, 3, 2).grey
    steps = Preprocessing(grid=Grid((104, 128, 128), 2), placement="upright", other_maps=("half",))

    def placed(values, steps=steps):
        volume = volume_of(nifti(values, 2))
        half = volume.with_values(
            volume.values * (np.arange(len(volume.values)) > 30)[:, None, None]
        )
        return placed_maps({"gm": volume, "half": half}, steps)

    def likeness(one, other):
        one, other = (ndimage.gaussian_filter(each["gm"].full(), 1) for each in (one, other))
        return correlation(one, other, one + other > 0.01)

    level, turned, centred = (
        placed(grey),
        placed(tilted(grey, degrees)),
        replace(steps, placement="centred"),
    )
    assert likeness(level, turned) > 0.9  # centring is by whole voxels
    assert likeness(placed(grey, centred), placed(tilted(grey, degrees), centred)) < 0.5
    assert turned["gm"].total_ml == pytest.approx(grey.sum() * 0.008, rel=0.005)
    np.testing.assert_allclose(turned["half"].values[-25:], turned["gm"].values[-25:], atol=2e-3)
    pose = find_pose(volume_of(nifti(tilted(grey, degrees), 2)), TEMPLATE)
    assert pose.tilt_degrees == pytest.approx(abs(degrees), abs=6)  # a phantom has its own


def features(t1):
    return inspected(t1, "t1", 2).morphometry().astype(float)


def test_real_morphometry_changes_far_less_with_the_scanner_than_with_the_person(real_data):
    files = sorted(real_data.glob("ixi-2mm/t1/*"))[10:12]
    t1, other = (decode_image(file.read_bytes()).volume.values for file in files)
    own, ramp = features(t1), np.linspace(0.8, 1.2, len(t1))[:, None, None]
    apart = np.linalg.norm(features(other) - own)
    for same in (t1**1.4, t1 * ramp, t1 * ndimage.binary_erosion(t1)):
        assert np.linalg.norm(features(same) - own) < 0.25 * apart


def test_morphometry_ignores_left_and_right_units_and_the_scanner_directions():
    t1 = phantom(50, 3, 2).t1
    own, other = features(t1), features(phantom(50, 4, 2).t1)
    assert np.linalg.norm(features(3 * t1[::-1]) - own) < 0.05 * np.linalg.norm(other - own)
    directions = TEMPLATE.scanner_directions
    assert np.abs(directions @ own).max() < 1e-2 * np.linalg.norm(directions[0]) * np.linalg.norm(
        own
    )
    volumes = morphometry.as_volumes(own, TEMPLATE)
    assert volumes.shape == (3, *COARSE.shape)
    assert np.array_equal(volumes, volumes[:, ::-1])


def test_fingerprints_match_across_people_when_most_bits_agree_or_most_differ():
    random = np.random.default_rng(0)
    bits = random.random((300, 1024)) < 0.5
    for copy, (original, flipped) in {10: (0, 300), 11: (1, 315), 12: (2, 800), 13: (3, 0)}.items():
        bits[copy] = bits[original] ^ (np.arange(1024) < flipped)
    people = [str(3 if n == 13 else n) for n in range(300)]
    prints = [b64encode(np.packbits(row).tobytes()).decode() for row in bits]
    assert same_brains(prints, people) == {0: 10, 10: 0, 2: 12, 12: 2}
    assert same_brains([], []) == {}

    warped = bits[0] ^ (random.random((300, 1024)) < 0.18)  # any two agree in 70% of their bits
    warped[5] = warped[9] ^ (np.arange(1024) < 100)
    prints = [b64encode(np.packbits(row).tobytes()).decode() for row in warped]
    assert same_brains(prints, people) == {5: 9, 9: 5}


@pytest.mark.slow
def test_a_template_built_from_phantoms_fits_a_new_phantom(monkeypatch):
    monkeypatch.setattr(building, "ROUNDS", 2)
    found = [inspected(phantom(30 + 5 * n, n, 4).t1, "t1").found for n in range(9)]
    template = building.build_template([building.Brain(f.t1, f.grey, "") for f in found[:-1]])
    assert (template.t1.shape, template.regions.max()) == (FINE.shape, 8)
    fit, shipped = (find_pose(found[-1].grey, each).fit for each in (template, TEMPLATE))
    assert fit.correlation > shipped.correlation
    assert 0.3 < morphometry.features(found[-1].t1, fit.affine, template).astype(float).std() < 2


def test_real_scans_fit_the_template_and_are_refused_when_flipped(real_data):
    files = [*real_data.glob("ixi-2mm/t1/*"), *real_data.glob("ds002748/sub-*/anat/*")]
    assert len(files) > 200
    for path in sorted(files)[::30]:
        volume = decode_image(path.read_bytes()).volume
        assert Inspection(volume, "t1", Preprocessing()).measures["template_fit"] > 0.75
        with pytest.raises(UnusableScanError, match="lies towards the header's back"):
            Inspection(cropped(volume.full()[:, ::-1], volume.voxel_mm), "t1", Preprocessing())
