"""Pairs of files, files that are yet to be fetched, and paths that can't be used."""

import gzip
import sys
import tomllib

import nibabel as nib
import numpy as np
import pytest
from helpers import REPOSITORY, execute, nifti

from eigenage.cohort.formats.archives import UnpackedArchive
from eigenage.cohort.source import Source
from eigenage.config.preprocessing import PAPER_GRID, Preprocessing
from eigenage.demo.phantoms import phantom
from eigenage.errors import UnusableScanError
from eigenage.imaging.job import segment_batch
from eigenage.imaging.reading.files import decode_image
from eigenage.model.inputs import PredictionInputs, rows_to_predict
from eigenage.store.files import digest
from eigenage.store.layout import Store
from eigenage.store.outcomes import read_outcomes
from eigenage.store.receipts import Receipt

T1 = phantom(50, seed=7, voxel_mm=4).t1
AFFINE = np.diag([4, 4, 4, 1])
ANNEXED = ".git/annex/objects/Xx/Yy/MD5E-s9--0.nii/MD5E-s9--0.nii"


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def receipt_of(source):
    return Receipt("segment", digest(source.stamp()))


def segmented(source, folder):
    """The scan's reason, or None. Until something changes, the job is then up to date."""
    store = Store(folder / "store", Preprocessing("builtin", PAPER_GRID))
    segment_batch({"scan": source}, store, None, receipt_of(source))
    assert receipt_of(source).holds()
    return read_outcomes(receipt_of(source).path)["scan"].get("reason")


@pytest.mark.parametrize("kind", [nib.Nifti1Pair, nib.Nifti2Pair])
@pytest.mark.parametrize(
    "names", [("hdr", "img"), ("hdr.gz", "img.gz"), ("hdr", "img.gz"), ("HDR", "IMG")]
)
def test_a_pair_is_one_image_by_either_name(tmp_path, kind, names):
    nib.save(kind(T1, AFFINE), tmp_path / "saved.img")
    paths = [tmp_path / f"a.b.{name}" for name in names]
    for path, half in zip(paths, ("hdr", "img"), strict=True):
        content = (tmp_path / f"saved.{half}").read_bytes()
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    by_header, by_voxels = (Source(path, "t1").read() for path in paths)
    assert by_header == by_voxels
    assert np.array_equal(decode_image(by_header).volume.full(), T1)
    rows = rows_to_predict(paths, "t1", PredictionInputs())
    assert [row.identity.participant_id for row in rows] == ["a.b", "a.b"]


@pytest.mark.parametrize(("named", "other"), [("a.hdr", "a.img"), ("a.img", "a.hdr")])
def test_a_pair_is_read_again_when_its_other_half_changes(tmp_path, named, other):
    nib.save(nib.Nifti1Pair(T1, AFFINE), tmp_path / named)
    source, content = Source(tmp_path / named, "t1"), (tmp_path / other).read_bytes()
    (tmp_path / other).unlink()
    assert "put the other half beside it" in segmented(source, tmp_path)
    (tmp_path / other).write_bytes(content[:200])
    assert not receipt_of(source).holds()
    assert segmented(source, tmp_path)
    (tmp_path / other).write_bytes(content)
    assert not receipt_of(source).holds()
    assert segmented(source, tmp_path) is None


def test_an_analyze_pair_has_no_orientation(tmp_path):
    nib.save(nib.AnalyzeImage(T1, AFFINE), tmp_path / "a.img")
    with pytest.raises(UnusableScanError, match="no orientation: the Analyze format"):
        decode_image(Source(tmp_path / "a.img", "t1").read())


@pytest.mark.parametrize("is_link", [True, False], ids=["link", "pointer file"])
def test_a_file_that_datalad_has_not_fetched_says_so_and_is_taken_up_later(tmp_path, is_link):
    source = Source(tmp_path / "t1.nii", "t1")
    if is_link:
        source.path.symlink_to(ANNEXED)
        (tmp_path / ANNEXED).parent.mkdir(parents=True)
    else:
        source.path.write_text("/annex/objects/MD5E-s9--0.nii\n")
    with pytest.raises(UnusableScanError, match="`datalad get`"):
        source.check()
    assert "`datalad get`" in segmented(source, tmp_path)
    source.path.write_bytes(nifti(T1, 4).to_bytes())
    assert not receipt_of(source).holds()
    assert segmented(source, tmp_path) is None


def test_checking_a_pair_finds_an_unfetched_half(tmp_path):
    (tmp_path / "a.hdr").write_bytes(bytes(348))
    (tmp_path / "a.img").symlink_to(ANNEXED)
    with pytest.raises(UnusableScanError, match="`datalad get`"):
        Source(tmp_path / "a.hdr", "t1").check()


def test_an_archive_with_a_broken_link_is_up_to_date_until_the_link_is_mended(tmp_path):
    source = UnpackedArchive(tmp_path / "1000001_20252_2_0", "t1")
    (source.path / "T1").mkdir(parents=True)
    (source.path / "T1/T1_brain.nii.gz").symlink_to(tmp_path / "elsewhere")
    assert segmented(source, tmp_path) == "file not found"
    (tmp_path / "elsewhere").write_bytes(nifti(T1, 4).to_bytes())
    assert not receipt_of(source).holds()
    assert segmented(source, tmp_path) is None


@pytest.mark.parametrize(
    ("name", "cause"), [("a\0.nii", "NUL"), ("a\0.hdr", "NUL"), ("\ud800.nii", "encoding")]
)
def test_a_path_that_the_system_refuses_gets_a_reason(tmp_path, name, cause):
    reason = segmented(Source(tmp_path / name, "t1"), tmp_path)
    assert reason.startswith("not a valid path")
    assert cause in reason


def test_deepbet_is_a_plain_dependency_and_the_extra_still_exists():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    assert any(name.startswith("deepbet") for name in project["dependencies"])
    assert "strip" in project["optional-dependencies"]


def test_what_the_snakefile_needs_of_images_loads_no_numpy():
    modules = "eigenage.cohort.source, eigenage.gathering.flags, eigenage.gathering.screening"
    execute(sys.executable, "-c", f"import sys, {modules}; assert 'numpy' not in sys.modules")
