import os
import shutil
import sys

import definitions
import nibabel as nib
import numpy as np
import pytest
import yaml
from helpers import (
    AXIS_ORDERS,
    correlation,
    eigenage,
    execute,
    install_fast,
    nifti,
    path_without_fast,
    write_files,
    write_study,
)

from eigenage import progress
from eigenage.cli.study import run
from eigenage.demo.phantoms import phantom
from eigenage.errors import EigenageError

SCAN = phantom(30, seed=4, voxel_mm=4)


def test_segment_writes_on_the_scans_own_grid_and_affine(tmp_path):
    tilt = nib.affines.from_matvec(nib.eulerangles.euler2mat(0.2, 0.1, -0.1), [5, -90, 12])
    t1, truth = (
        nib.Nifti1Image(values, tilt @ np.diag([4, 4.2, 3.8, 1])).as_reoriented(AXIS_ORDERS[35])
        for values in SCAN
    )
    nib.save(t1, tmp_path / "t1.nii.gz")
    eigenage("segment", tmp_path / "t1.nii.gz", "-o", tmp_path / "new" / "gm.nii.gz")
    grey = nib.load(tmp_path / "new" / "gm.nii.gz")
    np.testing.assert_allclose(grey.affine, t1.affine, atol=1e-4)
    assert correlation(grey.get_fdata(), truth.get_fdata(), t1.get_fdata() > 0) > 0.9


def test_project_writes_the_chosen_channels_on_the_papers_grid(tmp_path):
    image = nifti(SCAN.grey)
    nib.save(image, tmp_path / "gm.nii")
    eigenage("project", "gm.nii", "-o", "out.npz", "--channels", "eigen2+moment2-3", cwd=tmp_path)
    volume = definitions.on_grid(image, (208, 256, 256), 1)
    with np.load(tmp_path / "out.npz") as written:
        assert list(written) == ["sagittal", "coronal", "axial"]
        for axis, channels in enumerate(written.values()):
            expected = [definitions.eigenslices(volume, axis)[0][1]]
            expected += list(definitions.moments(volume, axis)[1:3])
            assert channels.dtype == np.float32
            np.testing.assert_allclose(channels, expected, atol=1e-4)


def test_init_writes_a_config_that_finds_its_table_and_is_never_overwritten(
    phantom_table, tmp_path
):
    command = ("init", tmp_path, "--subjects", phantom_table.name, "--preset", "paper")
    assert "28 are usable" in eigenage(*command, cwd=phantom_table.parent)
    settings = yaml.safe_load((tmp_path / "config.yaml").read_text())
    assert (tmp_path / settings["subjects"]).samefile(phantom_table)
    assert (settings["segmenter"], len(settings["experiments"])) == ("fsl", 22)
    assert "already exists" in eigenage(*command, cwd=phantom_table.parent, succeeds=False)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("segment absent.nii -o gm.nii", "file not found"),
        ("segment t1.nii -o t1.nii", "would overwrite the input"),
        ("segment t1.nii -o gm.png", "must end in .nii.gz or .nii"),
        ("segment t1.nii -o t1.nii/gm.nii", "t1.nii"),
        ("segment t1.nii -o gm.nii --segmenter fsl", "`fast` is not on PATH"),
        ("project t1.nii -o out.npz", "not a grey-matter map"),
        ("project t1.nii -o out.npz --channels eigen0", "from 1 to 16"),
        ("init study --subjects absent.tsv", "can't read the table"),
        ("run .", "has no config.yaml"),
        ("check .", "has no config.yaml"),
        ("status absent", "has no config.yaml"),
        ("prune . --configfile absent.yaml", "can't read absent.yaml"),
        ("predict absent t1.nii -o out.csv", "absent is not a saved model"),
        ("predict . t1.nii -o t1.nii", "must end in .csv"),
        ("calibrate absent t1.nii -o .", "already exists"),
        ("demo .", "holds other files"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(tmp_path, command, message):
    content = nifti(SCAN.t1, 4).to_bytes()
    (tmp_path / "t1.nii").write_bytes(content)
    said = eigenage(*command.split(), cwd=tmp_path, succeeds=False, PATH=path_without_fast())
    assert message in said
    assert said.count("\n") == 1
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


def test_names_in_any_script_work_in_an_ascii_locale(people, tmp_path):
    scan = shutil.copy(people[0]["t1"], tmp_path / "Иван.nii.gz")
    write_study(tmp_path, [people[0] | {"t1": scan}, *people[1:], {"participant_id": "李"}])
    said = eigenage("check", tmp_path, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert "28 are usable" in said
    assert "no age [李]" in said


def test_a_study_that_cannot_be_written_to_gets_one_line(people, tmp_path, monkeypatch):
    monkeypatch.setattr(
        os, "access", lambda path, _: path.name != "work"
    )  # root may write anywhere
    monkeypatch.delattr(os, "execv")  # or a failure would replace the test's process
    (write_study(tmp_path, people) / "work").mkdir()
    with pytest.raises(EigenageError, match=r"can't write to .*work"):
        run(tmp_path)


def test_status_does_without_a_slurm_that_does_not_answer(people, tmp_path):
    write_files(write_study(tmp_path, people), {"work/frozen-study.pickle": ""})
    path = install_fast(tmp_path / "bin", "echo 'Unable to contact' >&2; exit 1")
    (tmp_path / "bin/fast").rename(tmp_path / "bin/squeue")
    said = eigenage("status", tmp_path, PATH=path)
    assert "squeue failed (Unable to contact)" in said
    assert "28 in jobs yet to finish" in said


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("cli.main", {"numpy", "pydantic", "snakemake"}),
        ("planning.jobs, eigenage.planning.needs", {"numpy", "snakemake"}),
        ("cli.study, eigenage.cli.prune", {"numpy", "snakemake"}),
        ("imaging.job", {"pydantic", "torch"}),
        ("projection.job", {"nibabel", "pydantic", "torch"}),
        ("gathering.job", {"nibabel", "numba", "torch"}),
        ("learning.job", {"nibabel", "numba"}),
    ],
)
def test_each_entry_point_imports_only_its_own_stage(module, unwanted):
    loaded = execute(sys.executable, "-c", f"import sys, eigenage.{module}; print(*sys.modules)")
    assert not unwanted & set(loaded.split())


def test_long_work_reports_its_progress(monkeypatch, caplog):
    clock = iter(range(0, 1000, 12))
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(clock))
    with caplog.at_level("INFO", "eigenage"):
        assert list(progress.with_progress("abcd", "letter")) == list("abcd")
    assert caplog.messages == ["letter 1 of 4, about 72 s left", "letter 3 of 4, about 16 s left"]
