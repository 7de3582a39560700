import gzip
import sys

import nibabel as nib
import numpy as np
import pytest
from helpers import AXIS_ORDERS, execute, nifti, volume_of

from eigenage.cohort.source import MAX_FILE_BYTES, Source
from eigenage.errors import UnusableScanError
from eigenage.imaging.reading import voxels
from eigenage.imaging.reading.files import decode_image
from eigenage.imaging.stored import read_map, write_map

VALUES = np.pad(np.random.default_rng(0).integers(1, 100, (14, 15, 16)), 2).astype(np.float32)
PLAIN = nifti(VALUES).to_bytes()
ZIPPED = gzip.compress(PLAIN, compresslevel=0)
TILT = nib.affines.from_matvec(nib.eulerangles.euler2mat(0.3, -0.2, 0.25) * [1, 2, 3], [9, -80, 4])
MGH = nib.MGHImage(VALUES, TILT).to_bytes()


def with_header(**fields):
    header = nib.Nifti1Header(PLAIN[:348])
    for name, value in fields.items():
        header[name] = value
    return header.binaryblock + PLAIN[348:]


@pytest.mark.parametrize(
    ("content", "factor"),
    [
        (PLAIN, 1),
        (ZIPPED, 1),
        (nib.Nifti2Image(VALUES, np.eye(4)).to_bytes(), 1),
        (nifti(VALUES[..., None]).to_bytes(), 1),
        (nib.Nifti1Image(VALUES.astype(np.uint8), np.eye(4)).to_bytes(), 1),
        (ZIPPED + b"\n", 1),
        (ZIPPED + b"trailing bytes" * 99, 1),
        (gzip.compress(PLAIN[:999]) + gzip.compress(PLAIN[999:]), 1),
        (with_header(qform_code=1, quatern_b=2), 1),
        (with_header(qform_code=1, srow_x=0), 1),
        (with_header(scl_slope=0.5, scl_inter=0), 0.5),
        (with_header(scl_slope=0), 1),
        (with_header(vox_offset=0), 1),
        (nib.Nifti1Image(VALUES, np.eye(4), nib.Nifti1Header(endianness=">")).to_bytes(), 1),
    ],
    ids=[
        "plain",
        "gzip",
        "NIfTI-2",
        "fourth axis",
        "uint8",
        "a trailing byte",
        "trailing text",
        "two gzip members",
        "an impossible qform",
        "an impossible sform",
        "scaled",
        "slope 0",
        "offset 0",
        "big-endian",
    ],
)
def test_forms_of_one_image(content, factor):
    assert np.array_equal(decode_image(content).volume.full(), VALUES * factor)


@pytest.mark.parametrize("slab_bytes", [1, 5000])
@pytest.mark.parametrize("intercept", [0, -3])
def test_an_image_read_in_slabs_is_what_nibabel_reads(monkeypatch, slab_bytes, intercept):
    monkeypatch.setattr(voxels, "SLAB_BYTES", slab_bytes)
    random = np.random.default_rng(0)
    for order in AXIS_ORDERS:
        sparse = VALUES * (random.random(VALUES.shape) < 0.005)
        content = nifti(sparse, (1, 2, 3)).as_reoriented(order).to_bytes()
        header = nib.Nifti1Header(content[:348])
        header.set_slope_inter(0.3, intercept)
        content = header.binaryblock + content[348:]
        expected = nib.as_closest_canonical(nib.Nifti1Image.from_bytes(content)).get_fdata()
        volume = decode_image(content).volume
        assert np.array_equal(volume.full(), expected.astype(np.float32))
        assert volume.voxel_mm == (1, 2, 3)


@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image, nib.MGHImage])
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_every_format_gives_the_same_volume_in_any_order_and_at_a_tilt(kind, dtype):
    for order in AXIS_ORDERS:
        turned = nib.Nifti1Image(VALUES.astype(dtype), TILT).as_reoriented(order)
        content = kind(np.asarray(turned.dataobj), turned.affine).to_bytes()
        image = decode_image(gzip.compress(content))
        assert np.array_equal(image.volume.full(), VALUES)
        assert image.volume.voxel_mm == pytest.approx((1, 2, 3), abs=1e-5)
        np.testing.assert_allclose(image.affine, turned.affine, atol=1e-4)


