"""A study that a released eigenage made opens whole. The release comes from git's history."""

import os
import shutil
import signal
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
    running,
    wait_for,
    write_study,
)

import eigenage

RELEASES = ["3a75618"]
UPGRADE_STEP = {"paper": {}, "tuned": {"placement": "centred"}}  # as in the changelog

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("recipe", ["paper", "tuned"])]


@pytest.fixture(params=RELEASES)
def release(request, tmp_path):
    """The environment in which it is used."""
    command = ["git", "-C", REPOSITORY, "archive", "-o", tmp_path / "release.tar", request.param]
    if subprocess.run(command).returncode:
        pytest.skip("needs the repository's history")
    execute("tar", "-xf", "release.tar", cwd=tmp_path)
    return {"PYTHONPATH": str(tmp_path / "src")}


def test_its_maps_channels_networks_and_models_are_kept(release, recipe, people, tmp_path):
    training = QUICK_STUDY["training"] | {"recipe": recipe}
    study = write_study(tmp_path / "study", people, training=training)
    assert str(tmp_path / "Snakefile") in run(study, **release)

    def costly():
        files = study.glob("work/store/[ns]*/*/*.safetensors")
        return {file: file.stat().st_mtime_ns for file in files}

    stored, trained, predicted = costly(), networks(study), results(study, "people/predictions.csv")
    released = shutil.copytree(study / "results/models", tmp_path / "models")
    rated = (study / "results/people/qc.csv").read_bytes().replace(b"\n", b",good\n")
    (study / "results/people/qc.csv").write_bytes(rated)
    write_study(study, people, training=training, **UPGRADE_STEP[recipe])
    assert jobs(run(study), "train") == 0
    assert list(contents(study / "results/people/set-aside").values()) == [rated]
    assert stored.items() <= costly().items()
    assert networks(study) == trained
    for old, new in zip(predicted, results(study, "people/predictions.csv"), strict=True):
        assert old.items() <= new.items()
    tested = next(row for row in predicted if row["split"] == "test")
    t1 = next(row["t1"] for row in people if row["participant_id"] == tested["participant_id"])
    for models in (study / "results/models", released):
        age = eigenage.load_model(models / "eigen1-2").predict(t1).predicted_age[0]
        assert age == pytest.approx(float(tested["predicted_age"]), abs=1e-3)


def test_a_training_that_it_began_is_resumed(release, recipe, six_people, tmp_path):
    training = QUICK_STUDY["training"] | {"recipe": recipe, "epochs": 400}
    stopped, whole = (write_study(tmp_path / n, six_people, training=training) for n in "ab")
    with running(stopped, **release) as controller:
        wait_for(lambda: any(stopped.glob("work/store/networks/*/*.progress.json")))
        os.killpg(controller.pid, signal.SIGINT)
        wait_for(lambda: any(stopped.glob("work/store/networks/*/[!.]*.checkpoint.pt")))
    for study in (stopped, whole):
        write_study(study, six_people, training=training, **UPGRADE_STEP[recipe])
    assert "resuming in epoch" in run(stopped)
    run(whole)
    assert networks(stopped) == networks(whole)
