import shutil
import tempfile

import numpy as np
import pytest
from helpers import AXIS_ORDERS, correlation, install_fast, nifti, volume_of

from eigenage.config.preprocessing import Preprocessing
from eigenage.demo.phantoms import phantom
from eigenage.errors import EigenageError, UnusableScanError
from eigenage.imaging.tissues.segmentation import segmentation

SCAN = phantom(40, seed=2, voxel_mm=4)


def with_fast(image):
    return segmentation(volume_of(image), "t1", Preprocessing("fsl")).grey.full()


@pytest.fixture(params=["stand-in", "real"])
def fast(request, monkeypatch, path_with_fake_fast):
    if request.param == "stand-in":
        monkeypatch.setenv("PATH", path_with_fake_fast)
    elif not shutil.which("fast"):
        pytest.skip("FSL's fast is not on PATH")


@pytest.mark.usefixtures("fast")
def test_fast_is_called_around_all_its_traps(monkeypatch, tmp_path):
    monkeypatch.delenv("FSLDIR", raising=False)
    monkeypatch.setenv("FSLOUTPUTTYPE", "nonsense")
    scratch = tmp_path / "a folder.nii.gz"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))

    grey = with_fast(nifti(SCAN.t1, 4))
    assert correlation(grey, SCAN.grey, SCAN.t1 > 0) > 0.9
    assert grey[grey > 0].min() >= np.float32(0.01)
    assert not list(scratch.iterdir())
    theirs, ours = (
        segmentation(volume_of(nifti(SCAN.t1, 4)), "t1", Preprocessing(s))
        for s in ("fsl", "builtin")
    )
    assert (theirs.tissue_ml["csf"], theirs.tissue_ml["wm"]) == pytest.approx(
        (ours.tissue_ml["csf"], ours.tissue_ml["wm"]), rel=0.2
    )

    awkward = np.where(SCAN.t1 > 0, SCAN.t1 / 2048, np.nan)
    awkward[0, 0, 1:5] = -0.01
    assert np.array_equal(with_fast(nifti(awkward, 4).as_reoriented(AXIS_ORDERS[29])), grey)


@pytest.mark.parametrize(
    ("command", "error", "message"),
    [
        ("echo no classes; exit 255", UnusableScanError, "could not segment it: no classes"),
        ("exit 0", EigenageError, "wrote no whole map"),
        ("head -c 9999 t1.nii >tissue_pve_1.nii", EigenageError, "wrote no whole map"),
        ("echo no libfsl >&2; exit 127", EigenageError, "status 127: no libfsl"),
        ("kill -9 $$", EigenageError, "status -9"),
    ],
)
def test_only_a_rejected_image_is_blamed_on_the_scan(
    monkeypatch, tmp_path, command, error, message
):
    monkeypatch.setenv("PATH", install_fast(tmp_path, command))
    with pytest.raises(EigenageError, match=message) as raised:
        with_fast(nifti(SCAN.t1, 4))
    assert raised.type is error
