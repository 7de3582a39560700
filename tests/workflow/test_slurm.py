"""A synthetic study on the real SLURM that `make test-slurm` starts. Its GPUs are fake."""

import os
import re

import pytest
from helpers import (
    eigenage,
    epoch_reached,
    execute,
    networks,
    outcome,
    run,
    running,
    wait_for,
    write_study,
)

pytestmark = [
    pytest.mark.slurm,
    pytest.mark.skipif("EIGENAGE_TEST_CLUSTER" not in os.environ, reason="run `make test-slurm`"),
]

SLURM = {"account": "lab", "partition": "cores", "gpu_partition": "cards", "gpu_model": "fake"}
PROFILE = (
    *("--profile", "slurm", "--latency-wait", "5", "--seconds-between-status-checks", "1"),
    *("--slurm-init-seconds-before-status-checks", "1"),
)
ONE_THREAD = ("--set-threads", "train=1")
LONG_TRAINING = {"epochs": 500, "batch_size": 4, "device": "cpu"}
FIELDS = ("JobID", "State", "Account", "Partition", "tres-per-job", "NumCPUs", "MinMemory")
FIELDS += ("TimeLimit", "Comment", "StdOut")


def submitted(folder, rule=r"\w+"):
    """The study's jobs, oldest first, as SLURM has them."""
    columns = ",".join(f"{field}:0|" for field in FIELDS)
    lines = execute("squeue", "--noheader", "--states=all", "--sort=i", f"--Format={columns}")
    every = (dict(zip(FIELDS, line.split("|"), strict=False)) for line in lines.splitlines())
    mine = (job for job in every if job["StdOut"].startswith(f"{folder}/"))
    return [job for job in mine if re.match(f"rule_{rule}", job["Comment"])]


def test_each_job_asks_for_what_it_needs_and_a_gpu_that_does_not_work_fails(
    six_people, tmp_path, path_with_fake_fast
):
    (tmp_path / "modules").mkdir()
    fsl = path_with_fake_fast.split(os.pathsep)[0]
    (tmp_path / "modules" / "fsl").write_text(f"#%Module\nprepend-path PATH {fsl}\n")
    settings = {"segmenter": "fsl", "fsl_module": "fsl", "training": {"epochs": 5000}}
    folder = write_study(tmp_path / "a $study", six_people, slurm=SLURM, **settings)

    assert "`module load fsl` failed" in run(folder, *PROFILE, succeeds=False)
    assert not submitted(folder)

    said = run(folder, *PROFILE, succeeds=False, MODULEPATH=str(tmp_path / "modules"))
    assert re.search(r"eigenage: this training is to run on a GPU, but torch .* can't", said)
    assert "can't use one" in eigenage("status", folder)
    assert not list(folder.glob("work/store/networks/*/*.progress.json"))

    columns = ("State", "Account", "Partition", "tres-per-job", "NumCPUs")
    asked = [
        (job["Comment"].split("_")[1], *(job[column] for column in columns))
        for job in submitted(folder)
    ]
    plain = ("COMPLETED", "lab", "cores", "N/A", "1")
    assert asked == [
        *((rule, *plain) for rule in ("segment", "project", "project", "project", "gather")),
        *[("train", "FAILED", "lab", "cards", "gres:gpu:fake:1", "4")] * 3,
    ]
    tries = submitted(folder, "train")
    assert [job["MinMemory"] for job in tries] == ["5001M", "10002M", "15003M"]
    assert [job["TimeLimit"] for job in tries] == ["11:00", "21:00", "31:00"]
    assert (
        submitted(folder, "segment")[0]["TimeLimit"] == "43:00"
    )  # deepbet, FAST and registration, for six scans


def test_a_refused_submission_gives_slurms_reason(six_people, tmp_path):
    folder = write_study(tmp_path, six_people, slurm={"partition": "nosuch"})
    assert "invalid partition" in run(folder, *PROFILE, succeeds=False)


def test_a_study_survives_a_cancelled_job_preemption_and_its_controllers_death(people, tmp_path):
    folder = write_study(tmp_path / "study", people, slurm=SLURM, training=LONG_TRAINING)
    inputs = {path: path.read_text() for path in folder.iterdir()}
    log = folder / "work/logs/train/eigen1-2/0.log"

    def training_past(epoch):
        """Wait for a training to get past the epoch, and return its job."""
        wait_for(lambda: epoch_reached(folder) > epoch)
        return submitted(folder, "train")[-1]["JobID"]

    def epoch_in_log(words):
        def found():
            return log.exists() and re.search(rf"{words} in epoch (\d+)", log.read_text())

        return int(wait_for(found)[1])

    with running(folder, *PROFILE, *ONE_THREAD) as controller:
        # Jobs must see the study as it was when it was started.
        wait_for(lambda: submitted(folder))
        for path in inputs:
            path.write_text("half: [edited")
        wait_for(lambda: submitted(folder, "train"))
        for path, text in inputs.items():
            path.write_text(text)

        job = training_past(1)
        execute("scancel", job)
        wait_for(lambda: len(submitted(folder, "train")) == 2)
        cancelled_in = epoch_in_log("resuming")
        # The timer is yet to fire, so only SIGTERM can have saved it.
        assert 1 < cancelled_in < LONG_TRAINING["epochs"]

        execute("scontrol", "requeue", training_past(cancelled_in))
        wait_for(lambda: epoch_in_log("resuming") > cancelled_in)
        assert controller.poll() is None
        job = submitted(folder, "train")[-1]["JobID"]
        execute("scontrol", "suspend", job)  # or it could finish meanwhile

    status = eigenage("status", folder)
    assert "controller was killed" in status
    assert f"scancel {job}\n" in status
    assert f"scancel {job}\n" in run(folder, *PROFILE, succeeds=False)
    assert f"scancel {job}\n" in eigenage("prune", folder, "--yes", succeeds=False)
    execute("scontrol", "resume", job)
    wait_for(lambda: submitted(folder, "train")[-1]["State"] == "COMPLETED")
    run(folder, *PROFILE, *ONE_THREAD)

    rules = [job["Comment"].split("_")[1] for job in submitted(folder)]
    assert [rules.count(rule) for rule in ("segment", "gather", "evaluate")] == [1, 1, 1]
    assert {(job["Partition"], job["tres-per-job"]) for job in submitted(folder)} == {
        ("cores", "N/A")
    }
    assert "Nothing to be done" in run(folder, *PROFILE)

    undisturbed = write_study(tmp_path / "undisturbed", people, training=LONG_TRAINING)
    run(undisturbed, *ONE_THREAD)
    assert outcome(folder) == outcome(undisturbed)
    assert networks(folder) == networks(undisturbed)
