"""Morphometry and its blend in a real study of synthetic scans, `auto`, and the starter model."""

import shutil
import sys
from contextlib import chdir
from pathlib import Path

import definitions
import numpy as np
import pytest
import yaml
from bs4 import BeautifulSoup
from helpers import (
    QUICK_STUDY,
    eigenage,
    execute,
    from_another_scanner,
    jobs,
    read_rows,
    results,
    run,
    write_study,
)

from eigenage import load_model
from eigenage.cohort.source import Source
from eigenage.config.preprocessing import SHIPPED, Preprocessing
from eigenage.imaging.inspection import Inspection
from eigenage.imaging.reading.files import decode_image
from eigenage.planning.study import Study

EXPERIMENTS = ["morphometry", "morphometry+eigen1-2", "eigen1-2"]
SETTINGS = {"experiments": EXPERIMENTS, "design": "leave-one-site-out", "seed": 1}


@pytest.fixture(scope="module")
def rows(people):
    return [row | {"site": "AB"[number % 2]} for number, row in enumerate(people)]


@pytest.fixture(scope="module")
def study(tmp_path_factory, rows):
    folder = write_study(tmp_path_factory.mktemp("sites"), rows, **SETTINGS)
    assert jobs(run(folder), "train") == 4  # the blend needs none
    return folder


def predicted(study, experiment):
    rows = results(study, "people/predictions.csv")
    return np.array([float(r["predicted_age"]) for r in rows if r["experiment"] == experiment])


def test_morphometry_is_a_ridge_regression_on_everyone_at_the_other_site(study, rows):
    volumes = (decode_image(Source(Path(row["t1"]), "t1").read()).volume for row in rows)
    features = np.array(
        [Inspection(v, "t1", Preprocessing()).morphometry() for v in volumes], float
    )
    features = np.linalg.qr(features.T, mode="r").T  # the same distances, in 28 dimensions
    ages, expected = np.array([float(row["age"]) for row in rows]), np.empty(len(rows))
    for own, other in ((0, 1), (1, 0)):
        expected[own::2] = definitions.stretched_ridge(
            features[other::2], ages[other::2], features[own::2]
        )
    np.testing.assert_allclose(predicted(study, "morphometry"), expected, atol=0.01)
    first, *_, guessing, _ = results(study, "results.csv")
    assert (first["n_train"], first["networks"], first["parameters"]) == ("14", "2", "21712")
    assert float(first["mae"]) < float(guessing["mae"]) / 2


def test_the_blend_is_the_mean_of_its_parts_in_the_study_and_when_saved(study, rows):
    ridge, blend, network = (predicted(study, name) for name in EXPERIMENTS)
    np.testing.assert_allclose(blend, (ridge + network) / 2, atol=1e-3)
    models = (load_model(study / "results/models" / name) for name in EXPERIMENTS)
    ridge, blend, network = (model.predict(rows[3]["t1"]).predicted_age[0] for model in models)
    assert blend == pytest.approx((ridge + network) / 2)


def test_errors_are_given_by_site_and_the_report_shows_sites_and_weights(study, rows):
    errors = abs(predicted(study, "eigen1-2") - [float(row["age"]) for row in rows])
    table = results(study, "tables/subgroups.csv")
    by_site = [float(r["mae"]) for r in table if (r["experiment"], r["by"]) == ("eigen1-2", "site")]
    np.testing.assert_allclose(by_site, [errors[::2].mean(), errors[1::2].mean()], atol=1e-3)
    page = BeautifulSoup((study / "results/report.html").read_text(), "html.parser")
    assert "never saw it" in page.select_one("#sites").text
    assert (len(page.select("#site-offsets tr")), len(page.select("#weights img"))) == (3, 9)
    assert "Where morphometry+eigen1-2 looks" in page.text
    assert "1 ridge regression was trained" in " ".join(page.select_one("#methods").text.split())


