"""The three additions of docs/architecture.md, made to a copy of the source, in one real study."""

import re
import shutil
import sys

import numpy as np
import pytest
from helpers import QUICK_STUDY, REPOSITORY, eigenage, execute, read_rows, results, run, write_study


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """The environment in which the copy is used."""
    copy = tmp_path_factory.mktemp("extended")
    shutil.copy(REPOSITORY / "Snakefile", copy)
    for folder in ("src", "workflow", "config", "envs", "profiles"):
        shutil.copytree(REPOSITORY / folder, copy / folder)
    guide = (REPOSITORY / "docs/extending.md").read_text()
    for section in guide.split("\n## ")[1:4]:
        blocks = re.findall(r"(?s)```python\n# (\S+\.py)\n(.*?)```", section)
        assert 1 <= len(blocks) <= 3
        for name, code in blocks:
            add(copy / "src/eigenage" / name, code)
    return {"PYTHONPATH": str(copy / "src")}


def add(path, code):
    """A block of one line takes the place of the line that sets the same name."""
    text = path.read_text() if path.exists() else ""
    if code.count("\n") == 1 and (old := re.search(rf"(?m)^{code.split()[0]} = .*\n", text)):
        path.write_text(text.replace(old[0], code))
    else:
        path.write_text(text + code)


@pytest.mark.slow
def test_a_new_map_predictor_and_design_work_together(extended, people, tmp_path):
    rows = [row | {"site": "AB"[n % 2]} for n, row in enumerate(people)]
    rows[1] |= {"participant_id": rows[0]["participant_id"], "session": "at B"}
    axes = dict.fromkeys(("sagittal", "coronal", "axial"), "moment1")
    experiments = ["eigen1+wm:moment1", {"name": "sums", "predictor": "sums", **axes}]
    training = QUICK_STUDY["training"] | {"device": "auto"}
    study = write_study(
        tmp_path / "study", rows, experiments=experiments, design="by-site", training=training
    )
    assert "fold 1_0" in eigenage("check", study, **extended)
    run(study, **extended)
    assert "up to date" in eigenage("status", study, **extended)

    dealt = results(study, "people/splits.csv")
    at_a = {row["participant_id"] for row in rows if row["site"] == "A"}
    assert all((r["fold_0_0"] == "test") == (r["participant_id"] in at_a) for r in dealt)
    maes = {row["experiment"]: float(row["mae"]) for row in results(study, "results.csv")}
    assert maes["sums"] < maes["mean-age"]
    report = " ".join((study / "results/report.html").read_text().split())
    assert "Each site was tested" in report
    assert "1 ridge regression was trained on the sums" in report
    assert "published MAE" not in report

    # The mean of the white matter along an axis adds up to its volume.
    script = (
        "import sys; from pathlib import Path; from eigenage.projection.view import read_view\n"
        "for path in Path(sys.argv[1]).glob('work/store/scans/*/*.axial.*'):\n"
        "    print(read_view(path, ('wm:moment1',)).images['wm:moment1'].sum(dtype=float))"
    )
    sums = execute(sys.executable, "-c", script, study, **extended).split()
    white_ml = sorted(float(row["wm_ml"]) for row in results(study, "people/qc.csv"))
    np.testing.assert_allclose(np.sort(np.array(sums, float)) * 32 * 0.512, white_ml, rtol=0.02)

    for name in ("eigen1+wm:moment1", "sums"):
        output = tmp_path / "ages.csv"
        eigenage(
            "predict", study / "results/models" / name, rows[5]["t1"], "-o", output, **extended
        )
        assert 15 < float(read_rows(output)[0]["predicted_age"]) < 90
