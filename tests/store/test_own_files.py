"""eigenage replaces or deletes only what it wrote, and only while nobody has changed it."""

import re
import shutil

import nibabel as nib
import pytest
from helpers import contents, eigenage, nifti, read_rows, write_files

from eigenage.demo.phantoms import phantom


def test_a_rerun_spares_users_files_and_sets_changed_ones_aside(changing):
    changing.settings["repeats"] = 3
    changing.rerun()
    results = changing.folder / "results"
    mine = ["curves/notes.txt", "curves/eigen1-2/mine.csv", "people/qc-2024.html", "models/a/b"]
    write_files(results, dict.fromkeys(mine, "mine"))
    rated = (results / "people/qc.csv").read_text().replace("\n", ",good\n")
    same_size = (results / "models/eigen1-2/card.json").read_text().replace("holdout", "HOLDOUT")
    write_files(results, {"people/qc.csv": rated, "models/eigen1-2/card.json": same_size})
    write_files(results, {"curves/eigen1-2/2.csv": "smoothed"})
    weights = (results / "models/eigen1-2/weights.safetensors").read_bytes()

    changing.settings["repeats"] = 1
    changing.rerun()
    assert [(results / name).read_text() for name in mine] == ["mine"] * 4
    assert sorted(file.stem for file in results.glob("curves/eigen1-2/*")) == ["0", "mine"]
    assert "good" not in (results / "people/qc.csv").read_text()
    named = [changing.folder / name for name in re.findall("version is now (.*)", changing.said)]
    assert set(named) == contents(results / "people/set-aside").keys()
    assert {path.read_bytes() for path in named} == {
        rated.encode(),
        same_size.encode(),
        weights,
        b"smoothed",
    }


@pytest.fixture
def scans(tmp_path):
    for seed, name in enumerate("ab"):
        nib.save(nifti(phantom(50, seed, 4).t1, 4), tmp_path / f"{name}.nii.gz")
    return tmp_path


def test_segment_replaces_its_own_output_and_a_scan_only_by_force(scans):
    def segment(source, output, *flags, **options):
        return eigenage("segment", source, "-o", output, *flags, cwd=scans, **options)

    before = contents(scans)
    assert "pass --force" in segment("a.nii.gz", "b.nii.gz", succeeds=False)
    assert "overwrite the input" in segment("a.nii.gz", "a.nii.gz", "--force", succeeds=False)
    assert contents(scans) == before
    segment("a.nii.gz", "gm.nii.gz")
    first = (scans / "gm.nii.gz").read_bytes()
    segment("b.nii.gz", "gm.nii.gz")
    assert (scans / "gm.nii.gz").read_bytes() != first
    segment("a.nii.gz", "b.nii.gz", "--force")
    assert (scans / "b.nii.gz").read_bytes() == first


def test_predict_replaces_no_table_no_edited_output_and_no_good_one_by_failures(
    finished_study, scans
):
    def predict(source, output, **options):
        model = finished_study / "results/models/eigen1-2"
        command = ("predict", model, source, "-o", output, "--allow-unfamiliar")
        return eigenage(*command, cwd=scans, **options)

    shutil.copy(finished_study / "subjects.tsv", scans / "subjects.csv")
    predict("a.nii.gz", "ages.csv")
    before = contents(scans)
    assert "pass --force" in predict("a.nii.gz", "subjects.csv", succeeds=False)
    assert "is left as it was" in predict("absent.nii", "ages.csv", succeeds=False)
    assert contents(scans) == before
    predict("b.nii.gz", "ages.csv")
    assert read_rows(scans / "ages.csv")[0]["participant_id"] == "b"
    (scans / "ages.csv").write_text((scans / "ages.csv").read_text() + "checked\n")
    assert "pass --force" in predict("a.nii.gz", "ages.csv", succeeds=False)
