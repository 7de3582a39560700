"""Images whose right reading is certain get it, under a map key of their own."""

import nibabel as nib
import numpy as np
import pytest
from helpers import correlation, nifti, synthetic_head, volume_of
from scipy import ndimage

from eigenage.cohort.source import Source
from eigenage.config.preprocessing import PAPER_GRID, Preprocessing
from eigenage.demo.phantoms import phantom
from eigenage.errors import UnusableScanError
from eigenage.imaging.job import segment_batch
from eigenage.imaging.reading.files import decode_image
from eigenage.imaging.tissues.background import with_zero_background
from eigenage.imaging.tissues.segmentation import segmentation
from eigenage.store.files import digest
from eigenage.store.layout import Store, hash_image
from eigenage.store.outcomes import read_outcomes
from eigenage.store.receipts import Receipt

T1 = phantom(50, seed=7, voxel_mm=3).t1
AFFINE = np.diag([3.0, 3, 3, 1])
BRIGHT = np.rint(T1 * 34).astype(np.uint16)  # most white matter is past 32,767


def moved(scales=(1, 1, 1), degrees=0):
    matrix = nib.eulerangles.euler2mat(x=np.radians(degrees)) * scales
    return nib.affines.from_matvec(matrix, [5, -9, 20]) @ AFFINE


def with_forms(qform, sform, codes):
    image = nib.Nifti1Image(T1, None)
    image.set_qform(qform, codes[0])
    image.set_sform(sform, codes[1])
    return image


@pytest.mark.parametrize("codes", [(1, 2), (1, 3), (1, 4), (2, 4)])
def test_a_registrations_scale_does_not_change_the_brains_size(codes):
    image = decode_image(with_forms(AFFINE, moved((1.1, 1.05, 1.2), 12), codes).to_bytes())
    assert (image.volume.voxel_mm, image.repairs) == ((3, 3, 3), ("qform",))
    assert np.array_equal(image.affine, AFFINE)


@pytest.mark.parametrize(
    ("qform", "sform", "codes"),
    [
        (AFFINE, moved(degrees=25), (1, 2)),
        (moved((1.1, 1.1, 1.1)), AFFINE, (4, 1)),
        (moved((-1, 1, 1)), AFFINE, (0, 2)),
    ],
    ids=["a rigid registration", "a scanner's sform", "an unused qform"],
)
def test_an_sform_of_the_right_size_is_used_as_it_is(qform, sform, codes):
    image = decode_image(with_forms(qform, sform, codes).to_bytes())
    np.testing.assert_allclose(image.affine, sform, atol=1e-5)
    assert not image.repairs


@pytest.mark.parametrize(
    ("sform", "codes", "reason"),
    [
        (moved((-1, 1, 1)), (1, 1), "axes as RAS, and its sform as LAS"),
        (moved(degrees=180), (1, 2), "axes as RAS, and its sform as RPI"),
        (moved(degrees=90), (1, 4), "axes as RAS"),
        (moved((1.1, 1, 1)), (1, 1), "voxel size as 3 x 3 x 3, and its sform as 3.3 x 3 x 3"),
        (moved((2, 2, 2)), (1, 2), "voxel size"),
    ],
)
def test_forms_of_which_either_may_be_right_are_refused(sform, codes, reason):
    with pytest.raises(UnusableScanError, match=f"conflicting header: .*{reason}.*Set the code"):
        volume_of(with_forms(AFFINE, sform, codes))


@pytest.mark.parametrize(
    ("true", "stored", "slope"),
    [
        (BRIGHT, BRIGHT.view(np.int16), 1),
        (BRIGHT, BRIGHT.view(np.int16), 0.25),
        (BRIGHT, BRIGHT.view(np.int16).astype(np.float32), 1),
        (eight_bits := (T1 / 7).astype(np.uint8), eight_bits.view(np.int8), 1),
    ],
    ids=["16 bits", "scaled", "converted to floats", "8 bits"],
)
def test_wrapped_voxels_get_their_true_values(true, stored, slope):
    content = nib.Nifti1Image(stored, AFFINE).to_bytes()
    header = nib.Nifti1Header(content[:348])
    header.set_slope_inter(slope, 0)
    assert np.array_equal(
        decode_image(header.binaryblock + content[348:]).volume.full(), true * slope
    )


