"""config/paper.yaml, run as from a clone."""

import re
import shutil
import sys

import pytest
from helpers import REPOSITORY, execute, read_rows

SINGLES = [
    *(f"moment1-{last}" for last in range(2, 5)),
    *(f"moment{only}" for only in range(1, 5)),
    *(f"eigen1-{last}" for last in range(2, 9)),
    *(f"eigen{only}" for only in range(1, 9)),
]
TABLE_1 = [(name, "single") for name in SINGLES] + [
    (f"eigen1-{last}", "ensemble") for last in range(2, 6)
]
COLUMNS = "experiment kind n_train mae mae_sd rmse rmse_sd parameters time_to_best_s time_total_s"


@pytest.fixture
def snakemake(tmp_path):
    for name in ("workflow", "config", "profiles", "envs"):
        shutil.copytree(REPOSITORY / name, tmp_path / name)
    shutil.copy(REPOSITORY / "Snakefile", tmp_path)
    command = (sys.executable, "-m", "snakemake", "--profile", "profiles/local")
    return lambda *flags: execute(*command, "results/results.csv", *flags, cwd=tmp_path)


@pytest.mark.parametrize(("flags", "count"), [((), 9), (("--configfile", "config/paper.yaml"), 88)])
def test_the_shipped_configs_plan_their_trainings(snakemake, flags, count):
    assert re.search(rf"^train +{count}$", snakemake("--dry-run", *flags), re.MULTILINE)


@pytest.mark.slow
def test_the_paper_config_gives_the_26_rows_of_table_1(snakemake, phantom_table, tmp_path):
    snakemake(
        *("--configfile", "config/paper.yaml", "--config", f"subjects={phantom_table}"),
        *("segmenter=builtin", "batches=2", "training={recipe: paper, epochs: 1}"),
        "grid={shape: [26, 32, 32], voxel_mm: 8}",
    )
    table = read_rows(tmp_path / "results/results.csv")
    assert [(row["experiment"], row["kind"]) for row in table[:26]] == TABLE_1
    assert [row["kind"] for row in table[26:]] == ["baseline"] * 2
    assert list(table[0])[:10] == COLUMNS.split()
    assert all(0 < float(row["mae"]) <= float(row["rmse"]) for row in table)
    assert len(list(tmp_path.glob("work/store/networks/*/*.safetensors"))) == 88
