"""What a study says and asks for before it runs."""

import os
import re
from pathlib import Path

import pytest
from helpers import eigenage, install_fast, path_without_fast, results, run, write_study

from eigenage.cli.study import inside_study
from eigenage.errors import EigenageError
from eigenage.imaging.tissues.fsl_path import find_fast, fsl_environment
from eigenage.planning.controller import check_path_suits_a_cluster
from eigenage.planning.needs import Needs, local_gpus


@pytest.fixture
def path_with_two_gpus(tmp_path):
    program = tmp_path / "bin" / "nvidia-smi"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho 'GPU 0: Fake (UUID: GPU-a)\nGPU 1: Fake (UUID: GPU-b)'\n")
    program.chmod(0o755)
    return f"{program.parent}{os.pathsep}{os.environ['PATH']}"


def test_check_foretells_the_splits_and_jobs_and_writes_nothing(people, finished_study, tmp_path):
    rows = [
        *people,
        {"participant_id": "x", "age": "89+"},
        people[0] | {"run": "2", "t1": "no.nii"},
    ]
    folder = write_study(tmp_path, rows, batches=2)
    said = eigenage("check", folder)
    assert sorted(path.name for path in folder.iterdir()) == ["config.yaml", "subjects.tsv"]
    assert "28 scans of 28 people" in said
    assert "line 30: not an age" in said
    assert "line 31: file not found" in said
    sets = [row["fold_0"] for row in results(finished_study, "people/splits.csv")]
    counts = [str(sets.count(name)) for name in ("train", "validation", "test")]
    assert re.search(r"fold 0(.*)", said)[1].split() == counts
    planned = dict(re.findall(r"^(?!all|total)(\w+) +(\d+)$", run(folder, "-n"), re.MULTILINE))
    assert dict(re.findall(r"^(?!fold)(\w+) +\d+ +(\d+) ", said, re.MULTILINE)) == planned


@pytest.mark.parametrize(
    ("cells", "settings", "message"),
    [
        ({"t1": "absent.nii"}, {}, "28 of 28 rows are unusable"),
        ({"age": ""}, {"max_excluded_share": 1}, "too small"),
        ({}, {"segmenter": "fsl"}, "`fast` is not on PATH"),
    ],
)
def test_check_fails_where_the_study_would(people, tmp_path, cells, settings, message):
    folder = write_study(tmp_path, [row | cells for row in people], **settings)
    assert message in eigenage("check", folder, succeeds=False, PATH=path_without_fast())


def test_check_does_not_miss_an_fsl_that_conda_will_bring(people, tmp_path):
    folder = write_study(tmp_path, people, segmenter="fsl")
    assert "28 T1s for the fsl" in eigenage(
        "check", folder, "--sdm", "conda", PATH=path_without_fast()
    )


def test_status_tells_a_finished_study_from_one_with_work_to_do(changing):
    assert "finished and up to date" in eigenage("status", changing.folder)
    changing.add("test")
    said = eigenage("status", changing.write())
    assert "has work to do" in said
    assert re.findall(r"(\d+) of (\d+) jobs done", said)[:3] == [("1", "2"), ("3", "6"), ("0", "1")]


def test_requests_grow_with_the_work_and_each_retry_but_not_past_the_limit(tmp_path):
    def need(people=5000, experiment="eigen1-2", **training):
        rows = [{"participant_id": number, "age": 50, "t1": "x"} for number in range(people)]
        grid = {"shape": [208, 256, 256]}
        write_study(
            tmp_path, rows, experiments=[experiment], training={"epochs": 400} | training, grid=grid
        )
        with inside_study(tmp_path, None) as study:
            train = Needs(study).train(experiment, "0")
        return train.memory(1), train.minutes(1, 1000), train

    memory, minutes, usual = need()
    for more in (need(people=10_000), need(experiment="eigen1-8")):
        assert more[0] > memory
        assert more[1] > minutes
    assert need(epochs=800)[:2] == (memory, pytest.approx(2 * minutes, rel=0.1))
    assert need(device="cpu")[1] > 10 * minutes
    assert usual.memory(2) == 2 * memory
    assert usual.minutes(2, 1000) == pytest.approx(2 * minutes, abs=1)
    assert usual.minutes(2, max_hours=0.5) == 30


@pytest.mark.parametrize(
    ("visible", "count"), [(None, 2), ("1", 1), ("GPU-b,GPU-a", 2), ("", 0), ("-1", 0)]
)
def test_local_gpus_are_those_that_cuda_would_see(path_with_two_gpus, monkeypatch, visible, count):
    monkeypatch.setenv("PATH", path_with_two_gpus)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert local_gpus.__wrapped__() == count


def test_one_training_starts_for_each_gpu_and_fails_if_torch_cannot_use_it(
    changing, path_with_two_gpus
):
    changing.settings |= {"repeats": 4, "training": {"epochs": 100_000}}
    gpus = {"PATH": path_with_two_gpus, "CUDA_VISIBLE_DEVICES": "GPU-a,GPU-b"}
    changing.rerun("--cores", "4", "--keep-going", succeeds=False, **gpus)
    assert "eigenage: this training is to run on a GPU, but torch" in changing.said
    logs = changing.folder.glob("work/logs/train/*/*.log")
    assert sum("can't use one" in log.read_text() for log in logs) == 4
    assert max(map(int, re.findall(r"Execute (\d+) jobs", changing.said))) == 2


def test_threads_leave_room_for_as_many_gpu_trainings_as_are_asked_for(
    changing, path_with_two_gpus
):
    changing.settings |= {"repeats": 5, "training": {"epochs": 1}}
    flags = ("--cores", "16", "--resources", "gpu=5")
    changing.rerun(*flags, succeeds=False, PATH=path_with_two_gpus, CUDA_VISIBLE_DEVICES="GPU-a")
    assert "Execute 5 jobs" in changing.said


def test_fast_is_found_through_an_environment_module(tmp_path, monkeypatch):
    install_fast(tmp_path / "fsl" / "6", "")
    (tmp_path / ".bash_profile").write_text(
        'echo Welcome=here; module() { cd "$HOME/$2" && export PATH=$PWD:$PATH; }\n'
    )
    monkeypatch.setenv("HOME", str(tmp_path))
    assert find_fast(fsl_environment("fsl/6")) == tmp_path / "fsl/6/fast"
    with pytest.raises(EigenageError, match=r"`module load .*` failed: .*No such file"):
        fsl_environment(f"$(touch${{IFS}}{tmp_path}/ran)")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["it's $HOME", "back\\slash", '"it\'s"'])
def test_a_path_that_a_jobs_shell_would_misread_is_refused(name):
    check_path_suits_a_cluster(Path("/Émile's study"))
    with pytest.raises(EigenageError, match="quotation marks"):
        check_path_suits_a_cluster(Path(name))
