"""A study that a released eigenage made opens whole. The release comes from git's history."""

import shutil
import subprocess

import pytest
from helpers import (
    QUICK_STUDY,
    REPOSITORY,
    contents,
    execute,
    jobs,
    networks,
    results,
    run,
    write_study,
)

import eigenage

RELEASES = ["f520e16", "3a75618"]


@pytest.mark.slow
@pytest.mark.parametrize("commit", RELEASES)
def test_its_maps_channels_and_networks_are_kept(commit, people, tmp_path):
    archive = tmp_path / "release.tar"
    if subprocess.run(["git", "-C", REPOSITORY, "archive", "-o", archive, commit]).returncode:
        pytest.skip("needs the repository's history")
    execute("tar", "-xf", archive, cwd=tmp_path)
    training = QUICK_STUDY["training"] | {"recipe": "paper"}  # as `init` wrote it
    study = write_study(tmp_path / "study", people, training=training)
    assert str(tmp_path / "Snakefile") in run(study, PYTHONPATH=str(tmp_path / "src"))

    has_models = (study / "results/models").exists()

    def costly():
        files = study.glob("work/store/[ns]*/*/*.safetensors")
        return {file: file.stat().st_mtime_ns for file in files}

    stored, trained, predicted = costly(), networks(study), results(study, "people/predictions.csv")
    released = (
        shutil.copytree(study / "results/models", tmp_path / "models") if has_models else None
    )
    rated = (study / "results/people/qc.csv").read_bytes().replace(b"\n", b",good\n")
    (study / "results/people/qc.csv").write_bytes(rated)
    assert jobs(run(study), "train") == 0
    assert list(contents(study / "results/people/set-aside").values()) == [rated]
    assert stored.items() <= costly().items()
    assert networks(study) == trained
    for old, new in zip(predicted, results(study, "people/predictions.csv"), strict=True):
        assert old.items() <= new.items()
    tested = next(row for row in predicted if row["split"] == "test")
    t1 = next(row["t1"] for row in people if row["participant_id"] == tested["participant_id"])
    for models in filter(None, (study / "results/models", released)):
        age = eigenage.load_model(models / "eigen1-2").predict(t1).predicted_age[0]
        assert age == pytest.approx(float(tested["predicted_age"]), abs=1e-3)
    assert all(row["wm_ml"] for row in results(study, "people/qc.csv"))