def test_an_absurd_header_is_refused_under_a_memory_cap(tmp_path):
    mgh = MGH[:4] + np.array([9999, 9999, 9999], ">i4").tobytes() + MGH[16:]
    extension = b"\1\0\0\0" + np.array([2**31 - 16, 4], "<i4").tobytes()
    cases = {
        with_header(dim=[3, 30000, 30000, 30000, 1, 1, 1, 1]): "too large",
        mgh: "too large",
        with_header(dim=[3, 512, 512, 512, 1, 1, 1, 1], datatype=64, bitpix=64): "damaged image",
        with_header(vox_offset=2**31)[:348] + extension + PLAIN[360:]: "damaged image",
    }
    for content, reason in cases.items():
        (tmp_path / "t1.gz").write_bytes(gzip.compress(content))
        command = [sys.executable, "-m", "eigenage", "segment", "t1.gz", "-o", "gm.nii"]
        capped = ["bash", "-c", 'ulimit -v 600000 && exec "$@"', "bash", *command]
        assert reason in execute(*capped, cwd=tmp_path, succeeds=False)


BAD_IMAGES = {
    "no bytes": (b"", "not a NIfTI or MGZ image"),
    "text": (b"<html>" * 200, "not a NIfTI or MGZ image"),
    "cut short": (PLAIN[:-9], "damaged image"),
    "gzip cut short": (ZIPPED[:-2000], "damaged image"),
    "gzip without its checksum": (ZIPPED[:-7], "damaged image"),
    "a flipped bit": (ZIPPED[:9000] + bytes([ZIPPED[9000] ^ 1]) + ZIPPED[9001:], "damaged image"),
    "time series": (nifti(np.ones((4, 4, 4, 2))).to_bytes(), "not one 3D volume"),
    "one slice": (nifti(np.ones((4, 4, 1))).to_bytes(), "not one 3D volume"),
    "zeros": (nifti(VALUES * 0).to_bytes(), "empty image"),
    "absurd size": (with_header(dim=[3, 30000, 30000, 30000, 1, 1, 1, 1]), "too large"),
    "no codes": (with_header(sform_code=0, qform_code=0), "no orientation"),
    "absurd side": (with_header(dim=[3, 8192, 8192, 2, 1, 1, 1, 1]), "too large"),
    "half of a pair": (with_header(magic=b"ni1"), "not a NIfTI or MGZ image"),
    "metres": (nifti(VALUES, 0.001).to_bytes(), "wrong voxel size"),
    "MGZ cut short": (gzip.compress(MGH[:9000]), "damaged image"),
    "MGZ time series": (nib.MGHImage(np.ones((4, 4, 4, 2), "f"), TILT).to_bytes(), "not one 3D"),
    "MGZ without orientation": (MGH[:28] + bytes(2) + MGH[30:], "no orientation"),
    "flat affine": (with_header(srow_x=0), "no orientation"),
}


@pytest.mark.parametrize(("content", "reason"), BAD_IMAGES.values(), ids=BAD_IMAGES)
def test_a_bad_image_is_refused_with_its_reason(content, reason):
    with pytest.raises(UnusableScanError, match=reason):
        decode_image(content)


def test_a_bad_path_is_refused_with_its_reason(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    cases = {"absent": "not found", ".": "not a file", "huge": "too large", "x" * 300: "not found"}
    for name, reason in cases.items():
        with pytest.raises(UnusableScanError, match=reason):
            Source(tmp_path / name, "t1").read()


@pytest.mark.parametrize("divisor", [100, 101], ids=["hundredths", "continuous"])
def test_a_stored_map_comes_back_exactly(tmp_path, divisor):
    grey = volume_of(nifti(VALUES / divisor, (1, 2, 3)))
    write_map(tmp_path / "map", grey, "key")
    assert read_map(tmp_path / "map").total_ml == pytest.approx(VALUES.sum() / divisor * 6 / 1000)
    assert np.array_equal(read_map(tmp_path / "map").full(), grey.full())
    assert read_map(tmp_path / "map").voxel_mm == (1, 2, 3)