def test_on_another_scanner_morphometry_widens_its_interval_and_a_blend_withholds(
    study, rows, tmp_path
):
    scans = [rows[3]["t1"], from_another_scanner(tmp_path, 300)["t1"]]
    ridge, blend = (
        load_model(study / "results/models" / n).predict(scans) for n in EXPERIMENTS[:2]
    )
    home, away = (ridge.upper - ridge.lower) / 2
    assert away == pytest.approx(np.hypot(home, 1.645 * 7), abs=0.05)
    assert ["unlike the scanners" in flags for flags in ridge["flags"]] == [False, True]
    assert blend.status.tolist() == ["ok", "withheld"]


def test_a_blend_alone_finds_its_parts_stored_and_predicts_nobody_that_it_saw(
    study, rows, tmp_path
):
    def members():
        return {
            file: file.stat().st_mtime_ns for file in copy.glob("work/store/networks/*/*.safe*")
        }

    copy = shutil.copytree(study, tmp_path / "study")
    before = members()
    run(write_study(copy, rows, **SETTINGS | {"experiments": EXPERIMENTS[1]}))
    assert members() == before
    assert np.array_equal(predicted(copy, EXPERIMENTS[1]), predicted(study, EXPERIMENTS[1]))
    run(write_study(copy, rows, experiments="morphometry", repeats=2))
    assert {row["split"] for row in results(copy, "people/predictions.csv")} == {"test"}


@pytest.mark.parametrize(
    ("people", "cells", "design", "first"),
    [
        (299, {}, "kfold", "morphometry"),
        (300, {}, "holdout", "morphometry"),
        (16, {}, "holdout", "morphometry"),
        (100, {"split": "train"}, "holdout", "morphometry"),
        (100, {"gm": "map.nii"}, "kfold", "eigen1-2"),
    ],
)
def test_auto_follows_the_cohort(tmp_path, people, cells, design, first):
    rows = [{"participant_id": n, "age": 50, "t1": f"{n}.nii"} for n in range(people)]
    rows = [row | cells for row in rows] if "split" in cells else [rows[0] | cells, *rows[1:]]
    config = write_study(tmp_path, rows) / "config.yaml"
    chosen = Study({"subjects": QUICK_STUDY["subjects"]}, config).config
    assert (chosen.design, chosen.experiments[0].name) == (design, first)


def test_init_writes_what_auto_came_to(clinical_rows, tmp_path):
    rows = [{name: row[name] for name in ("participant_id", "age", "t1")} for row in clinical_rows]
    table = write_study(tmp_path, rows[:64]) / "subjects.tsv"
    assert "Design: kfold." in eigenage("init", tmp_path / "study", "--subjects", table)
    written = yaml.safe_load((tmp_path / "study/config.yaml").read_text())
    assert written["experiments"] == ["morphometry", "eigen1-2", "moment1-2"]
    assert written["design"] == "kfold"


def test_the_starter_model_ships_small_with_its_card_and_needs_no_torch(study, rows, tmp_path):
    assert sum(file.stat().st_size for file in (SHIPPED / "starter").iterdir()) < 2e6
    about = " ".join(load_model("starter").card.about)
    assert all(each in about for each in ("226 adults", "CC BY-SA", "thousands", "left out"))
    table = write_study(tmp_path / "in", [rows[0] | {"age": 95}]) / "subjects.tsv"
    command = (sys.executable, "-X", "importtime", "-m", "eigenage", "predict", "starter", table)
    assert " torch" not in execute(*command, "-o", "ages.csv", cwd=tmp_path)
    (row,) = read_rows(tmp_path / "ages.csv")
    assert "age outside the training range of 15 to 85" in row["flags"]
    assert 12 < float(row["upper"]) - float(row["predicted_age"]) <= 16

    shutil.copytree(study / "results/models/eigen1-2", tmp_path / "starter")
    with chdir(tmp_path):
        assert load_model("starter").card.experiment.name == "eigen1-2"


def test_the_starter_model_dates_real_scans_that_it_has_not_seen(real_data):
    scans = [*sorted(real_data.glob("ixi-1mm/t1/IXI[24]*")), real_data / "head/aomic-0001.nii.gz"]
    table = load_model("starter").predict(scans)
    assert ((table.lower < [78, 56, 25]) & (table.upper > [78, 56, 25])).all()