def test_wrapped_voxels_in_unknown_units_are_refused():
    with pytest.raises(UnusableScanError, match="wrapped intensities"):
        volume_of(nifti(BRIGHT.view(np.int16) * 0.37, 3))


@pytest.mark.parametrize(
    "values",
    [
        np.where(T1 > 0, T1 * 27, -32768),
        T1 * 50 - 32768,
        T1 + np.random.default_rng(0).normal(0, 30, T1.shape),
        np.where(T1 > 0, T1 - 700, 0),
    ],
    ids=["a filled background", "the whole range", "noise", "a mean of zero"],
)
def test_true_negatives_are_not_taken_for_wrapped_ones(values):
    stored = values.astype(np.int16)
    assert np.array_equal(volume_of(nib.Nifti1Image(stored, AFFINE)).full(), stored)


@pytest.mark.parametrize(
    "saved", [np.asarray, np.rint, lambda t1: t1.clip(0)], ids=["floats", "rounded", "clipped"]
)
@pytest.mark.parametrize("shift", [(0.5, 0.5, 0.5), (0, 0, 0.3)])
def test_a_brain_resampled_with_splines_loses_its_ripples(real_data, saved, shift):
    path = real_data / "ixi-2mm/t1/IXI080-HH-1341.nii.gz"
    t1 = np.pad(decode_image(path.read_bytes()).volume.values, 8)
    t1 *= 1000 / t1.max()
    rippled, inside = ndimage.shift(t1, shift), ndimage.shift(1.0 * (t1 > 0), shift, order=1) > 0.4
    ours, masked = (
        segmentation(volume_of(nifti(values, 2)), "t1", Preprocessing())
        for values in (saved(rippled), rippled.clip(0) * inside)
    )
    assert (ours.content, ours.repairs) == ("t1", ("ringing",))
    assert ours.grey.total_ml == pytest.approx(masked.grey.total_ml, rel=0.03)
    assert correlation(ours.grey.full(), masked.grey.full(), inside) > 0.95


def test_a_head_resampled_with_splines_keeps_its_intensities():
    head = ndimage.shift(synthetic_head(T1), 0.5).astype(np.float32)
    volume, repairs = with_zero_background(volume_of(nifti(head, 3)))
    assert repairs == ("clipped",)
    assert volume.values.max() == head.max()


KEYED = {
    "ordinary": (nifti(T1, 3), True),
    "a shifted background": (nifti(T1 - 100, 3), True),
    "a rigid sform": (with_forms(AFFINE, moved(degrees=9), (1, 2)), True),
    "a scaled sform": (with_forms(AFFINE, moved((1.1, 1.1, 1.1)), (1, 4)), False),
    "wrapped": (nib.Nifti1Image(BRIGHT.view(np.int16), AFFINE), False),
    "rippled": (nifti(ndimage.shift(np.pad(T1, 4), 0.5), 3), False),
}


@pytest.mark.parametrize(("image", "is_kept"), KEYED.values(), ids=KEYED)
def test_only_a_repaired_image_leaves_its_released_map_key(tmp_path, monkeypatch, image, is_kept):
    monkeypatch.chdir(tmp_path)
    source, receipt = Source(tmp_path / "t1.nii", "t1"), Receipt("segment", "")
    nib.save(image, source.path)
    store = Store(tmp_path, Preprocessing("builtin", PAPER_GRID))
    segment_batch({"scan": source}, store, None, receipt)
    released = f"{hash_image(source.read())}.{digest('t1', (2, 'builtin', 2))[:12]}"
    assert (read_outcomes(receipt.path)["scan"]["map_key"] == released) == is_kept
