import definitions
import nibabel as nib
import numpy as np
import pytest
from helpers import correlation, nifti, volume_of
from scipy import ndimage

from eigenage.config.preprocessing import Preprocessing
from eigenage.demo.phantoms import phantom
from eigenage.errors import UnusableScanError
from eigenage.imaging.reading.files import decode_image
from eigenage.imaging.tissues.builtin.mean_field import _exp
from eigenage.imaging.tissues.builtin.segment import segment
from eigenage.imaging.tissues.segmentation import segmentation

REFERENCE_SCANS = [
    *("1mm/IXI057-HH-1342", "1mm/IXI237-Guys-1049", "1mm/IXI429-Guys-0997"),
    *("2mm/IXI012-HH-1211", "2mm/IXI080-HH-1341", "2mm/IXI204-HH-1651", "2mm/IXI212-HH-1643"),
]
SCAN = phantom(60, seed=3, voxel_mm=4)
BRAIN = SCAN.t1 > 0


def segmented(t1, voxel_mm=4, kind="t1"):
    return segmentation(volume_of(nifti(t1, voxel_mm)), kind, Preprocessing()).grey.full()


@pytest.mark.parametrize("scan", REFERENCE_SCANS)
def test_real_scans_agree_with_fast(real_data, scan):
    folder, name = f"ixi-{scan}".split("/")
    t1 = decode_image((real_data / folder / "t1" / f"{name}.nii.gz").read_bytes()).volume
    fast = nib.load(real_data / folder / "fast" / f"{name}_pve_1.nii.gz").get_fdata()
    ours = segmentation(t1, "t1", Preprocessing()).grey.full()
    assert correlation(ours, fast, t1.full() > 0) >= 0.9995
    assert ours.sum(dtype=float) == pytest.approx(fast.sum(), rel=0.005)


@pytest.mark.parametrize("voxel_mm", [1, 2])
def test_the_kernels_agree_with_a_plain_transcription(voxel_mm):
    # Blurred and noisy, so that neighbours and their visiting order decide many voxels.
    noise = np.random.default_rng(0).normal(0, 45, BRAIN.shape)
    t1 = BRAIN * np.maximum(ndimage.gaussian_filter(SCAN.t1, 0.7) + noise, 1)
    expected = definitions.grey_matter(t1, voxel_mm)
    assert correlation(segmented(t1, voxel_mm), expected, BRAIN) >= 0.999
    backwards = segmented(t1[::-1], voxel_mm)[::-1]
    assert correlation(backwards, expected, BRAIN) < 0.998


def test_the_phantoms_grey_matter_is_found_through_a_strong_bias_field():
    bias = np.linspace(0.8, 1.2, BRAIN.shape[1])[:, None]
    grey = segmented(SCAN.t1 * bias)
    assert correlation(grey, SCAN.grey, BRAIN) > 0.9
    assert not grey[~BRAIN].any()
    np.testing.assert_allclose(grey * 100, np.rint(grey * 100), atol=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        lambda t1: t1 / 2048,
        lambda t1: t1 * 1024,
        lambda t1: np.where(BRAIN, t1, np.nan),
        lambda t1: t1 - 100,
        lambda t1: np.maximum(t1, 1e-6),
        lambda t1: np.where(np.indices(t1.shape).sum(0) < 3, -5, t1),
    ],
    ids=["0 to 1", "millions", "NaN background", "shifted background", "haze", "a few negatives"],
)
def test_units_and_background_change_nothing(change):
    assert np.array_equal(segmented(change(SCAN.t1)), segmented(SCAN.t1))


@pytest.mark.parametrize(
    ("values", "kind", "reason"),
    [
        (BRAIN, "t1", "like a mask"),
        (BRAIN * (1300 - SCAN.t1), "t1", "as in a T2"),
        (ndimage.gaussian_filter(SCAN.grey, 1) * BRAIN, "t1", "as in a T2, a FLAIR or a grey"),
        (SCAN.t1 / SCAN.t1.max(), "gm", "bright where white matter lies"),
        (BRAIN * 5 + (SCAN.t1 > 1050), "t1", "image of labels"),
        (SCAN.grey, "t1", "looks like a tissue map"),
        (SCAN.grey * 100, "t1", "looks like a tissue map"),
        (BRAIN, "gm", "like a mask"),
        (0.5 + SCAN.grey / 2, "gm", "not a grey-matter map"),
        (SCAN.t1, "gm", "not a grey-matter map"),
        (-SCAN.grey, "gm", "empty image"),
    ],
)
def test_what_would_give_a_wrong_map_is_refused(values, kind, reason):
    with pytest.raises(UnusableScanError, match=reason):
        segmented(values, kind=kind)


def test_a_brain_of_mostly_one_intensity_has_no_three_tissues():
    with pytest.raises(UnusableScanError, match="no three tissues"):
        segment(volume_of(nifti(BRAIN * 5 + (SCAN.t1 > 1050), 4)))


def test_the_three_tissues_fill_the_brain_and_follow_its_age():
    young, old = (
        segmentation(volume_of(nifti(phantom(age, 3, 2).t1, 2)), "t1", Preprocessing())
        for age in (20, 80)
    )
    brain = phantom(20, 3, 2)
    brain_ml = (brain.t1 > 0).sum() * 0.008
    assert young.tissue_ml["csf"] + young.grey.total_ml + young.tissue_ml["wm"] == pytest.approx(
        brain_ml, rel=1e-4
    )
    # Where a voxel isn't grey, its brightness says which of the other two it holds.
    white_ml = ((1 - brain.grey) * (brain.t1 > 650)).sum() * 0.008
    assert young.tissue_ml["wm"] == pytest.approx(white_ml, rel=0.05)
    assert old.tissue_ml["csf"] > 1.2 * young.tissue_ml["csf"]


def test_the_fast_exponential_is_as_close_as_it_says():
    x = -np.geomspace(1e-4, 1e4, 500, dtype=np.float32)
    np.testing.assert_allclose([_exp(each) for each in x], np.exp(x), atol=1e-5, rtol=0)
