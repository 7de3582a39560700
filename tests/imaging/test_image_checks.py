"""Real brains with simulated faults: what is refused, what is flagged, and what is let be."""

from typing import NamedTuple

import numpy as np
import pytest
from helpers import nifti, volume_of
from scipy import ndimage

from eigenage.config.preprocessing import Preprocessing
from eigenage.demo.phantoms import phantom
from eigenage.errors import UnusableScanError
from eigenage.gathering.flags import find_flags, flags_against
from eigenage.imaging.checks.samples import Sample
from eigenage.imaging.measures import measures
from eigenage.imaging.reading.files import decode_image
from eigenage.imaging.tissues.segmentation import ready_map, segmentation


class Brain(NamedTuple):
    t1: np.ndarray
    csf: np.ndarray
    grey: np.ndarray
    white: np.ndarray
    voxel_mm: tuple

    @property
    def axes(self):
        return np.ix_(*(np.linspace(-1, 1, size) for size in self.t1.shape))

    @property
    def squared_radius(self):
        return sum(axis**2 for axis in self.axes)

    def painted(self, csf, grey, white):
        noise = np.random.default_rng(0).normal(1, 0.03, self.t1.shape)
        return (csf * self.csf + grey * self.grey + white * self.white) * noise

    def flags(self, values, kind="t1"):
        found = segmentation(
            volume_of(nifti(np.pad(values, 4), self.voxel_mm)), kind, Preprocessing()
        )
        return causes(found)


def causes(found):
    return {flag.text.split(":")[0] for flag in flags_against({}, measures(found))}


def read(path):
    return decode_image(path.read_bytes()).volume


@pytest.fixture(
    scope="module",
    params=["ixi-2mm/t1/IXI204-HH-1651.nii.gz", "ds002748/sub-04/anat/sub-04_T1w.nii.gz"],
)
def brain(request, real_data):
    scan = read(real_data / request.param)
    step = round(2 / max(scan.voxel_mm))
    t1, voxel_mm = scan.values[::step, ::step, ::step], tuple(step * mm for mm in scan.voxel_mm)
    grey = segmentation(
        volume_of(nifti(np.pad(t1, 4), voxel_mm)), "t1", Preprocessing()
    ).grey.full()
    grey = grey[4:-4, 4:-4, 4:-4]
    nearby_grey = ndimage.gaussian_filter(t1 * grey, 5) / (ndimage.gaussian_filter(grey, 5) + 1e-9)
    rest = (1 - grey) * (t1 > 0)
    return Brain(t1, rest * (t1 < nearby_grey), grey, rest * (t1 >= nearby_grey), voxel_mm)


def test_a_patients_brain_and_map_stay_in_without_a_flag(brain):
    x, y, z = brain.axes
    ventricles = ((abs(x) - 0.18) / 0.2) ** 2 + (y / 0.45) ** 2 + ((z - 0.2) / 0.2) ** 2 < 1
    infarct = (x - 0.6) ** 2 + y**2 + (z - 0.15) ** 2 < 0.16
    atrophy = (2 * ndimage.gaussian_filter(brain.csf, 0.7) - 0.25).clip(0, 1)
    fluid = brain.painted(*[np.median(brain.t1[brain.csf > 0.9])] * 3)
    for lost in (0, infarct, np.maximum(atrophy, ventricles)):
        assert not brain.flags(brain.t1 * (1 - lost) + fluid * lost)
        assert not brain.flags(brain.grey * (1 - lost), "gm")


def test_wide_lesions_of_white_matter_make_no_flair_of_a_t1_nor_the_reverse(brain):
    depth = ndimage.gaussian_filter(brain.white, 1.5) * (brain.axes[2] > -0.2)
    lesions = depth > np.sort(depth, axis=None)[-int(150_000 / np.prod(brain.voxel_mm))]
    assert brain.flags(brain.t1 * np.where(lesions, 0.62, 1)) <= {"weak contrast"}
    with pytest.raises(UnusableScanError, match="not a T1"):
        brain.flags(brain.painted(0.15, 1, 0.8) * np.where(lesions, 1.6, 1))


def test_a_t1_with_little_contrast_is_used_and_flagged(brain):
    assert "weak contrast" in brain.flags(brain.painted(0.3, 0.94, 1))


@pytest.mark.parametrize(
    "levels", [(1, 0.5, 0.35), (0.15, 1, 0.8), (0.15, 1, 0.9)], ids=["T2", "FLAIR", "flat FLAIR"]
)
def test_a_bright_centre_or_a_tight_mask_makes_no_t1_of_another_contrast(brain, levels):
    values = brain.painted(*levels)
    for disguise in (1 + 0.6 * np.exp(-2 * brain.squared_radius), ndimage.binary_erosion(values)):
        with pytest.raises(UnusableScanError, match="not a T1: its white matter"):
            brain.flags(values * disguise)


def test_a_heavily_smoothed_map_is_no_t1(brain):
    with pytest.raises(UnusableScanError, match=r"not a T1.*under gm"):
        brain.flags(ndimage.gaussian_filter(brain.grey, 1.6))


def test_labels_are_no_t1_but_a_coarsely_stored_t1_is(brain):
    x, y, _ = brain.axes
    parcels = 50 + 10 * (x > 0) + np.digitize(y, np.linspace(-1, 1, 8))
    labels = np.choose(np.argmax(brain[1:4], axis=0), [4, parcels, 110]) * (brain.t1 > 0)
    labels[40, 40, 40] = 255
    with pytest.raises(UnusableScanError, match=r"not a T1.*labels"):
        brain.flags(labels)
    assert not brain.flags(np.ceil(brain.t1 / np.quantile(brain.t1, 0.99) * 40))


