"""Telling heads, brains, maps and other contrasts apart, and stripping heads."""

import nibabel as nib
import numpy as np
import pytest
from helpers import AXIS_ORDERS, correlation, nifti, synthetic_head, volume_of
from scipy import ndimage

from eigenage.config.preprocessing import Preprocessing
from eigenage.demo.phantoms import phantom
from eigenage.errors import UnusableScanError
from eigenage.imaging.checks.anatomy import MIN_GAP_SHARE_OF_A_HEAD, examine
from eigenage.imaging.reading.files import decode_image
from eigenage.imaging.tissues.segmentation import segmentation
from eigenage.imaging.tissues.stripping import STRIPPERS
from eigenage.imaging.tissues.t1 import MIN_RISE
from eigenage.imaging.volume import cropped

SCAN = phantom(60, seed=3, voxel_mm=2)


class TakenForAHeadError(Exception):
    pass


@pytest.fixture
def without_deepbet(monkeypatch):
    """Stops where stripping would start, which spares its seconds."""

    def stop(head):
        raise TakenForAHeadError

    monkeypatch.setitem(STRIPPERS, 1, stop)


@pytest.fixture(scope="module")
def head(real_data):
    return nib.load(real_data / "head/aomic-0001.nii.gz")


@pytest.fixture(scope="module", params=["IXI057-HH-1342", "IXI237-Guys-1049"])
def real(request, real_data):
    return halved(real_data, request.param)


def halved(real_data, scan):
    """A real T1 and FAST's map of it, every second voxel."""
    names = (f"t1/{scan}.nii.gz", f"fast/{scan}_pve_1.nii.gz")
    t1, grey = (decode_image((real_data / "ixi-1mm" / name).read_bytes()).volume for name in names)
    return t1.full()[::2, ::2, ::2], grey.full()[::2, ::2, ::2], np.multiply(t1.voxel_mm, 2)


def found(values, voxel_mm, kind="t1"):
    return segmentation(volume_of(nifti(values, voxel_mm)), kind, Preprocessing())


@pytest.mark.usefixtures("without_deepbet")
@pytest.mark.parametrize(
    ("values", "voxel_mm"),
    [
        (synthetic_head(SCAN.t1), 2),
        (synthetic_head(SCAN.t1), 1.6),
        (SCAN.t1 + 5, 2),
        (SCAN.t1 + np.random.default_rng(0).normal(0, 9, SCAN.t1.shape), 2),
    ],
    ids=["a head", "a head of a brain's volume", "a grey background", "a noisy background"],
)
def test_more_than_a_brain_goes_to_be_stripped(values, voxel_mm):
    with pytest.raises(TakenForAHeadError):
        found(values, voxel_mm)


@pytest.mark.usefixtures("without_deepbet")
def test_a_real_head_is_known_by_its_skull_at_any_size(head):
    for shrunk in (1, 0.75):
        with pytest.raises(TakenForAHeadError):
            segmentation(
                volume_of(nib.Nifti1Image(head.dataobj, head.affine * shrunk)),
                "t1",
                Preprocessing("fsl"),
            )


@pytest.mark.filterwarnings("ignore:`torch.jit.load`")
def test_a_real_head_gives_the_map_of_the_brain_that_deepbet_takes_from_it(head):
    from deepbet import BrainExtraction

    brain, _, brain_ml = BrainExtraction(no_gpu=True).run(head)
    brain = nib.Nifti1Image(np.asarray(brain.dataobj), brain.affine)
    expected = segmentation(volume_of(brain), "t1", Preprocessing())
    turned = nib.Nifti1Image(head.get_fdata() * 1024, head.affine).as_reoriented(AXIS_ORDERS[29])
    ours = segmentation(volume_of(turned), "t1", Preprocessing())
    assert (ours.content, expected.content) == ("head", "t1")
    assert correlation(ours.grey.full(), expected.grey.full(), volume_of(brain).full() > 0) > 0.999
    assert ours.tissue_ml["csf"] + ours.grey.total_ml + ours.tissue_ml["wm"] == pytest.approx(
        brain_ml, rel=0.01
    )
    assert 550 < ours.grey.total_ml < 800  # FAST finds 1,586 ml in the whole head


def test_a_slab_is_refused_whatever_it_shows():
    for values, kind in [(synthetic_head(SCAN.t1), "t1"), (SCAN.t1, "t1"), (SCAN.grey, "gm")]:
        with pytest.raises(UnusableScanError, match="only part of a brain: it is 80 mm"):
            found(values[:, :, 22:62], 2, kind)


def test_noise_is_not_stripped_to_a_brain():
    with pytest.raises(UnusableScanError, match=r"no brain found|not a T1"):
        found(np.random.default_rng(0).random((50, 50, 50)), 4)


def test_every_real_brain_is_well_clear_of_the_limits(real_data):
    paths = sorted(real_data.glob("ixi-*/t1/*.nii.gz"))
    seen = [examine(decode_image(path.read_bytes()).volume) for path in paths]
    assert min(each.rise for each in seen) > 1.15 * MIN_RISE
    assert max(each.gap_share for each in seen) < MIN_GAP_SHARE_OF_A_HEAD / 2


@pytest.mark.parametrize("scan", ["IXI057-HH-1342", "IXI429-Guys-0997"])
@pytest.mark.parametrize(
    "levels", [(1, 0.5, 0.33), (0.15, 1, 0.8), (1, 0.95, 0.78)], ids=["T2", "FLAIR", "PD"]
)
def test_a_real_brain_painted_in_another_contrast_is_refused(real_data, scan, levels):
    t1, grey, voxel_mm = halved(real_data, scan)
    others = np.where(t1 < np.median(t1[grey > 0.9]), levels[0], levels[2])
    noise = np.random.default_rng(0).normal(1, 0.03, t1.shape)
    with pytest.raises(UnusableScanError, match="not a T1: its white matter is no brighter"):
        found((t1 > 0) * (grey * levels[1] + (1 - grey) * others) * noise, voxel_mm)


@pytest.mark.usefixtures("without_deepbet")
def test_a_real_t1_and_its_map_are_not_taken_for_each_other(real):
    t1, grey, voxel_mm = real
    soft = ndimage.gaussian_filter(grey, 0.6)  # as SPM's, with few pure voxels
    assert [found(map_, voxel_mm, "gm").content for map_ in (grey, soft)] == ["gm", "gm"]
    for map_ in (grey, soft * (t1 > 0)):
        with pytest.raises(UnusableScanError, match=r"not a T1.*under gm"):
            found(map_, voxel_mm)
    with pytest.raises(UnusableScanError, match="not a grey-matter map"):
        found(t1 / t1.max(), voxel_mm, "gm")


@pytest.mark.usefixtures("without_deepbet")
def test_a_childs_size_and_a_coils_bright_rim_are_ordinary(real):
    t1, _, voxel_mm = real
    brain = cropped(t1, voxel_mm).values
    radius = sum(axis**2 for axis in np.ix_(*(np.linspace(-1, 1, n) for n in brain.shape)))
    assert found(np.pad(brain * (1 + 0.6 * radius), 4), voxel_mm * 0.8).content == "t1"


@pytest.mark.parametrize("age", [2, 110])
def test_very_young_and_very_old_phantoms_are_accepted(age):
    scan = phantom(age, seed=1, voxel_mm=3)
    assert (found(scan.t1, 3).content, found(scan.grey, 3, "gm").content) == ("t1", "gm")
