import os
import shlex
import sys
from pathlib import Path

import nibabel as nib
import pytest
import torch
from changing_study import SETTINGS, ChangingStudy
from helpers import install_fast, nifti, read_rows, run, write_study
from hypothesis import settings
from threadpoolctl import threadpool_limits

from eigenage.demo.phantoms import phantom, write_cohort
from eigenage.learning.network.hardware import tune_process

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
threadpool_limits(1, "blas")  # threads that wait for each other crawl on a busy machine


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        if not torch.cuda.is_available():
            pytest.skip("needs a GPU")
        tune_process(threads=1)  # as a `train` job does
        torch.set_flush_denormal(False)  # Hypothesis refuses to run with it


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Commands note their outputs there."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("EIGENAGE_TEST_DATA")
    if not folder:
        pytest.skip("needs real scans, and EIGENAGE_TEST_DATA is unset")
    return Path(folder)


@pytest.fixture(scope="session")
def phantom_table(tmp_path_factory):
    table = tmp_path_factory.mktemp("phantoms") / "subjects.tsv"
    write_cohort(table, people=28, voxel_mm=4)
    return table


@pytest.fixture(scope="session")
def people(phantom_table):
    """Table rows for 28 synthetic scans."""
    rows = read_rows(phantom_table, "\t")
    return [row | {"t1": str(phantom_table.parent / row["t1"])} for row in rows]


@pytest.fixture
def six_people(people):
    """The smallest cohort that can be split."""
    splits = ["train", "validation", "test"] * 2
    return [row | {"split": split} for row, split in zip(people, splits, strict=False)]


@pytest.fixture
def path_with_fake_fast(tmp_path):
    command = shlex.join([sys.executable, str(Path(__file__).with_name("fake_fast.py"))])
    return install_fast(tmp_path / "fsl" / "bin", f'exec {command} "$@"')


@pytest.fixture(scope="session")
def finished_study(tmp_path_factory, people):
    folder = write_study(tmp_path_factory.mktemp("finished"), people, **SETTINGS)
    run(folder)
    return folder


@pytest.fixture(scope="session")
def clinical_rows(tmp_path_factory):
    """52 synthetic controls, of whom 24 are tested and 6 of those twice, and 12 patients."""
    folder, rows = tmp_path_factory.mktemp("clinic"), []
    splits = ["test"] * 24 + ["train"] * 24 + ["validation"] * 4 + [""] * 12
    for number, session in [*((n, 1) for n in range(64)), *((n, 2) for n in range(6))]:
        age, is_patient = 22 + number * 37 % 56 + session / 4, not splits[number]
        scan = phantom(age + 20 * is_patient, seed=number + 100 * session, voxel_mm=4)
        nib.save(nifti(scan.t1, 4), path := folder / f"{number}-{session}.nii.gz")
        rows.append(
            {
                "participant_id": f"person{number:03}",
                "session": session,
                "age": age,
                "t1": str(path),
            }
            | {"split": splits[number], "group": "<b>Ill</b>" if is_patient else "Control"}
            | {"sex": "FM"[number % 2], "site": "Tiny" if number == 7 else "ABC"[number % 3]}
        )
    return [*rows, rows[0] | {"participant_id": "person999", "t1": "person999.nii"}]


@pytest.fixture(scope="session")
def clinical_study(tmp_path_factory, clinical_rows):
    training = {"epochs": 40, "batch_size": 8, "device": "cpu"}
    settings = {"experiments": ["eigen1-2", "moment2"], "repeats": 2, "training": training}
    folder = write_study(tmp_path_factory.mktemp("clinical"), clinical_rows, **settings)
    run(folder)
    return folder


@pytest.fixture
def changing(finished_study, people, tmp_path):
    return ChangingStudy(finished_study, people, tmp_path)