def test_a_strong_bias_field_is_flagged_and_a_mild_one_is_not(brain):
    radius, front = brain.squared_radius, brain.axes[1]
    for field in (1 + 1.5 * radius, 1 + 2 * np.exp(-2 * radius), 2.2**front):
        assert "strong bias field" in brain.flags(brain.t1 * field)
    for field in (1 + 0.4 * radius, 1.2**front):
        assert not brain.flags(brain.t1 * field)


@pytest.mark.parametrize("towards", [(0, 1, -0.6), (0.15, 1, 0), (1, 0, 0.2)])
def test_a_cut_is_flagged_and_a_tight_mask_is_not(brain, towards):
    mm = np.multiply(towards, brain.voxel_mm) / np.linalg.norm(towards)
    reach = np.tensordot(mm, np.indices(brain.t1.shape), 1)
    assert "cut brain" in brain.flags(brain.t1 * (reach < reach[brain.t1 > 0].max() - 28))
    assert not brain.flags(brain.t1 * ndimage.binary_erosion(brain.t1))


def test_a_map_of_another_tissue_is_refused(brain):
    for values, reason in [(brain.csf, "as a CSF map is"), (brain.white, "where white matter")]:
        for soft in (values, ndimage.gaussian_filter(values, 0.5)):
            with pytest.raises(UnusableScanError, match=reason):
                brain.flags(soft, "gm")
        with pytest.raises(UnusableScanError, match=reason):
            ready_map(volume_of(nifti(values, brain.voxel_mm)))


def test_a_thin_map_is_used_and_flagged(real_data):
    grey = segmentation(
        read(real_data / "ixi-2mm/t1/IXI538-HH-2411.nii.gz"), "t1", Preprocessing()
    ).grey
    assert causes(segmentation(grey, "gm", Preprocessing())) == {"may be a CSF map"}


def test_modulation_is_told_from_the_overshoot_of_resampling(brain):
    x, y, z = brain.axes
    waves = np.sin(9 * x) * np.sin(11 * y) * np.sin(7 * z)
    with pytest.raises(UnusableScanError, match="modulated map"):
        brain.flags(brain.grey * np.exp(0.6 * waves), "gm")
    assert brain.flags(brain.grey * np.exp(0.27 * waves), "gm") == {"may be a modulated map"}
    for overshooting in (brain.grey * 1.05, ndimage.shift(brain.grey, 0.4, order=5)):
        assert overshooting.max() > 1.04
        assert not brain.flags(overshooting, "gm")


@pytest.mark.parametrize("voxel_mm", [2, 3, 4])
@pytest.mark.parametrize("age", [20, 80])
def test_the_demos_phantoms_get_no_flag(age, voxel_mm):
    for values, kind in zip(phantom(age, 5, voxel_mm), ("t1", "gm"), strict=True):
        assert not causes(segmentation(volume_of(nifti(values, voxel_mm)), kind, Preprocessing()))


def test_a_sample_takes_the_same_voxels_of_a_smaller_box():
    values = np.random.default_rng(0).uniform(1, 2, (11, 12, 13))
    inside = np.pad(np.ones((5, 6, 7)), [(1, 5), (2, 4), (4, 2)])
    whole, part = (volume_of(nifti(np.pad(v, 2), (1, 2, 0.7))) for v in (values, values * inside))
    expected = np.pad((values * inside)[::2, :, ::3].T, 1).astype(np.float32)
    assert np.array_equal(Sample(whole, 2).of(part), expected)


def test_a_head_with_little_contrast_is_segmented(real_data):
    head = read(real_data / "ds000011/sub-04/anat/sub-04_T1w.nii.gz")
    middle = head.values[tuple(slice(2 * n // 5, 3 * n // 5) for n in head.values.shape)]
    flat = np.tanh(2.8 * head.values / np.quantile(middle, 0.8))
    flat[0, 0, 0] = 1.5  # so that it has no ceiling, as a map has
    found = segmentation(head.with_values(flat), "t1", Preprocessing())
    assert found.content == "head"
    assert measures(found)["contrast"] < 1.1
    assert 450 < found.grey.total_ml < 750


@pytest.mark.slow
def test_all_real_scans_are_taken_for_what_they_are_with_few_flags(real_data):
    for path in (t2s := sorted(real_data.glob("ds000011/*/anat/*T2.nii.gz"))):
        with pytest.raises(UnusableScanError, match="not a T1"):
            segmentation(read(path), "t1", Preprocessing())
    measured, sites = {}, {}
    for path in sorted(set(real_data.rglob("*.nii.gz")) - set(t2s)):
        folder, is_map = path.relative_to(real_data).parts[0], "pve" in path.name
        found = segmentation(read(path), "gm" if is_map else "t1", Preprocessing())
        content = "gm" if is_map else "head" if folder in ("ds000011", "head") else "t1"
        assert (found.content, found.repairs, causes(found)) == (content, (), set()), path
        assert segmentation(found.grey, "gm", Preprocessing()).content == "gm"
        measured[path], sites[path] = measures(found), folder
    assert (len(t2s), len(measured)) == (2, 237)
    assert len(find_flags(measured, sites)) <= 5


@pytest.mark.parametrize("voxel_mm", [8, 10, 16])
@pytest.mark.parametrize("age", [25, 80])
def test_a_coarse_grey_matter_map_is_not_taken_for_another_tissue(age, voxel_mm):
    grey = volume_of(nifti(phantom(age, 1, voxel_mm).grey, voxel_mm))
    assert segmentation(grey, "gm", Preprocessing()).grey.total_ml == pytest.approx(grey.total_ml)
