"""What each change to a finished study of 28 synthetic scans makes the real workflow compute."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from changing_study import cut_short, fault
from helpers import eigenage, epoch_reached, jobs, other_scan, outcome, run, running, wait_for

from eigenage.cli.study import inside_study
from eigenage.planning.jobs import Jobs

SCAN = {"maps": 1, "views": 3}
TRAINING = {"networks": 1, "train_jobs": 1}


def predicted(changing):
    return {row["participant_id"]: row for row in changing.results("people/predictions.csv")}


def test_nothing_changed_but_mtimes_and_snakemakes_records(changing):
    shutil.rmtree(changing.folder / ".snakemake")
    for path in changing.folder.rglob("*"):
        os.utime(path, (1e9, 1e9))
    changing.settings |= {"slurm": {"partition": "other"}, "fsl_module": "fsl"}
    assert changing.rerun() == {}
    assert "Nothing to be done" in changing.said


def test_a_study_is_the_same_under_any_spelling_of_its_path(changing, tmp_path):
    row = changing.person("test")
    row["t1"] = Path(shutil.copy(row["t1"], changing.folder)).name
    changing.rerun()
    (tmp_path / "link").symlink_to(changing.folder)
    assert "Nothing to be done" in run(tmp_path / "link")
    assert "up to date" in eigenage("status", changing.folder / "../study")


def test_a_scan_moved_touched_and_replaced_by_an_older_file(changing):
    scan = changing.own_copy(changing.person("train"), "moved")
    assert changing.rerun() == {}
    assert (jobs(changing.said, "segment"), jobs(changing.said, "evaluate")) == (1, 0)
    scan.touch()
    assert changing.rerun() == {}
    os.utime(other_scan(scan, seed=99), (0, 0))
    assert changing.rerun() == SCAN | TRAINING


def test_a_test_person_added_and_their_age_corrected(changing):
    row = changing.add("test")
    assert changing.rerun() == SCAN
    before = changing.results("results.csv")[0]
    row["age"] = "99"
    assert changing.rerun() == {}
    after = changing.results("results.csv")[0]
    assert predicted(changing)[row["participant_id"]]["age"] == "99.0"
    assert float(after["mae"]) > float(before["mae"])
    assert after["n_test"] == "6"


def test_a_training_person_added_and_their_age_corrected(changing):
    row = changing.add("train")
    assert changing.rerun() == SCAN | TRAINING
    row["age"] = "21.5"
    assert re.search(r"^train +1$", run(changing.write(), "--dry-run"), re.MULTILINE)
    assert changing.rerun() == TRAINING
    assert jobs(changing.said, "segment") == 0


def test_an_experiment_or_a_repeat_added(changing):
    changing.settings["repeats"] = 2
    assert changing.rerun() == TRAINING
    mine = {"name": "mine", "sagittal": "moment3", "coronal": "eigen8", "axial": "eigen16"}
    changing.settings["experiments"] = ["eigen1-2", mine]
    assert changing.rerun() == {"views": 28, "networks": 2, "train_jobs": 2}  # axial, for eigen16
    assert (jobs(changing.said, "segment"), jobs(changing.said, "evaluate")) == (0, 1)


@pytest.mark.parametrize(
    ("settings", "computed", "idle_rules"),
    [
        ({"ensembles": []}, {}, ("qc", "gather", "evaluate")),
        ({"training": {"epochs": 1, "device": "cpu"}}, TRAINING, ("qc", "gather")),
        ({"grid": {"shape": [26, 32, 30], "voxel_mm": 8}}, {"views": 84} | TRAINING, ("segment",)),
        ({"batches": 3}, {}, ("evaluate",)),
    ],
)
def test_a_setting_changed(changing, settings, computed, idle_rules):
    changing.settings |= settings
    assert changing.rerun() == computed
    assert jobs(changing.said, "results") == 1
    assert not any(jobs(changing.said, rule) for rule in idle_rules)


@pytest.mark.parametrize(
    ("step", "computed"),
    [
        ("fsl", {}),
        ("builtin", {"maps": 28, "views": 84} | TRAINING),
        ("project", {"views": 84} | TRAINING),
        ("training", TRAINING),
    ],
)
def test_an_algorithms_version_changed(changing, step, computed):
    assert changing.rerun(**fault(f"upgraded:{step}")) == computed


@pytest.mark.parametrize("damage", [Path.unlink, cut_short])
def test_stored_files_deleted_or_cut_short(changing, finished_study, damage):
    for pattern in ("*.map.*", "*.axial.*", "*.npy", "networks/*/*.safetensors"):
        damage(changing.stored(f"**/{pattern}")[0])
    assert changing.rerun() == {"maps": 1, "views": 1} | TRAINING
    assert outcome(changing.folder) == outcome(finished_study)
    assert changing.rerun() == {}
    assert "Nothing to be done" in changing.said


def zero_second_half(path):
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))


def test_zeros_after_a_power_cut_are_never_trained_on_or_predicted_with(changing, finished_study):
    (network,) = changing.stored("networks/*/*.safetensors")
    for path in (network, *changing.stored("**/*.npy")):
        zero_second_half(path)
    shutil.rmtree(changing.folder / "work/receipts/evaluate")
    changing.rerun(succeeds=False)
    assert f"{network.name} is missing or damaged" in changing.said
    zero_second_half(changing.stored("**/*.npy")[0])
    assert changing.rerun() == TRAINING
    assert outcome(changing.folder) == outcome(finished_study)


def test_the_loss_of_any_one_file_is_noticed(changing):
    with inside_study(changing.folder, None) as study:
        files = [*Path("work").rglob("*.*"), *Path("results").rglob("*.csv")]
        for file in (file for file in files if file.suffix != ".log"):
            content = file.read_bytes()
            assert all(Jobs(study).survey()["results"].values())
            cut_short(file)
            assert not any(Jobs(study).survey()["results"].values()), file
            file.write_bytes(content)
    assert len(files) > 4 * 28


def test_records_and_results_cut_short(changing, finished_study):
    for name in ("receipts/segment/batch0.json", "cohort.json", "folds/0.json"):
        cut_short(changing.folder / "work" / name)
    cut_short(changing.folder / "results/results.csv")
    (changing.folder / "results/people/qc.csv").unlink()
    assert changing.rerun() == {}
    assert outcome(changing.folder) == outcome(finished_study)


@pytest.mark.parametrize(("name", "message"), [("killed", "was killed"), ("full", "No space left")])
def test_a_job_killed_or_the_disk_full(changing, name, message):
    changing.settings["batches"] = 1
    for _ in range(3):
        changing.add("test")
    assert changing.rerun(succeeds=False, **fault(f"{name}:4")) == {"maps": 2}  # two files each
    assert "is from an earlier run" in changing.said
    assert re.search(rf"segment/batch0.log: .*{message}", eigenage("status", changing.folder))
    assert changing.rerun() == {"maps": 1, "views": 9}
    assert {row["status"] for row in changing.results("people/qc.csv")} == {"ok"}


@pytest.mark.parametrize("error", ["ENOENT", "EIO"])
def test_a_scan_that_a_job_could_not_open_is_tried_again(changing, error):
    row = changing.add("test")
    unlucky = fault(f"{error}:{Path(row['t1']).name}")
    assert changing.rerun(succeeds=error == "ENOENT", **unlucky) == {}
    assert row["t1"] in changing.said
    assert changing.rerun() == SCAN
    assert row["participant_id"] in predicted(changing)


def test_a_scan_that_is_really_bad_or_absent_is_not_tried_again(changing):
    cut_short(Path(changing.add("train")["t1"]))
    Path(changing.add("train")["t1"]).unlink()
    assert changing.rerun() == {}
    assert "28 scans used, 2 excluded" in changing.said
    assert "Nothing to be done" in run(changing.folder)
    said = eigenage("check", changing.folder)
    assert "line 30: damaged image" in said
    assert "line 31: file not found" in said


def test_a_study_goes_on_after_its_controller_is_stopped_and_killed(changing):
    changing.settings["training"] = {"epochs": 100_000, "batch_size": 4, "device": "cpu"}
    folder, log = changing.write(), changing.folder / "work/logs/train/eigen1-2/0.log"
    with running(folder) as controller:
        wait_for(lambda: epoch_reached(folder) > 1)
        assert re.search(r"is running(.|\n)*of 100000, about .* left", eigenage("status", folder))
        assert "the study is running" in eigenage("prune", folder, "--yes", succeeds=False)
        assert "cannot be locked" in run(folder, succeeds=False)
        os.killpg(controller.pid, signal.SIGINT)
        controller.wait()
    stopped_in = wait_for(lambda: re.search(r"told to stop in epoch (\d+)", log.read_text()))[1]
    for _ in ("after Ctrl-C", "after kill -9"):
        log.unlink()
        with running(folder):
            wait_for(lambda: log.exists() and "resuming" in log.read_text())
        assert f"resuming in epoch {stopped_in}\n" in log.read_text()
        assert "controller was killed" in eigenage("status", folder)


def test_a_job_that_outlives_its_controller_holds_back_prune_and_new_runs(changing):
    changing.settings["training"] = {"epochs": 100_000, "batch_size": 4, "device": "cpu"}
    folder = changing.write()
    with running(folder) as controller:
        wait_for(lambda: epoch_reached(folder))
        controller.kill()
        controller.wait()
        job = re.search(r"still at work: process (\d+) on", eigenage("status", folder))
        assert job[0] in eigenage("prune", folder, "--yes", succeeds=False)
        assert job[0] in run(folder, succeeds=False)
        os.kill(int(job[1]), signal.SIGTERM)
        wait_for(lambda: "stopped in epoch" in eigenage("status", folder))
        eigenage("prune", folder, "--yes")
