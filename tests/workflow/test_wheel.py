import os
import sys

import pytest
from helpers import REPOSITORY, execute, read_rows


@pytest.mark.slow
def test_the_demo_runs_from_a_wheel_and_learns(tmp_path):
    installed = tmp_path / "installed"
    execute(sys.executable, "-m", "pip", "install", "--no-deps", "--target", installed, REPOSITORY)
    command = (sys.executable, installed / "bin" / "eigenage", "demo")
    said = execute(*command, cwd=tmp_path, PYTHONPATH=os.fspath(installed))
    assert str(installed / "eigenage" / "bundled" / "Snakefile") in said
    assert "synthetic scans" in said

    results = tmp_path / "eigenage-demo" / "results"
    tested = [
        row for row in read_rows(results / "people/predictions.csv") if row["split"] == "test"
    ]
    guessing = sum(abs(float(row["age"]) - 50) for row in tested) / len(tested)
    for row in read_rows(results / "results.csv")[:-2]:
        assert f"{float(row['mae']):.2f}" in said
        assert float(row["mae"]) < guessing
